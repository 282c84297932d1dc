"""Named faces as a fair test of a bundle, and the main figures of one bundle on them."""

from collections.abc import Sequence
from pathlib import Path

from panthoot_cloud.individuals.folder import NamedFaces
from panthoot_core.bundles.provenance import require_unseen
from panthoot_core.inference.models import Models
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media
from panthoot_training.evaluation.reid import first_candidate, open_set
from panthoot_training.evaluation.splits import split_by_order
from panthoot_training.evaluation.verification import balanced_pairs


def read_unseen(folders: Sequence[Path], models: Models, *, are_crops: bool) -> NamedFaces:
    require_fair(folders, models)
    return sum((NamedFaces.read(folder, models, are_crops=are_crops) for folder in folders), NamedFaces([]))


def require_fair(folders: Sequence[Path], models: Models) -> None:
    for use, sets in models.face_embedder.entry.seen.items():
        photos = (path for folder in folders for path in find_media(folder, PHOTO_SUFFIXES))
        require_unseen(photos, sets, f"{models.name} was {use.replace('_', ' ')}")


def main_figures(folder: Path, models: Models, matcher: str, *, are_crops: bool) -> dict[str, object]:
    """As `evaluate reid` and `evaluate verify` give them."""
    faces = read_unseen([folder], models, are_crops=are_crops).enrolled()
    split, areas = split_by_order(faces), balanced_pairs(faces).areas
    return {
        "bundle": models.name,
        "queries": len(split.queries),
        "first_candidate": first_candidate(split, matcher),
        "roc_auc": sum(areas) / len(areas),
        **open_set(split, matcher, models.face_embedder.entry).figures(),
    }
