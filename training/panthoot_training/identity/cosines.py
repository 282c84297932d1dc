"""What an embedder's cosines mean, measured on individuals that it was not trained on."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.matching.calibration import Trial
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.fitted import FittedMetric
from panthoot_core.bundles.provenance import PictureSet, require_unseen
from panthoot_core.errors import PanthootError
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import fit
from panthoot_core.vision.vectors import pack
from panthoot_export.networks.adapter import AdapterSettings
from panthoot_export.source import CROP_STRETCH, Source, collapse_of, is_collapsed
from panthoot_training.evaluation.discovery import evaluate_discovery
from panthoot_training.evaluation.splits import split_by_order, with_strangers

SPLIT_SHARE = 0.1
"""Of consecutive photos of one individual, this share is less alike than `different_below`."""

FALSE_PAIRS = 1e-4
"""Of pairs of two individuals, this share is more alike than `same_above`: 1% of strangers, against 100 faces."""

GROUP_PURITY = 0.97
"""Above the 95% that is wanted, since the threshold is picked on the very faces that measure it."""

PRIOR_PRECISION = 0.99
"""Of names over all galleries. At this, the worst gallery, with a stranger like one of its own, is near 90%."""

PRIOR_INDIVIDUALS = 20
"""Fewer say no more than a user's own gallery would."""

MEASURED_FACES = range(100, 10_001)
MIN_INDIVIDUALS = 5


@torch.no_grad()
def measure_source(embedder: Source, folder: Path) -> dict[str, Any]:
    """On head crops, as `folder/<individual>/*.jpg` in order of recording."""
    photos = named_photos(folder)
    names = sorted({name for name, _ in photos})
    if len(photos) not in MEASURED_FACES or not MIN_INDIVIDUALS <= len(names) <= len(photos) / 2:
        raise PanthootError(
            f"Measuring needs {MEASURED_FACES[0]} to {MEASURED_FACES[-1]} faces, several each of {MIN_INDIVIDUALS} "
            f"individuals or more. {folder} has {len(photos)} of {len(names)}."
        )
    paths, module = [path for _, path in photos], embedder.module.eval()
    require_unseen(paths, embedder.fields.get("trained_on"), "the embedder was trained on")
    pixels = (fit(read_picture(path), embedder.size, CROP_STRETCH)[0] for path in progress(paths, "Measuring"))
    packed = [pack(module(torch.tensor(each)[None])[0].numpy()) for each in pixels]
    faces = Enrolled.of(packed, [names.index(name) for name, _ in photos], [""] * len(photos))
    if is_collapsed(faces.vectors()):
        raise collapse_of("The face embedder")
    return measure_thresholds([faces]) | {"calibrated_on": (PictureSet.of_files(folder, paths),)}


def measure_thresholds(sets: Sequence[Enrolled]) -> dict[str, Any]:
    """Those of `FaceEmbedderEntry`. Each set has individuals of its own, and is never compared with another."""
    each = [measure_cosines(faces).thresholds for faces in sets]
    return {name: round(float(np.mean([one[name] for one in each])), 3) for name in each[0]} | _prior(sets)


def _prior(sets: Sequence[Enrolled]) -> dict[str, float]:
    """Over many galleries with strangers, of each individual's first faces and then of its last."""
    if sum(len(faces.ids) for faces in sets) < PRIOR_INDIVIDUALS:
        return {}
    splits = [split_by_order(order) for faces in sets for order in (faces, _backwards(faces))]
    trial = Trial.joined(
        Trial.of(gallery, FittedMetric(gallery), split.queries)
        for split in progress(splits, "Trying galleries")
        for gallery in with_strangers(split)
    )
    known = trial.known_above(PRIOR_PRECISION)
    return {"known_above": round(known, 3)} if math.isfinite(known) else {}


def _backwards(faces: Enrolled) -> Enrolled:
    return Enrolled(faces.packed[::-1], faces.individuals[::-1], -faces.encounters[::-1])


def measure_cosines(faces: Enrolled) -> AdapterSettings:
    vectors = faces.vectors()
    cosines, same = vectors @ vectors.T, faces.individuals[:, None] == faces.individuals
    same_above = float(np.quantile(cosines[~same], 1 - FALSE_PAIRS))
    group_above = same_above
    while group_above > 0 and (evaluate_discovery(faces, group_above - 0.01).purity or 1) >= GROUP_PURITY:
        group_above -= 0.01
    return AdapterSettings(
        dimensions=vectors.shape[1],
        different_below=round(
            min(float(np.quantile(cosines.diagonal(1)[same.diagonal(1)], SPLIT_SHARE)), group_above), 3
        ),
        same_above=round(same_above, 3),
        group_above=round(group_above, 3),
    )
