"""A file of SpeciesNet's labels, in any of its formats. Whatever is not read here passes through untouched."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from panthoot_cloud.reclassification.detections import Refinement
from panthoot_cloud.reclassification.files.megadetector import read_megadetector
from panthoot_cloud.reclassification.files.speciesnet import read_speciesnet
from panthoot_cloud.reclassification.files.subjects import ORIGINAL, RECLASSIFICATION, Contents, Fields, Subject
from panthoot_core.durable import replacing
from panthoot_core.errors import PanthootError
from panthoot_core.species.taxonomy import Guess, Lineage, taxon_of

MAX_BYTES = 2 * 10**9
"""About a million photos."""

_COMMON_LABELS = (
    "1f689929-883d-4dae-958c-3d57ab5b6c16;;;;;;animal",
    "b1352069-a39c-4a84-a949-60044271c0c1;aves;;;;;bird",
    "f2d233e3-80e3-433d-9687-e29ecc7a467a;mammalia;;;;;mammal",
)

_ADVICE = "Give SpeciesNet's predictions, in its own format or MegaDetector's."


@dataclass(frozen=True)
class Predictions:
    document: Fields
    contents: Contents

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_BYTES:
            raise PanthootError(f"{path} is over {MAX_BYTES // 10**9} GB. Split it by site.")
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise PanthootError(f"{path} is not JSON ({error}). {_ADVICE}") from error
        match document:
            case {"predictions": list(predictions)}:
                contents = read_speciesnet(predictions, str(path))
            case {"images": list()}:
                contents = read_megadetector(document, str(path))
            case _:
                raise PanthootError(f'{path} has no list of "predictions" or "images". {_ADVICE}')
        if contents.entries and not contents.is_classified:
            raise PanthootError(f"{path} holds no classifications to refine. Run SpeciesNet's classifier first.")
        return cls(document, contents)

    @cached_property
    def labels(self) -> dict[Lineage, str]:
        """A label needs its UUID, so only those that the file mentions can be given."""
        written = (*_COMMON_LABELS, *self.contents.labels)
        return {taxon_of(label).lineage: label for label in written if taxon_of(label).is_animal}

    def refine(self, subject: Subject, refinement: Refinement) -> bool:
        """Narrow a label, keeping the earlier one beside it. Says whether that was possible.

        SpeciesNet's word stands as far as it goes, except in the paper's last step, which widens what it doubts.
        """
        lineage = refinement.taxon.lineage
        while lineage not in self.labels:
            lineage = lineage[:-1]
        if not (refinement.taxon.is_animal and (subject.labelled.lies_above(lineage) or refinement.stage == "rollup")):
            return False
        label, fields = self.labels[lineage], subject.fields
        changed = subject.spell(label, round(refinement.confidence, 4), refinement.stage)
        fields |= {ORIGINAL + key: fields.get(key) for key in changed} | changed
        fields[RECLASSIFICATION] = {"class": label, "stage": refinement.stage, "score": round(refinement.score, 4)}
        return True

    def suggest(self, subject: Subject, guesses: list[Guess]) -> None:
        if known := [(self.labels[taxon.lineage], score) for taxon, score in guesses if taxon.lineage in self.labels]:
            suggested = {"classes": [label for label, _ in known], "scores": [round(score, 4) for _, score in known]}
            subject.fields["suggestions"] = suggested

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as unfinished, unfinished.open("w", encoding="utf-8") as file:
            json.dump(self.document, file, indent=1)
