"""Verification, by the protocol of Iashin et al. (2025): do two faces show one individual?"""

from math import comb
from typing import NamedTuple

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Floats
from panthoot_training.evaluation.splits import PAPER_TRACKS

NEGATIVE_SETS = 10


class Pairs(NamedTuple):
    """Cosines."""

    same: Floats
    different: list[Floats]
    """Several sets, each as large as `same`."""

    @property
    def areas(self) -> list[float]:
        """The ROC-AUC with each set."""
        return [roc_auc(self.same, each) for each in self.different]

    def figures(self) -> dict[str, float]:
        areas = self.areas
        return {"pairs": 2 * len(self.same), "roc_auc": float(np.mean(areas)), "deviation": float(np.std(areas))}


def balanced_pairs(faces: Enrolled) -> Pairs:
    """One face from each track, and every pair of each individual's.

    The paper cuts all individuals to the least seen one's tracks, which in its set are `PAPER_TRACKS`. Here one that is
    seen less only gives fewer pairs, as in the paper's PetFace set, so a rare visitor takes none from the others.
    """
    random = np.random.default_rng(0)
    tracks = [each for rows in faces.rows_by_individual if len(each := _one_a_track(faces, rows, random)) > 1]
    if len(tracks) < 2:
        raise PanthootError("Too few faces to pair: two individuals at least need two tracks each.")
    chosen = [faces.vectors(rows[:PAPER_TRACKS]) for rows in tracks]
    same = np.concatenate([(own @ own.T)[np.triu_indices(len(own), 1)] for own in chosen])
    vectors, starts = np.concatenate(chosen), np.cumsum([0, *map(len, chosen)]).tolist()

    def against_others(own: Floats, start: int) -> Floats:
        """As many pairs as the individual has with itself."""
        count = comb(len(own), 2)
        others = (start + random.integers(len(own), len(vectors), size=count)) % len(vectors)
        cosines: Floats = np.vecdot(own[random.integers(len(own), size=count)], vectors[others])
        return cosines

    def different() -> Floats:
        return np.concatenate(list(map(against_others, chosen, starts)))

    return Pairs(same, [different() for _ in range(NEGATIVE_SETS)])


def roc_auc(same: Floats, different: Floats) -> float:
    """The chance that a pair of one individual outscores a pair of two; ties count half."""
    ordered = np.sort(different)
    beaten = ordered.searchsorted(same, "left") + ordered.searchsorted(same, "right")
    return float(beaten.mean() / 2 / len(different))


def _one_a_track(faces: Enrolled, rows: Integers, random: np.random.Generator) -> Integers:
    shuffled = random.permutation(rows)
    return random.permutation(shuffled[np.unique(faces.encounters[shuffled], return_index=True)[1]])
