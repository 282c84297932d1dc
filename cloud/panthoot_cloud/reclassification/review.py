"""Help for a person who goes through the labels that stay coarse."""

from collections.abc import Iterator

import numpy as np

from panthoot_cloud.reclassification.detections import Result
from panthoot_core.species.taxonomy import Guess
from panthoot_core.vision.boxes import Floats

SUGGESTIONS = 5
LEAST_AFFINITY = 0.001


def suggestions(result: Result, row: int) -> list[Guess]:
    """Which animal this detection could be, best first."""
    affinities = result.affinities[row]
    likely = [column for column in np.argsort(-affinities).tolist() if affinities[column] >= LEAST_AFFINITY]
    guesses = (Guess(result.classes[column], min(float(affinities[column]), 1.0)) for column in likely)
    return [guess for guess in guesses if guess.taxon.lineage and not guess.taxon.is_human][:SUGGESTIONS]


def similarity_order(space: Floats) -> Iterator[int]:
    """The rows, with look-alikes side by side: cut them along their widest direction, and each side again."""
    waiting = [np.arange(len(space))]
    while waiting:
        rows = waiting.pop()
        if len(rows) < 3:
            yield from rows.tolist()
            continue
        centred = space[rows] - space[rows].mean(axis=0)
        along = centred @ centred[np.square(centred).sum(axis=1).argmax()]
        for _ in range(4):  # power iteration
            along = centred @ (along @ centred / (np.abs(along).max() + 1e-12))
        cut = np.clip((along < 0).sum(), len(rows) // 8 + 1, len(rows) - len(rows) // 8 - 1)
        waiting += reversed(np.split(rows[along.argsort(kind="stable")], [cut]))
