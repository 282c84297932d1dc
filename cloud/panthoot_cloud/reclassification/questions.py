"""Which detections a person should be asked about, so that few answers label many."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.reclassification.detections import Result
from panthoot_cloud.reclassification.graph import chunks, likeness
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

CANDIDATES = 1500
ODDITIES = 300
"""The questions come from an even sample of a large survey, and from its oddest detections."""

ODD_EVERY = 5
"""This often, the question is the detection that looks least like the species it is taken for."""

LEAST_DOUBT = 0.1
"""A classifier can be sure and wrong, so a crowd that nobody has looked at is always worth a question."""

_COMPARED = 2000


@dataclass(frozen=True)
class Questions:
    rows: Integers
    space: Floats
    worth: Floats
    """How doubtful each is, and how many doubtful others look like it."""
    oddness: Floats
    covered: Floats
    """Each one's likeness to the nearest that has been answered."""
    answers: int

    @classmethod
    def of(cls, result: Result, answered: Collection[int], hidden: Collection[int] = ()) -> Self:
        """Nobody can be asked about the `hidden`."""
        open_rows = np.setdiff1d(np.arange(len(result.space)), [*answered, *hidden])
        oddness = _oddness(result)
        oddest = open_rows[np.argsort(-oddness[open_rows])[:ODDITIES]]
        rows = np.union1d(open_rows[:: len(open_rows) // CANDIDATES + 1], oddest)
        sure = result.affinities[rows].max(axis=1, initial=0) if result.right is None else result.right[rows]
        space, doubt = result.space[rows], 1 + LEAST_DOUBT - sure
        crowd = np.square(likeness(space, space)) @ doubt
        known = result.space[sorted(answered)[:: len(answered) // _COMPARED + 1]]
        covered = likeness(space, known).max(axis=1, initial=0)
        return cls(rows, space, doubt * np.sqrt(crowd), oddness[rows], covered, len(answered))

    def __iter__(self) -> Iterator[int]:
        """The most useful first. Each is chosen as if those before it had been answered."""
        covered, is_asked = self.covered, np.zeros(len(self.rows), bool)
        for turn, _ in zip(count(self.answers + 1), self.rows, strict=False):
            worth = self.worth if turn % ODD_EVERY else self.oddness
            best = np.where(is_asked, -np.inf, worth * (1 - covered)).argmax()
            yield int(self.rows[best])
            is_asked[best] = True
            covered = np.maximum(covered, likeness(self.space, self.space[best, None])[:, 0])


def _oddness(result: Result) -> Floats:
    """How far each detection lies from the others of its likeliest class. The only one of a class is odd too."""
    if not result.classes:
        return np.ones(len(result.space), np.float32)
    likeliest = result.affinities.argmax(axis=1)
    sums = np.eye(len(result.classes), dtype=np.float32)[likeliest].T @ result.space
    parts = (
        1 - np.vecdot(result.space[some], unit(sums[likeliest[some]] - result.space[some]))
        for some in chunks(len(likeliest))
    )
    return np.concatenate(list(parts))
