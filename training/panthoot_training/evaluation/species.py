"""Re-classification against known species, counted as in the paper's Table 1."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from panthoot_agent.analysis import analyse
from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.runtime.progress import progress
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import ANIMAL, BLANK, HUMAN, MAMMAL, VEHICLE, Taxon, holds
from panthoot_core.vision.vectors import unpack

OTHER_GROUP = "other group"
TOTAL = "total"


class Row(NamedTuple):
    method: str
    first_label: str
    detections: int
    reclassified: int
    correct: int
    to_species: int
    """To an entry of the site's list, be that a species or a wider group."""
    to_right_species: int


def first_labels(folder: Path, truths: Sequence[Taxon], models: Models) -> tuple[Detections, list[Taxon]]:
    """The best animal of each photo in `folder/<name>/`, as a station labels it, and what it truly is."""
    by_name = {
        taxon.name.replace("-", " "): taxon for taxon in (BLANK, VEHICLE, HUMAN._replace(name="person"), *truths)
    }
    photos = [(name.lower().replace("-", " "), path) for name, path in named_photos(folder)]
    if unknown := {name for name, _ in photos} - by_name.keys():
        raise PanthootError(
            f"The table of true names lacks {', '.join(sorted(unknown))}. It needs a row for each folder."
        )
    labels, vectors, true = [], [], []
    for name, path in progress(photos, "Labelling"):
        tracks = analyse(path, models).findings.tracks
        if (best := max(tracks, key=lambda track: track.score, default=None)) and best.species_vector:
            labels.append(Labelled(Taxon(best.label, best.lineage), best.label_score, best.top_five))
            vectors.append(unpack(best.species_vector))
            true.append(by_name[name])
    return Detections(labels, np.array(vectors)), true


def table(detections: Detections, truths: Sequence[Taxon], site: SiteList, precision: float) -> Iterator[Row]:
    """A label that is finer than the true one counts as right, as nothing can check it."""
    listed = {taxon.lineage for taxon in site.taxa}
    kinds = {
        row: label.taxon.name if label.taxon in (ANIMAL, MAMMAL, BLANK) else OTHER_GROUP
        for row, label in enumerate(detections.labels)
        if any(map(label.may_become, listed))
    }
    for method in get_args(Method):
        refined = {
            row: each.taxon.lineage for row, each in reclassify(detections, method, precision).refinements.items()
        }
        right = {
            row
            for row, lineage in refined.items()
            if truths[row].lineage and (holds(lineage, truths[row].lineage) or holds(truths[row].lineage, lineage))
        }
        fine = {row for row, lineage in refined.items() if lineage in listed}
        for kind in (ANIMAL.name, MAMMAL.name, OTHER_GROUP, BLANK.name, TOTAL):
            if rows := {row for row in kinds if kind in (kinds[row], TOTAL)}:
                counts = (len(rows & each) for each in (set(refined), right, fine, fine & right))
                yield Row(method, kind, len(rows), *counts)
