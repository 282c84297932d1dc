"""Which frames of a clip the detector is shown. A glimpse, at a tiny grey copy, costs far less than a look."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Box, Floats
from panthoot_core.vision.pictures import Pixels

GLIMPSE_SECONDS = 0.25
"""An animal that crosses in one second is glimpsed about four times."""

GLIMPSE_SIZE = (160, 90)
CELL = 5
"""Pixels of a glimpse along a cell's side, which makes a cell about one patch of the starter's detector."""

SECOND_LOOK_SECONDS = 0.4
"""Triggers fire late, and a camera's first frame may be black or blinded."""

FLOOR_SECONDS = 4.5
"""Animals sit still. With the wait for the next glimpse, no gap between looks is over five seconds."""

LEAST_CHANGE = 10.0
"""In grey levels. A glimpse averages many pixels, so noise and compression stay under this."""

RESTLESS_MARGIN = 1.5
RESTLESS_HALF_LIFE = 15.0
"""Where a change turned out to be nothing, such as leaves or a time stamp, the next one there or beside
it must be this much greater. That fades, in seconds.
"""

SPARE_LOOKS = 4.0
SPARE_LOOKS_A_SECOND = 0.3
"""Zooms, and looks at new motion, come out of this allowance unless they find something new. It caps a gale's cost."""

RESERVED_LOOKS = 2.0
"""Faint changes leave this much of it."""

ZOOM_COST = 2.0

SOLID_CELLS = 8
SOLID_SECONDS = 0.5
"""Leaves change raggedly, and a body solidly: in this many of nine cells. That gets a look this soon, come what may."""

SLOW_BEAT = 3
"""Animals that stay where they are, grazing or grooming, are looked at this many times less often."""

TRACK_MARGIN = 1.5

SPOT_REACH = 3
SPOT_CELLS = 14
"""A change is a small spot if no more than this many cells changed within reach of it."""


class SamplingRate(NamedTuple):
    seconds: float = 1.0
    """Between looks at an animal that moves."""
    steady: bool = False
    """Look at that pace throughout, whatever moves."""
    longest_seconds: float = math.inf

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.sample_seconds, settings.looks == "steady", 60 * settings.longest_clip_minutes)

    @property
    def frame_seconds(self) -> float:
        return self.seconds if self.steady else min(self.seconds, GLIMPSE_SECONDS)


class FrameSampler:
    """Ask `is_due` of each glimpse in turn, and tell `looked` what a look found."""

    def __init__(self, pace: SamplingRate) -> None:
        self._pace = pace
        self._seen: Floats | None = None
        self._looked_at = self._t = 0.0
        self._spare = SPARE_LOOKS
        self._restless: np.ndarray = np.zeros((1, 1), np.float32)
        self._glimpse = self._change = self._stirring = self._restless

    def is_due(self, t: float, glimpse: Pixels, tracks: Sequence[Box], *, curious: bool) -> bool:
        """`tracks` are the open ones; `curious` says that one of them needs a look at every beat."""
        elapsed, self._t, self._glimpse = t - self._t, t, glimpse.astype(np.float32)
        self._spare = min(SPARE_LOOKS, self._spare + elapsed * SPARE_LOOKS_A_SECOND)
        self._restless = self._restless * np.float32(0.5 ** (elapsed / RESTLESS_HALF_LIFE))
        if self._seen is None or self._seen.shape != glimpse.shape:
            self._restless = self._change = self._stirring = np.zeros_like(_change(self._glimpse, self._glimpse))
            return True

        self._change = _change(self._seen, self._glimpse)
        followed = self._cells(tracks, TRACK_MARGIN)
        self._stirring = self._change / np.maximum(self._restless, LEAST_CHANGE) * ~followed
        if _around(self._stirring > 1, 1).sum(axis=(2, 3)).max() >= SOLID_CELLS:
            affordable = self._spare >= 1 or t - self._looked_at >= SOLID_SECONDS - 1e-6
        else:
            affordable = self._spare >= 1 + RESERVED_LOOKS
        if self._stirring.max() > 1 and affordable:
            self._spare = max(self._spare - 1, 0)
            return True
        beats = (t - self._looked_at + self._pace.frame_seconds / 2) / self._pace.seconds
        return (
            (beats >= 1 and curious)
            or (beats >= SLOW_BEAT and bool((self._change[followed] > LEAST_CHANGE).any()))
            or self._looked_at < SECOND_LOOK_SECONDS <= t
            or t - self._looked_at >= FLOOR_SECONDS
        )

    def spots(self) -> list[Box]:
        """The small change in a calm place that stands out most, if the allowance has a zoom to spare."""
        stirring = self._stirring > 1
        alone = _around(stirring, SPOT_REACH).sum(axis=(2, 3)) <= SPOT_CELLS
        strength = self._stirring * (stirring & alone & (self._restless < LEAST_CHANGE))
        if not strength.any() or self._spare < RESERVED_LOOKS:
            return []
        rows, columns = stirring.shape
        row, column = divmod(int(strength.argmax()), columns)
        return [Box((column - 1) / columns, (row - 1) / rows, 3 / columns, 3 / rows).clipped()]

    def looked(self, tracks: Sequence[Box], *, found_new: bool, zoomed: bool) -> None:
        nothing = (self._stirring > 1) & ~self._cells(tracks, TRACK_MARGIN)
        usual = _around(RESTLESS_MARGIN * self._change * nothing, 1).max(axis=(2, 3))
        self._restless = np.maximum(self._restless, usual)
        self._spare = min(SPARE_LOOKS, self._spare + 1) if found_new else max(self._spare - ZOOM_COST * zoomed, 0)
        self._seen, self._looked_at = self._glimpse, self._t

    def _cells(self, boxes: Sequence[Box], margin: float) -> NDArray[np.bool_]:
        cells = np.zeros(self._change.shape, bool)
        for box in boxes:
            left, top, right, bottom = box.scaled(margin).clipped().corners((cells.shape[1], cells.shape[0]))
            cells[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
        return cells


def _around(cells: np.ndarray, reach: int) -> np.ndarray:
    """For each cell, the square of those within reach."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(cells, reach), (2 * reach + 1,) * 2)


def _change(before: Floats, after: Floats) -> Floats:
    """The greatest difference in each cell, once a change of exposure is taken out."""
    gain = np.median((after[::3, ::3] + 1) / (before[::3, ::3] + 1))
    difference = np.abs(after - gain * before)
    rows, columns = (side // CELL for side in difference.shape)
    change: Floats = difference.reshape(rows, CELL, -1).max(axis=1).reshape(rows, columns, CELL).max(axis=2)
    return change
