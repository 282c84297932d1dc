"""Boxes, in fractions of the upright frame, and how they overlap."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]
"""Width and height in pixels."""

Floats = NDArray[np.float32]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_centre(cls, x: float, y: float, width: float, height: float) -> Self:
        return cls(x - width / 2, y - height / 2, width, height)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    def corners(self, size: Size) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in pixels."""
        return (self.x * size[0], self.y * size[1], (self.x + self.width) * size[0], (self.y + self.height) * size[1])

    def longer_side(self, size: Size) -> float:
        """In pixels."""
        return max(self.width * size[0], self.height * size[1])

    def clipped(self) -> "Box":
        """The part inside the frame."""
        left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in self.corners((1, 1)))
        return Box(left, top, right - left, bottom - top)

    def scaled(self, factor: float) -> "Box":
        return Box.from_centre(*self.centre, self.width * factor, self.height * factor)

    def squared(self, size: Size, factor: float = 1.0) -> "Box":
        """A square of `factor` times the longer side around this box, moved and then cut to fit the frame."""
        side = self.longer_side(size) * factor
        square = Box.from_centre(*self.centre, min(side / size[0], 1.0), min(side / size[1], 1.0))
        return square._replace(
            x=min(max(square.x, 0.0), 1 - square.width), y=min(max(square.y, 0.0), 1 - square.height)
        )

    def relative_to(self, region: "Box") -> "Box":
        """This box in fractions of a region of the frame."""
        return Box(
            (self.x - region.x) / region.width,
            (self.y - region.y) / region.height,
            self.width / region.width,
            self.height / region.height,
        )

    def placed_in(self, region: "Box") -> "Box":
        """The inverse of `relative_to`."""
        return Box(
            region.x + self.x * region.width,
            region.y + self.y * region.height,
            self.width * region.width,
            self.height * region.height,
        )


WHOLE_FRAME = Box(0.0, 0.0, 1.0, 1.0)

Boxes = Sequence[Box] | Floats


class Detection(NamedTuple):
    kind: str
    box: Box
    score: float


def iou(rows: Boxes, columns: Boxes) -> Floats:
    """Intersection over union of every pair."""
    shared, row_areas, column_areas = _areas(rows, columns)
    union: Floats = np.subtract(row_areas + column_areas, shared)
    return shared / union


def containment(rows: Boxes, columns: Boxes) -> Floats:
    """The share of each row's box that lies inside each column's."""
    shared, row_areas, _ = _areas(rows, columns)
    return shared / row_areas


def _areas(rows: Boxes, columns: Boxes) -> tuple[Floats, Floats, Floats]:
    a = np.asarray(rows, np.float32).reshape(-1, 1, 4)
    b = np.asarray(columns, np.float32).reshape(1, -1, 4)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    tiny = 1e-12  # a box of no area overlaps nothing, instead of giving NaN
    return sides.clip(min=0).prod(-1), a[..., 2:].prod(-1) + tiny, b[..., 2:].prod(-1) + tiny
