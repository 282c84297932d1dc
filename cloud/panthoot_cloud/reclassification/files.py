"""Re-classifying a SpeciesNet predictions file, from its photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from panthoot_cloud.reclassification.crop_cache import CropCache
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_cloud.reclassification.paper import bird_overrides
from panthoot_cloud.reclassification.review import suggestions
from panthoot_cloud.reclassification.speciesnet import Entry, Predictions
from panthoot_core.errors import PanthootError
from panthoot_core.media.files import printable
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import WHOLE_FRAME, Floats

log = logging.getLogger(__name__)

_WARNINGS = 5


def reclassify_file(
    predictions: Predictions, roots: Sequence[Path], cache: CropCache, method: Method, precision: float
) -> Counter[str]:
    """Refine the predictions in place, and count what happened. A photo is sought under each root in turn."""
    entries = predictions.entries
    labels = {number: entry.labelled for number, entry in enumerate(entries) if entry.labelled}
    counts = Counter({"entries": len(entries), "refined": 0, "without_photo": 0})

    # SpeciesNet's geofence differs by place, so one place's anchors must not label another's animals.
    places: dict[object, dict[int, Floats]] = defaultdict(dict)
    for number in progress(labels, "Embedding"):
        entry = entries[number]
        try:
            # Without a box, SpeciesNet classifies the whole photo too.
            vector = cache.vector(_photo(entry, roots), entry.animal_box or WHOLE_FRAME)
        except (PanthootError, OSError, ValueError) as error:
            counts["without_photo"] += 1
            if counts["without_photo"] <= _WARNINGS:
                log.warning("%s", error)
            for bird in bird_overrides([labels[number]]).values():  # the one stage that needs no photo
                counts["refined"] += predictions.refine(number, bird)
        else:
            places[entry.country, entry.admin1_region][number] = vector

    for vectors in places.values():
        counts["refined"] += _refine(
            predictions, {number: labels[number] for number in vectors}, vectors, method, precision
        )
    counts["embedded"] = cache.embedded
    return counts


def _refine(
    predictions: Predictions, labels: dict[int, Labelled], vectors: dict[int, Floats], method: Method, precision: float
) -> int:
    result = reclassify(Detections(list(labels.values()), np.stack(list(vectors.values()))), method, precision)
    refined = 0
    for row, (number, label) in enumerate(labels.items()):
        if refinement := result.refinements.get(row):
            refined += predictions.refine(number, refinement)
            label = label._replace(taxon=refinement.taxon, score=0.0)
        predictions.suggest(number, suggestions(result, row, label))
    return refined


def _photo(entry: Entry, roots: Sequence[Path]) -> Path:
    written = entry.filepath.replace("\\", "/")
    if found := next((root / written for root in roots if (root / written).is_file()), None):
        return found
    raise PanthootError(f"{printable(written)}: no such photo. --photos says what its path is relative to.")
