"""Matching by a metric fitted to the gallery."""

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.boxes import Floats
from panthoot_core.vectors import unit


class FittedMetric:
    def __init__(self, faces: Enrolled) -> None:
        self._centroids = unit(np.stack([faces.vectors(rows).mean(axis=0) for rows in faces.rows_by_individual]))

    def scores(self, vectors: Floats) -> Floats:
        return vectors @ self._centroids.T
