"""A photo with its boxes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from panthoot_core.errors import PanthootError
from panthoot_core.media import UnreadableError
from panthoot_core.media.photo import open_photo
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Box, Detection

log = logging.getLogger(__name__)

KINDS = ("animal", "person", "vehicle")
"""In the order of their YOLO class numbers."""

FACE = "face"
IGNORE = "ignore"
"""A region that training treats as neither a thing nor background."""


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    labels: tuple[Detection, ...]
    weight: float = 1.0
    """How often training picks this photo, relative to others."""


def readable(photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    """Corrupt photos are named, counted and left out."""
    whole = []
    for photo in progress(photos, "Checking photos"):
        try:
            damage = open_photo(photo.path).damage
        except UnreadableError as error:
            damage = str(error)
        if damage:
            log.warning("%s: skipped: %s", photo.path, damage)
        else:
            whole.append(photo)
    if len(whole) < len(photos):
        log.warning("Skipped %d corrupt photo(s) of %d", len(photos) - len(whole), len(photos))
    return whole


def usable(photos: Sequence[LabelledPhoto], kinds: Sequence[str]) -> list[LabelledPhoto]:
    """The readable photos, if there is something to learn from them."""
    whole = readable(photos)
    if not any(label.kind in kinds for photo in whole for label in photo.labels):
        raise PanthootError(f"The labels hold no box of the kind {' or '.join(kinds)}, so there is nothing to learn.")
    return whole


def box_numbers(cells: Sequence[str], where: str) -> Box:
    try:
        # The values are fractions, so a comma can only be a decimal comma.
        return Box(*(float(cell.replace(",", ".")) for cell in cells))
    except (ValueError, TypeError) as error:
        raise PanthootError(f"{where}: a box is four numbers, not {' '.join(cells)!r}.") from error


def checked_box(box: Box, where: str) -> Box:
    if not all(-0.1 <= edge <= 1.1 for edge in box.corners((1, 1))) or min(box.clipped()[2:]) <= 0:
        raise PanthootError(f"{where}: the box is empty or outside the photo. Give fractions from 0 to 1.")
    return box.clipped()
