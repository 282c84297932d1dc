"""Matching by a metric fitted to the gallery.

Light, pose and a camera's look move a face further than its identity does. A gallery shows those
directions: they are the ones along which each individual's own faces spread. The metric shrinks them.
"""

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.boxes import Floats
from panthoot_core.vectors import unit, whitening

SHRINKAGE = 1.5

PRIOR_FACES = 100
"""With only this many faces to show a spread, the shrinkage is doubled."""

PRIOR_INDIVIDUALS = 3
"""The origin moves to the gallery's mean as if this many more individuals sat on the embedder's own."""

SPREAD_FACES = 20_000
"""More faces than this say nothing new about the spread."""


class FittedMetric:
    def __init__(self, faces: Enrolled) -> None:
        means = np.stack([faces.vectors(rows).mean(axis=0) for rows in faces.rows_by_individual])
        self._origin = means.sum(axis=0) / (len(means) + PRIOR_INDIVIDUALS)
        self._whitening = _whitening(faces, means)
        self._centroids = self._place(means)

    def scores(self, vectors: Floats) -> Floats:
        """Cosines with each individual's mean face."""
        return self._place(vectors) @ self._centroids.T

    def _place(self, vectors: Floats) -> Floats:
        return unit((vectors - self._origin) @ self._whitening)


def _whitening(faces: Enrolled, means: Floats) -> Floats:
    rows = np.arange(0, len(faces), len(faces) // SPREAD_FACES + 1)
    spread = faces.vectors(rows) - means[faces.columns[rows]]
    return whitening(spread, SHRINKAGE * (1 + PRIOR_FACES / max(len(faces) - len(means), 1)))
