"""Re-classifying a file of SpeciesNet's labels, from its photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from panthoot_cloud.reclassification.detections import Detections
from panthoot_cloud.reclassification.files.crop_cache import CropCache
from panthoot_cloud.reclassification.files.photos import find_photos
from panthoot_cloud.reclassification.files.predictions import Predictions
from panthoot_cloud.reclassification.files.subjects import Subject
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_cloud.reclassification.paper import bird_overrides
from panthoot_cloud.reclassification.review import suggestions
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.media.files import printable
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Floats

log = logging.getLogger(__name__)

_WARNINGS = 5


def reclassify_file(
    source: Path, out: Path, photos: Path | None, settings: Settings, models: Callable[[], Models]
) -> Counter[str]:
    """Write the predictions again, refined, and count what happened. A bad file is refused before models load."""
    predictions = Predictions.read(source)
    found = find_photos((each.file for each in predictions.contents.subjects), [source.parent, Path()], photos)
    with CropCache(settings.private_data() / "crop-vectors.db", models().species_embedder) as cache:
        counts = _refine_all(predictions, found, cache, settings.species_method, settings.species_precision)
    predictions.write(out)
    return counts


def _refine_all(
    predictions: Predictions, photos: Mapping[str, Path], cache: CropCache, method: Method, precision: float
) -> Counter[str]:
    counts = Counter({"entries": predictions.contents.entries, "refined": 0, "without_photo": 0})
    places: dict[object, list[tuple[Subject, Floats]]] = defaultdict(list)
    for subject in progress(predictions.contents.subjects, "Embedding"):
        try:
            vector = cache.vector(_photo(subject, photos), subject.box)
        except (PanthootError, OSError, ValueError) as error:
            counts["without_photo"] += 1
            if counts["without_photo"] <= _WARNINGS:
                log.warning("%s", error)
            for bird in bird_overrides([subject.labelled]).values():  # the one stage that needs no photo
                counts["refined"] += predictions.refine(subject, bird)
        else:
            places[subject.place].append((subject, vector))

    for embedded in places.values():
        subjects, vectors = zip(*embedded, strict=True)
        counts["refined"] += _refine(predictions, subjects, np.stack(vectors), method, precision)
    counts["embedded"] = cache.embedded
    return counts


def _refine(
    predictions: Predictions, subjects: Sequence[Subject], vectors: Floats, method: Method, precision: float
) -> int:
    result = reclassify(Detections([subject.labelled for subject in subjects], vectors), method, precision)
    refined = 0
    for row, subject in enumerate(subjects):
        label = subject.labelled
        if (refinement := result.refinements.get(row)) and predictions.refine(subject, refinement):
            refined += 1
            label = label._replace(taxon=refinement.taxon)
        guesses = suggestions(result, row)
        predictions.suggest(subject, [guess for guess in guesses if label.lies_above(guess.taxon.lineage)])
    return refined


def _photo(subject: Subject, photos: Mapping[str, Path]) -> Path:
    if subject.file not in photos:
        raise PanthootError(f"{printable(subject.file)}: no such photo. --photos says which folder holds them.")
    return photos[subject.file]
