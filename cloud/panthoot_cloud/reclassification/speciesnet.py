"""SpeciesNet's predictions file. Whatever is not read here passes through untouched."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from panthoot_cloud.reclassification.detections import Labelled, Refinement
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.species.ensemble import first_label
from panthoot_core.species.taxonomy import BLANK, Guess, Lineage, taxon_of
from panthoot_core.vision.boxes import Box

MAX_BYTES = 2 * 10**9
"""About a million photos."""

SOURCE = "panthoot"

_KINDS = {"1": "animal", "2": "person", "3": "vehicle"}

_COMMON_LABELS = (
    "b1352069-a39c-4a84-a949-60044271c0c1;aves;;;;;bird",
    "f2d233e3-80e3-433d-9687-e29ecc7a467a;mammalia;;;;;mammal",
)


def _is_label(label: str) -> str:
    taxon_of(label)
    return label


Label = Annotated[str, AfterValidator(_is_label)]
Score = Annotated[float, Field(ge=0, le=1.001)]


class _Classifications(BaseModel):
    classes: list[Label]
    scores: list[Score]

    @model_validator(mode="after")
    def _pairs_up(self) -> Self:
        if len(self.classes) != len(self.scores):
            raise ValueError("there must be as many scores as classes")
        return self


class _Detection(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    category: str = ""
    label: str = ""
    conf: Score
    bbox: tuple[float, float, float, float]

    @property
    def kind(self) -> str:
        return _KINDS.get(self.category, self.label.replace("human", "person"))


class Entry(BaseModel):
    filepath: str
    country: str | None = None
    admin1_region: str | None = None
    classifications: _Classifications | None = None
    detections: list[_Detection] | None = None
    prediction: Label | None = None
    prediction_score: Score | None = None
    failures: list[str] | None = None

    @cached_property
    def labelled(self) -> Labelled | None:
        """None if there is nothing to learn from or refine. A classifier's output alone goes through the ensemble."""
        pairs = (
            zip(self.classifications.classes, self.classifications.scores, strict=True) if self.classifications else ()
        )
        top_five = sorted((Guess(taxon_of(label), score) for label, score in pairs), key=lambda guess: -guess.score)[:5]
        if self.prediction:
            taxon, score = taxon_of(self.prediction), self.prediction_score or 0.0
        elif top_five and not self.failures:
            best = max(self.detections or (), key=lambda each: each.conf, default=None)
            taxon, score, _ = first_label(*((best.kind, best.conf) if best else ("animal", 0.0)), top_five)
        else:
            return None
        has_animal = taxon.is_animal or (taxon == BLANK and (self.detections is None or self.animal_box is not None))
        return Labelled(taxon, score, top_five) if has_animal and not taxon.is_human else None

    @cached_property
    def animal_box(self) -> Box | None:
        animals = [each for each in self.detections or () if each.kind == "animal" and Box(*each.bbox).clipped().area]
        return Box(*max(animals, key=lambda each: each.conf).bbox).clipped() if animals else None


@dataclass(frozen=True)
class Predictions:
    document: dict[str, Any]
    entries: list[Entry]

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_BYTES:
            raise PanthootError(f"{path} is over {MAX_BYTES // 10**9} GB. Split it by site.")
        try:
            document = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise PanthootError(f"{path} is not JSON ({error}). Give SpeciesNet's predictions file.") from error
        if not isinstance(document, dict) or not isinstance(document.get("predictions"), list):
            raise PanthootError(f'{path} has no list of "predictions". Give SpeciesNet\'s predictions file.')
        entries = list(_entries(document["predictions"], path))
        if entries and not any(entry.prediction or entry.classifications or entry.failures for entry in entries):
            raise PanthootError(f"{path} holds no classifications to refine. Run SpeciesNet's classifier first.")
        return cls(document, entries)

    @cached_property
    def labels(self) -> dict[Lineage, str]:
        """A label needs its UUID, so only those that the file mentions can be given."""
        guessed = (label for each in self.entries if each.classifications for label in each.classifications.classes)
        written = (*_COMMON_LABELS, *guessed, *(each.prediction for each in self.entries if each.prediction))
        return {taxon_of(label).lineage: label for label in written if taxon_of(label).lineage}

    def refine(self, number: int, refinement: Refinement) -> bool:
        """Change an entry's prediction, keeping the earlier one beside it. Says whether that was possible."""
        lineage, labelled = refinement.taxon.lineage, self.entries[number].labelled
        while lineage and lineage not in self.labels:
            lineage = lineage[:-1]
        if not (labelled and lineage and labelled.may_become(lineage)):
            return False
        raw = self.document["predictions"][number]
        changed = {
            "prediction": self.labels[lineage],
            "prediction_score": round(refinement.confidence, 4),
            "prediction_source": f"{SOURCE}+{refinement.stage}",
        }
        raw |= {f"original_{key}": raw.get(key) for key in changed} | changed
        raw["reclassification"] = {"stage": refinement.stage, "score": round(refinement.score, 4)}
        return True

    def suggest(self, number: int, guesses: list[Guess]) -> None:
        known = [(self.labels[taxon.lineage], score) for taxon, score in guesses if taxon.lineage in self.labels]
        if known:
            suggested = {"classes": [label for label, _ in known], "scores": [round(score, 4) for _, score in known]}
            self.document["predictions"][number]["suggestions"] = suggested

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (unfinished := path.with_name(f".{path.name}.part")).open("w", encoding="utf-8") as file:
            json.dump(self.document, file, indent=1)
        unfinished.replace(path)


def _entries(predictions: list[Any], path: Path) -> Iterator[Entry]:
    for number, raw in enumerate(predictions, 1):
        if isinstance(raw, dict):
            _restore(raw)
        try:
            yield Entry.model_validate(raw)
        except ValidationError as error:
            raise PanthootError(f"{path}, prediction {number}: {summarise(error)}") from error


def _restore(raw: dict[str, Any]) -> None:
    """Take back an earlier run's refinement, which must not become an anchor of this one."""
    if str(raw.get("prediction_source")).startswith(f"{SOURCE}+") and raw.pop("reclassification", None):
        for key in ("prediction", "prediction_score", "prediction_source"):
            raw[key] = raw.pop(f"original_{key}", None)
            if raw[key] is None:
                del raw[key]
