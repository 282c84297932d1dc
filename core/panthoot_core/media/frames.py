"""What reading a media file gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from panthoot_core.errors import PanthootError
from panthoot_core.media.capture_time import CaptureTime
from panthoot_core.pictures import Picture

MAX_PIXELS = 120_000_000
"""Per frame. Trail cameras advertise up to about 84 megapixels, by interpolation."""


class UnreadableError(PanthootError):
    """The file yields no frame. The text is the cause alone, without the path."""


class Frame(NamedTuple):
    t: float
    """Seconds since the first frame."""
    picture: Picture


@dataclass
class Media:
    """An open file. `duration` and `damage` are final once `frames` is exhausted."""

    captured: CaptureTime
    frames: Iterable[Frame] = ()
    duration: float = 0.0
    damage: str | None = None


def require_content(path: Path) -> None:
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise UnreadableError(f"cannot open the file: {error.strerror}") from error
    if empty:
        raise UnreadableError("the file is empty")


def require_sane_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
