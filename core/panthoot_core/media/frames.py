"""What reading a media file gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from panthoot_core.errors import PanthootError
from panthoot_core.media.capture_time import CaptureTime
from panthoot_core.vision.boxes import Box, Size
from panthoot_core.vision.pictures import Picture, Pixels, cut

MAX_PIXELS = 120_000_000
"""Per frame. Trail cameras advertise up to about 84 megapixels, by interpolation."""

REDUCTIONS = (8, 4, 2)
"""Those at which a JPEG can be decoded."""

LEAST_SIDE = 900
"""Twice the starter's input, so that scaling down to that still smooths as it did in training."""


class UnreadableError(PanthootError):
    """The file yields no frame. The text is the cause alone, without the path."""


class Frame:
    """An upright frame. Its pixels are made when asked for, and no more of them than are needed."""

    def __init__(self, t: float, size: Size, render: Callable[[int], Picture]) -> None:
        """`render` gives the picture with its sides divided by one of `REDUCTIONS`, or a larger one."""
        self.t = t
        """Seconds since the first frame."""
        self.size = size
        self._render = render
        self._largest: Picture | None = None

    @classmethod
    def of(cls, t: float, picture: Picture) -> "Frame":
        return Frame(t, picture.size, lambda _: picture)

    @property
    def picture(self) -> Picture:
        return self.showing(max(self.size))

    def showing(self, *sides: float) -> Picture:
        """The whole frame, with a longer side of at least each of these, or at full size."""
        reduction = reduction_for(self.size, *sides)
        if self._largest is None or max(self._largest.size) < max(self.size) // reduction:
            self._largest = self._render(reduction)
        return self._largest

    def cut(self, box: Box, max_side: int) -> Picture:
        return cut(self.showing(max_side * max(self.size) / max(box.longer_side(self.size), 1)), box, max_side)

    def grey(self, size: Size) -> Pixels:
        return np.asarray(self.showing().convert("L").resize(size, Image.Resampling.BOX))


def reduction_for(size: Size, *sides: float) -> int:
    return next((each for each in REDUCTIONS if max(size) / each >= max((LEAST_SIDE, *sides))), 1)


@dataclass
class OpenMedia:
    """An open file. `duration` and `damage` are final once `frames` is exhausted."""

    captured: CaptureTime
    frames: Iterable[Frame] = ()
    frame_rate: float | None = None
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
