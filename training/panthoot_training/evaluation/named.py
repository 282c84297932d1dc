"""Named faces as a fair test of a bundle, and the main figures of one bundle on them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from panthoot_cloud.individuals.folder import NamedFaces
from panthoot_cloud.matching.gallery import MATCHERS
from panthoot_core.bundles.provenance import require_unseen
from panthoot_core.inference.models import Models
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media
from panthoot_training.evaluation.reid import OpenSet, first_candidate, open_set, over_random_splits
from panthoot_training.evaluation.splits import Split, split_by_order
from panthoot_training.evaluation.verification import balanced_pairs


def read_unseen(folders: Sequence[Path], models: Models, *, are_crops: bool) -> NamedFaces:
    require_fair(folders, models)
    return sum((NamedFaces.read(folder, models, are_crops=are_crops) for folder in folders), NamedFaces([]))


def require_fair(folders: Sequence[Path], models: Models) -> None:
    for use, sets in models.face_embedder.entry.seen.items():
        photos = (path for folder in folders for path in find_media(folder, PHOTO_SUFFIXES))
        require_unseen(photos, sets, f"{models.name} was {use.replace('_', ' ')}")


def matcher_figures(
    folder: Path, queries: Path | None, models: Models, *, are_crops: bool
) -> tuple[list[dict[str, object]], dict[str, OpenSet]]:
    """Each matcher's figures, and its trials with strangers. Without `queries`, each individual's last faces ask."""
    known = read_unseen([folder], models, are_crops=are_crops)
    if queries:
        asked = read_unseen([queries], models, are_crops=are_crops)
        everyone, pixels = known + asked, [portrait.pixels for _, portrait in asked.portraits]
        split = Split(known.enrolled(everyone.names), asked.enrolled(everyone.names))
    else:
        everyone, pixels, split = known, [], split_by_order(known.enrolled())

    records: list[dict[str, object]] = []
    trials = {matcher: open_set(split, matcher, models.face_embedder.entry, pixels) for matcher in MATCHERS}
    for matcher, trial in trials.items():
        shuffled = over_random_splits(everyone.enrolled(), matcher)
        closed = {
            "first_candidate": first_candidate(split, matcher),
            "random_splits": float(np.mean(shuffled)),
            "random_splits_deviation": float(np.std(shuffled)),
        }
        records.append({"matcher": matcher, **closed, **trial.figures()})
    return records, trials


def main_figures(folder: Path, models: Models, matcher: str, *, are_crops: bool) -> dict[str, object]:
    """As `evaluate reid` and `evaluate verify` give them."""
    faces = read_unseen([folder], models, are_crops=are_crops).enrolled()
    split = split_by_order(faces)
    return {
        "bundle": models.name,
        "queries": len(split.queries),
        "first_candidate": first_candidate(split, matcher),
        "roc_auc": balanced_pairs(faces).figures()["roc_auc"],
        **open_set(split, matcher, models.face_embedder.entry).figures(),
    }
