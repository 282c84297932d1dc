"""Which detections look alike, and what that says about each."""

from typing import NamedTuple, Self

import faiss
import numpy as np

from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.reclassification.detections import Detections
from panthoot_cloud.reclassification.paper import classes_with_enough
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit, whitening

DIMENSIONS = 96
SHRINKAGE = 3.0

NEIGHBOURS = 10
TEMPERATURE = 0.1
"""A neighbour's weight is exp(cosine / TEMPERATURE)."""

ROUNDS = 8
PASSED_ON = 0.8
"""The share of what a detection tells its neighbours that it heard from its own."""

_LEAST_DISTANCE = 0.01
"""Frames of one burst are nearly equal, which does not make everything else remote."""

_SAMPLE = 20_000
_CHUNK = 1000
_ROWS_PER_CELL = 1000
_CELLS_SEARCHED = 6


def learn_space(detections: Detections) -> Floats:
    """A Mahalanobis space. Light and backdrop dominate CLIP's vectors, and they vary within every species too."""
    centred = detections.vectors - detections.vectors.mean(axis=0)
    spreads = [centred]
    if members := classes_with_enough(detections.anchors):
        spreads.append(np.concatenate([centred[rows] - centred[rows].mean(axis=0) for rows in members.values()]))
    samples = [spread[:: len(spread) // _SAMPLE + 1] for spread in spreads]
    matrix = whitening(np.concatenate([sample / len(sample) ** 0.5 for sample in samples]), SHRINKAGE)
    return unit(centred @ matrix[:, -DIMENSIONS:])


class Graph(NamedTuple):
    rows: Integers
    weights: Floats
    """Both have a row for each detection, and a column for each of its neighbours."""

    @classmethod
    def of(cls, space: Floats) -> Self:
        """The search is exact up to a few thousand detections. Past that, it looks in the nearest cells only."""
        cells = len(space) // _ROWS_PER_CELL
        recipe = f"IVF{cells},Flat" if cells > _CELLS_SEARCHED else "Flat"
        index = faiss.index_factory(space.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        if isinstance(index, faiss.IndexIVF):
            index.nprobe = _CELLS_SEARCHED
        index.train(space)
        index.add(space)
        cosines, rows = index.search(space, NEIGHBOURS + 1)
        is_other = (rows >= 0) & (rows != np.arange(len(rows))[:, None])
        weights = np.exp(cosines.clip(-1, 1) / TEMPERATURE) * is_other
        return cls(rows, (weights / weights.sum(axis=1, keepdims=True).clip(min=1e-12)).astype(np.float32))

    def spread(self, opinions: Floats) -> Floats:
        """What each detection hears from the others, given a row of opinions for each."""
        heard = self._listen(opinions)
        for _ in range(ROUNDS):
            heard = self._listen(PASSED_ON * heard + (1 - PASSED_ON) * opinions)
        return heard

    def remoteness(self, vectors: Floats) -> Floats:
        """Each detection's distance from its neighbours, over theirs from their own (a local outlier factor)."""
        distances = (1 - np.vecdot(vectors, self._listen(vectors))).clip(min=0) + _LEAST_DISTANCE
        ratios: Floats = distances / self._listen(distances[:, None])[:, 0].clip(min=_LEAST_DISTANCE)
        return ratios

    def _listen(self, told: Floats) -> Floats:
        starts = range(0, len(told), _CHUNK)
        parts = (self.weights[at : at + _CHUNK, None] @ told[self.rows[at : at + _CHUNK]] for at in starts)
        return np.concatenate(list(parts))[:, 0]
