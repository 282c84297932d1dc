"""The chance of each capture history, with binary proximity detectors and half-normal detection.

An animal whose home range is centred d metres from a place is seen there in one unit of usage with the chance
g = g0 exp(-d² / 2 sigma²). Its hazard is h = -log(1 - g), so that it is seen in T units with the chance 1 - exp(-T h).
Slopes are by logit g0 and by log sigma.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from panthoot_cloud.population.captures import Reals, Survey
from panthoot_cloud.population.mask import Mask

LEAST_EXPONENT = -200.0
"""Of exp(), so that nothing underflows to a zero, or to the tiny numbers on which processors are slow."""


class Detection(NamedTuple):
    g0: float
    sigma: float
    """In metres."""


class Terms:
    """What the likelihood needs of a survey. Captures with the same place and usage are of one kind, and share work."""

    def __init__(self, survey: Survey, mask: Mask) -> None:
        individual, occasion, place = survey.histories
        kinds, kind = np.unique(np.column_stack([place, survey.usage[place, occasion]]), axis=0, return_inverse=True)
        self.survey, self.mask = survey, mask
        self.place, self.usage = kinds[:, 0].astype(np.intp), kinds[:, 1:]
        self.counts = csr_array((np.ones(len(kind)), (individual, kind.ravel())), (len(survey.individuals), len(kinds)))
        self.half_squares: Reals = cdist(survey.positions, mask.points, "sqeuclidean") / 2


class Chances:
    """Of one period's histories, if all its animals had this detection."""

    def __init__(self, terms: Terms, detection: Detection) -> None:
        self._terms, self._detection = terms, detection
        g = detection.g0 * np.exp(np.maximum(terms.half_squares / -(detection.sigma**2), LEAST_EXPONENT))
        hazard = -np.log1p(-g)
        self._odds = g / (1 - g)
        total = terms.survey.effort @ hazard
        self._total_slopes = self._slopes(self._odds, terms.half_squares, terms.survey.effort)

        self.missed: Reals = np.exp(-total)
        """The chance that an animal at each point is never seen."""
        self.sampled_area = float(-np.expm1(-total).sum() * terms.mask.cell_area)
        """In km². Times the density, it is the expected number of individuals seen."""
        self.sampled_area_slopes: Reals = self._total_slopes @ self.missed * terms.mask.cell_area

        exposure = terms.usage * hazard[terms.place]
        self._caught = -np.expm1(-exposure)
        logs = terms.counts @ (np.log(self._caught) + exposure) - total
        peaks = logs.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(logs - peaks, LEAST_EXPONENT))
        sums = weights.sum(axis=1, keepdims=True)
        self.centres: Reals = weights / sums
        """For each individual, the chance that its centre is at each point."""
        self.log_histories: Reals = (peaks + np.log(sums * terms.mask.cell_area)).ravel()
        """For each individual, the log of its history's chance, integrated over the mask."""

    def history_slopes(self, weights: Reals) -> Reals:
        """Of the weighted sum of `log_histories`."""
        terms = self._terms
        centres = self.centres * weights[:, None]
        pull = (terms.counts.T @ centres) * self._odds[terms.place] / self._caught
        captured = self._slopes(pull, terms.half_squares[terms.place], terms.usage.ravel()).sum(axis=1)
        return np.asarray(captured - self._total_slopes @ centres.sum(axis=0))

    def _slopes(self, odds: Reals, half_squares: Reals, usage: Reals) -> Reals:
        """Of the hazard at each point, summed over the rows by their usage."""
        g0, sigma = self._detection
        return np.array([usage @ odds * (1 - g0), usage @ (odds * half_squares) * 2 / sigma**2])
