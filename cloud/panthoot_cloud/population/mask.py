"""The ground on which the centres of home ranges may lie, as a grid of points."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from panthoot_cloud.population.captures import Reals


@dataclass(frozen=True, eq=False)
class Mask:
    points: Reals
    """The middle of each square cell, in the metres of the survey's positions."""
    spacing: float

    @property
    def cell_area(self) -> float:
        """In km²."""
        return (self.spacing / 1000) ** 2

    @property
    def area(self) -> float:
        return len(self.points) * self.cell_area


def mask_around(positions: Reals, buffer: float, spacing: float) -> Mask:
    """Every cell within the buffer of a position. Empty ground between distant groups of cameras costs nothing."""
    corner = positions.min(axis=0) - buffer
    reach = math.ceil(buffer / spacing)
    steps = np.arange(-reach, reach + 1)
    east, north = np.floor((positions - corner) / spacing).T
    cells = np.unique((east + 1j * north)[:, None, None] + steps[:, None] + 1j * steps)
    points = corner + (np.column_stack([cells.real, cells.imag]) + 0.5) * spacing
    return Mask(points[KDTree(positions).query(points)[0] <= buffer], spacing)
