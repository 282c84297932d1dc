"""Matching by a metric fitted to the gallery.

Light, pose and a camera's look move a face further than its identity does. A gallery shows those
directions: they are the ones along which each individual's own faces spread. The metric shrinks them.
"""

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

SHRINKAGE = 3.0

PRIOR_FACES = 100
"""With only this many faces to show a spread, the shrinkage is doubled."""

PRIOR_INDIVIDUALS = 3
"""The origin moves to the gallery's mean as if this many more individuals sat on the embedder's own."""

SPREAD_FACES = 1500
"""More faces than this say little new about the spread, and a fit grows with the cube of their number."""


class FittedMetric:
    def __init__(self, faces: Enrolled) -> None:
        means = faces.means
        self._origin = means.sum(axis=0) / (len(means) + PRIOR_INDIVIDUALS)
        self._nuisance = _nuisance(faces, means)
        self._centroids = self._place(means)

    def scores(self, vectors: Floats) -> Floats:
        """Cosines with each individual's mean face."""
        return self._place(vectors) @ self._centroids.T

    def _place(self, vectors: Floats) -> Floats:
        centred = vectors - self._origin
        shrunk = np.subtract(centred, centred @ self._nuisance.T @ self._nuisance, dtype=np.float32)
        return unit(shrunk)


def _nuisance(faces: Enrolled, means: Floats) -> Floats:
    """As rows, the directions of the spread. Each one's squared length is the share that the metric takes away."""
    rows = np.arange(0, len(faces), len(faces) // SPREAD_FACES + 1)
    spread = faces.vectors(rows) - means[faces.columns[rows]]
    # There are fewer faces than dimensions, so the directions come from the faces' products with one another.
    variances, mixtures = np.linalg.eigh(spread @ spread.T)
    shrinkage = SHRINKAGE * (1 + PRIOR_FACES / max(len(faces) - len(means), 1))
    floor = shrinkage * variances.sum() / spread.shape[1] + 1e-6  # there may be no spread at all
    kept = variances > floor / 100
    lengths = np.sqrt((1 - np.sqrt(floor / (variances[kept] + floor))) / variances[kept])
    directions: Floats = (mixtures[:, kept] * lengths).T @ spread
    return directions
