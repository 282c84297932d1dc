"""Which detections look alike, and what that says about each."""

from typing import NamedTuple, Self

import faiss
import numpy as np

from panthoot_cloud.matching.enrolled import Integers
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

DIMENSIONS = 128

NEIGHBOURS = 10
TEMPERATURE = 0.05
"""A neighbour's weight is exp(cosine / TEMPERATURE)."""

OWN_COSINE = 0.25
"""A detection is its own neighbour at this cosine, so that one with no look-alikes hears mostly itself."""

PASSED_ON = 0.85
"""The share of what a detection tells its neighbours that it heard from its own."""

MAX_REMOTENESS = 2.5
"""Everything has nearest neighbours, even the one skunk among deer. Past this, they are no look-alikes."""

FALL_OFF = 4.0
"""The likeness of two detections grows as exp(FALL_OFF * cosine)."""

_LEAST_DISTANCE = 0.01
"""Frames of one burst are nearly equal, which does not make everything else remote."""

_SAMPLE = 20_000
_CHUNK = 1000
_ROWS_PER_CELL = 1000
_CELLS_SEARCHED = 6


def learn_space(vectors: Floats) -> Floats:
    """Without what the whole survey shares, and in the directions in which it varies the most."""
    centred = vectors - vectors.mean(axis=0)
    sample = centred[:: len(centred) // _SAMPLE + 1]
    _, directions = np.linalg.eigh(sample.T @ sample)
    return unit(centred @ directions[:, -DIMENSIONS:])


def likeness(some: Floats, others: Floats) -> Floats:
    """A row for each of the first. Twins have 1 and strangers about 0, so that many answers never add up on those."""
    alike: Floats = np.expm1(FALL_OFF * (some @ others.T)) / np.expm1(FALL_OFF, dtype=np.float32)
    return alike


def chunks(count: int) -> list[slice]:
    """Rows to take at a time, where each needs much memory."""
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


class Graph(NamedTuple):
    rows: Integers
    weights: Floats
    """Both have a row for each detection, and a column for each of its neighbours."""

    @classmethod
    def of(cls, space: Floats, vectors: Floats) -> Self:
        """The search is exact up to a few thousand detections. Past that, it looks in the nearest cells only."""
        cells = len(space) // _ROWS_PER_CELL
        recipe = f"IVF{cells},Flat" if cells > _CELLS_SEARCHED else "Flat"
        index = faiss.index_factory(space.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        if isinstance(index, faiss.IndexIVF):
            index.nprobe = _CELLS_SEARCHED
        index.train(space)
        index.add(space)
        cosines, rows = index.search(space, NEIGHBOURS + 1)
        own = np.arange(len(rows))[:, None]
        is_other = (rows >= 0) & (rows != own)
        weights = np.exp(np.c_[cosines.clip(-1, 1), np.full(len(rows), OWN_COSINE)] / TEMPERATURE)
        weights[:, :-1] *= is_other
        graph = cls(np.c_[rows, own], (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
        graph.weights[graph._remoteness(vectors) > MAX_REMOTENESS] = np.eye(NEIGHBOURS + 2)[-1]
        return graph

    def spread(self, opinions: Floats, rounds: int) -> Floats:
        """What each detection hears, given a row of opinions for each. Each round reaches one step further."""
        heard = self._listen(opinions)
        for _ in range(rounds - 1):
            heard = self._listen(PASSED_ON * heard + (1 - PASSED_ON) * opinions)
        return heard

    def _remoteness(self, vectors: Floats) -> Floats:
        """Each detection's distance from its neighbours, over theirs from their own (a local outlier factor)."""
        nearest = self.rows[:, 1:-1]
        cosines = (np.vecdot(vectors[some, None], vectors[nearest[some]]) for some in chunks(len(nearest)))
        distances = np.concatenate([1 - each.mean(axis=1) for each in cosines]).clip(min=0) + _LEAST_DISTANCE
        ratios: Floats = distances / distances[nearest].mean(axis=1)
        return ratios

    def _listen(self, told: Floats) -> Floats:
        return np.concatenate([self.weights[some, None] @ told[self.rows[some]] for some in chunks(len(told))])[:, 0]
