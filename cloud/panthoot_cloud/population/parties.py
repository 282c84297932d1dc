"""Animals that travel together are found or missed together, so they say less than as many lone animals would.

If parties are scattered at random, the variance of a count grows by the size of the average animal's party.
That size is measured here: one, and the companions with whom an individual was seen more often than chance explains.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc, pdtrc

from panthoot_cloud.population.captures import Reals, Survey

BY_CHANCE = 0.001
"""At most this share of surveys of lone animals is taken for one of parties."""

LEAST_PARTY = 1.25
"""Below this, the plain 95% interval still holds the truth 92 times in 100."""

PAIR_BY_CHANCE = 0.35
"""A pair counts when chance would bring it together so often at most this share of the time. Those are deducted."""


def party_size(surveys: Sequence[Survey]) -> float:
    """Exactly 1 unless the captures show that animals travel together."""
    periods = [(survey, _timing(survey)) for survey in surveys if survey.captures]
    joined, expected = np.sum([_joiners(*period) for period in periods], axis=0)
    if not joined or pdtrc(joined - 1, expected) > BY_CHANCE:
        return 1.0
    size = 1 + 2 * sum(_pairs(*period) for period in periods) / sum(len(each.individuals) for each in surveys)
    return size if size >= LEAST_PARTY else 1.0


def _timing(survey: Survey) -> Reals:
    """For each place, the chance that a capture there falls on each occasion. Some occasions are busy everywhere."""
    usage = survey.usage
    captures = np.bincount(survey.histories.occasion, minlength=usage.shape[1])
    return _shares(_shares(usage.T).T * captures)


def _shares(rows: Reals) -> Reals:
    sums = rows.sum(axis=1, keepdims=True)
    return np.asarray(rows / np.where(sums > 0, sums, 1))


def _joiners(survey: Survey, timing: Reals) -> tuple[int, float]:
    """How many captures are not the first of their place and occasion, and how many would be among lone animals."""
    occupied = len({(place, occasion) for _, place, occasion in survey.captures})
    expected = 0.0
    for counts, chances in zip(survey.counts.T, timing, strict=True):
        present = np.minimum(np.outer(counts[counts > 0], chances), 1)
        expected += (1 - np.prod(1 - present, axis=0)).sum()
    return len(survey.captures) - occupied, max(len(survey.captures) - expected, 0)


def _pairs(survey: Survey, timing: Reals) -> float:
    """How many pairs of individuals travel together."""
    individual, occasion, place = survey.histories
    cells = np.unique(place * survey.usage.shape[1] + occasion, return_inverse=True)[1]
    present = csr_array((np.ones(len(cells)), (individual, cells)))
    possible = np.zeros((len(survey.individuals),) * 2, np.intp)
    for counts in survey.counts.T.astype(np.intp):
        there = np.flatnonzero(counts)
        possible[np.ix_(there, there)] += np.minimum.outer(counts[there], counts[there])
    pairs = np.nonzero(np.triu(possible, 1))
    trials, together = possible[pairs], (present @ present.T).toarray()[pairs]
    expected = ((survey.counts * (timing**2).sum(axis=1)) @ survey.counts.T)[pairs]
    rate = np.minimum(expected / trials, 1)

    usual = np.zeros_like(trials)
    while (too_likely := (chance := bdtrc(usual, trials, rate)) > PAIR_BY_CHANCE).any():
        usual += too_likely
    return float((((together > usual) - chance) / (1 - chance)).sum())
