"""The default method. People's answers correct what first labels and look-alikes say, and the look-alikes follow.

The correction is a kernel ridge regression on how far each answer lies from what was believed, so an answer that
confirms a belief pulls no rare neighbour along. docs/species.md says how the constants were chosen.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.reclassification.beliefs import first_beliefs, shares
from panthoot_cloud.reclassification.classes import Classes
from panthoot_cloud.reclassification.detections import Answers, Detections, Result
from panthoot_cloud.reclassification.graph import Graph, chunks, learn_space, likeness
from panthoot_cloud.reclassification.labeller import Labeller
from panthoot_core.species.taxonomy import ANIMAL, BLANK, MAMMAL
from panthoot_core.vision.boxes import Floats

RIDGE = 0.05

MAX_TEACHERS = 600
"""Of more answers than this, an equal number of each kind teach."""

BLANK_ANSWERS = 3
"""Before it calls a sighting blank, which takes that out of the results. One dark crop is like many an animal."""

MERGE_EVIDENCE = 1.5
"""Once people have called about this many white-tailed deer just "deer", the two are one class."""

HALF_TAUGHT = 30
"""A detection is half taught after this many answers, and wholly by one about its twin.

SHARPENING and HEARD_POWER take effect as far as it is taught.
"""

PATIENCE = 1.0
"""A class loses half of its odds once this many answers were expected to name it, and none did.

Answers about other animals cost it nothing, as when a person labels one species many times over.
"""

DISTRUST = 4.0
"""A belief that nearby answers have cut to a half loses another half, this many times over, if one is its twin."""

SHARPENING = 1.5
"""What is added to the power of a corrected belief."""

HEARD_POWER = 0.25
"""The weight of the corrected beliefs of a detection's look-alikes."""

_LEAST_BELIEF = 1e-6
_LEAST_HEARD = 0.05
_ROUNDS = 3


class Learner:
    """Making one is the slow part, and needs no answers."""

    def __init__(self, detections: Detections, precision: float) -> None:
        self._space = learn_space(detections.vectors)
        self._graph = Graph.of(self._space, detections.vectors)
        self._classes, self._beliefs = first_beliefs(detections, self._graph)
        self._labeller = Labeller(detections, precision)

    def taught(self, answers: Answers) -> Result:
        telling = {row: taxon for row, taxon in answers.items() if taxon not in (ANIMAL, MAMMAL)}  # those say "unsure"
        said = dict.fromkeys(telling.values())
        classes = self._classes.and_these(said)
        chances = np.pad(self._beliefs, ((0, 0), (0, len(classes) - len(self._classes))))
        if telling:
            column_of = {taxon: classes.columns[classes.branch(taxon)] for taxon in said}
            rows, columns = np.array(list(telling)), np.array([column_of[taxon] for taxon in telling.values()])
            chances = self._corrected(chances, classes, rows, columns)
        is_blank_known = sum(taxon == BLANK for taxon in telling.values()) >= BLANK_ANSWERS
        refinements, right = self._labeller.labels(chances, classes, set(said) - (set() if is_blank_known else {BLANK}))
        right[list(answers)] = [row in telling for row in answers]
        refinements = {row: each for row, each in refinements.items() if row not in answers}
        return Result(refinements, self._space, list(classes.taxa.values()), chances, right)

    def _corrected(self, beliefs: Floats, classes: Classes, rows: Integers, columns: Integers) -> Floats:
        said = np.eye(len(classes), dtype=np.float32)[columns]
        is_said, under = said.any(axis=0), classes.under(classes.taxa)
        for above, below in np.argwhere((said.T @ beliefs[rows]) * under * ~is_said >= MERGE_EVIDENCE):
            beliefs[:, above] += beliefs[:, below]
            beliefs[:, below] = 0

        expected, met = beliefs[rows].sum(axis=0), said.sum(axis=0)
        odds = ((met + PATIENCE) / (expected + PATIENCE)).clip(max=1)
        some = _balanced(zip(columns.tolist(), beliefs[rows].argmax(axis=1).tolist(), strict=True))
        teachers, surprises = self._space[rows[some]], said[some] - beliefs[rows[some]]
        weights = np.linalg.solve(likeness(teachers, teachers) + RIDGE * np.eye(len(some), dtype=np.float32), surprises)
        nearest = np.zeros((len(beliefs), 1), np.float32)
        for chunk in chunks(len(beliefs)):
            alike = likeness(self._space[chunk], teachers)
            nearest[chunk, 0] = alike.max(axis=1).clip(0, 1)
            moved = (beliefs[chunk] + alike @ weights).clip(min=_LEAST_BELIEF)
            beliefs[chunk] = moved * (moved / np.maximum(moved, beliefs[chunk])) ** (DISTRUST * nearest[chunk])

        taught = 1 - (1 - nearest) * HALF_TAUGHT / (len(rows) + HALF_TAUGHT)
        beliefs = shares((beliefs * odds) ** (1 + SHARPENING * taught))
        beliefs[rows] = said
        beliefs = shares(beliefs * (self._graph.spread(beliefs, _ROUNDS) + _LEAST_HEARD) ** (HEARD_POWER * taught))
        beliefs[rows] = said
        return beliefs


def _balanced(kinds: Iterable[object]) -> Integers:
    """The places of the first of each kind, then of the second of each, and so on, up to the limit."""
    seen: Counter[object] = Counter()
    turns = []
    for kind in kinds:
        seen[kind] += 1
        turns.append(seen[kind])
    return np.argsort(turns, kind="stable")[:MAX_TEACHERS]
