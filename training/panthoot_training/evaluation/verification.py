"""Verification, by the protocol of Iashin et al. (2025): do two faces show one individual?"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_core.boxes import Floats
from panthoot_core.errors import PanthootError

NEGATIVE_SETS = 10

MAX_TRACKS = 100
"""Of one individual. Pairs grow with its square."""


class Pairs(NamedTuple):
    """Cosines."""

    same: Floats
    different: list[Floats]
    """Several sets, each as large as `same`."""


def balanced_pairs(faces: Enrolled) -> Pairs:
    """One face from each track, and as many tracks from each individual as the least seen has."""
    random = np.random.default_rng(0)
    tracks = [each for rows in faces.rows_by_individual if len(each := _one_a_track(faces, rows, random)) > 1]
    if len(tracks) < 2:
        raise PanthootError("Too few faces to pair: two individuals at least need two tracks each.")
    count = min(MAX_TRACKS, *map(len, tracks))
    chosen = np.stack([faces.vectors(rows[:count]) for rows in tracks])
    first, second = np.array(list(combinations(range(count), 2))).T
    same = np.concatenate([(own @ own.T)[first, second] for own in chosen])

    def different() -> Floats:
        one = random.integers(len(chosen), size=len(same))
        other = (one + random.integers(1, len(chosen), size=len(same))) % len(chosen)
        left, right = (chosen[who, random.integers(count, size=len(same))] for who in (one, other))
        cosines: Floats = np.vecdot(left, right)
        return cosines

    return Pairs(same, [different() for _ in range(NEGATIVE_SETS)])


def roc_auc(same: Floats, different: Floats) -> float:
    """The chance that a pair of one individual outscores a pair of two; ties count half."""
    ordered = np.sort(different)
    beaten = ordered.searchsorted(same, "left") + ordered.searchsorted(same, "right")
    return float(beaten.mean() / 2 / len(different))


def _one_a_track(faces: Enrolled, rows: Integers, random: np.random.Generator) -> Integers:
    shuffled = random.permutation(rows)
    return random.permutation(shuffled[np.unique(faces.encounters[shuffled], return_index=True)[1]])
