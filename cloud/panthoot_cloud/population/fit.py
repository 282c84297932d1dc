"""Maximum likelihood on given masks.

With a Poisson number of animals, the best density for any detection is the individuals seen over the sampled area.
So only detection is searched for, and the result is that of the full likelihood.
The parameters are logit g0 and log sigma; or those of females, those of males, and the logit of the share of females.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from panthoot_cloud.population.captures import SEXES, Reals
from panthoot_cloud.population.evidence import TooFewError
from panthoot_cloud.population.likelihood import Chances, Detection, Terms

LOGIT_BOUNDS = (-25.0, 12.0)

SIGMA_REACH = 1.5
"""How far log sigma may go from its start. A mask suits only the sigma that it was made for."""

STEP = 1e-5
"""Of the parameters, for the curvature."""


class Period:
    """One period under given parameters. An individual of unknown sex may be of either."""

    def __init__(self, terms: Terms, parameters: Reals) -> None:
        self.terms, self.shares = terms, shares_of(parameters)
        self.chances = [Chances(terms, detection) for detection in detections_of(parameters)]
        logs = np.array([each.log_histories for each in self.chances]) + np.log(self.shares)[:, None]
        if len(self.shares) > 1:
            known = [terms.survey.sexes.get(each) for each in terms.survey.individuals]
            logs[np.array([[each not in (None, sex) for each in known] for sex in SEXES], bool)] = -np.inf
        log_histories = logsumexp(logs, axis=0)
        self.memberships: Reals = np.exp(logs - log_histories)
        self.log_histories = float(log_histories.sum())
        self.areas: Reals = self.shares * [each.sampled_area for each in self.chances]

    def history_slopes(self) -> Reals:
        slopes = [each.history_slopes(weights) for each, weights in zip(self.chances, self.memberships, strict=True)]
        return self._with_share(slopes, self.memberships.sum(axis=1))

    def area_slopes(self) -> Reals:
        slopes = [share * each.sampled_area_slopes for share, each in zip(self.shares, self.chances, strict=True)]
        return self._with_share(slopes, self.areas)

    def _with_share(self, slopes: list[Reals], by_log_share: Reals) -> Reals:
        return np.concatenate([*slopes, (by_log_share - self.shares * by_log_share.sum())[:-1]])


class _Score(NamedTuple):
    cost: float
    slopes: Reals
    densities: Reals
    log_area_slopes: Reals


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: Reals
    covariance: Reals
    densities: Reals
    """Animals a km², for each group of periods."""
    log_density_covariance: Reals


def start_at(detection: Detection, *, by_sex: bool) -> Reals:
    one = [logit(detection.g0), np.log(detection.sigma)]
    return np.array([*one, *one, 0] if by_sex else one)


def detections_of(parameters: Reals) -> list[Detection]:
    pairs = zip(parameters[:-1:2], parameters[1::2], strict=True)
    return [Detection(float(expit(g0)), float(np.exp(sigma))) for g0, sigma in pairs]


def shares_of(parameters: Reals) -> Reals:
    return np.ones(1) if len(parameters) == 2 else np.asarray(expit([parameters[-1], -parameters[-1]]))


def maximise(groups: Sequence[Sequence[Terms]], start: Reals) -> Reals:
    """All periods share their detection, and those of one group share their density."""
    bounds = [(at - SIGMA_REACH, at + SIGMA_REACH) if index % 2 else LOGIT_BOUNDS for index, at in enumerate(start)]
    captures = sum(len(terms.survey.captures) for group in groups for terms in group)

    def cost(parameters: Reals) -> tuple[float, Reals]:
        score = _score(groups, parameters)
        return score.cost / captures, score.slopes / captures  # so that the first step has a sensible length

    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12, "gtol": 1e-5})
    return np.asarray(found.x)


def fit_at(groups: Sequence[Sequence[Terms]], parameters: Reals) -> Fit:
    """The densities and the uncertainty at a maximum."""
    best = _score(groups, parameters)
    steps = STEP * np.eye(len(parameters))
    curvature = np.array([_score(groups, parameters + step).slopes - best.slopes for step in steps]) / STEP
    curvature = (curvature + curvature.T) / 2
    if not np.linalg.eigvalsh(curvature).min() > 0:
        raise unsettled()
    covariance = np.linalg.inv(curvature).astype(np.float64)
    counting = np.diag([1 / _individuals(group) for group in groups])
    return Fit(
        parameters, covariance, best.densities, counting + best.log_area_slopes @ covariance @ best.log_area_slopes.T
    )


def unsettled() -> TooFewError:
    return TooFewError(
        "These captures do not tell how far the animals range. Set cameras over more than one home range, "
        "close enough for one animal to pass several."
    )


def _score(groups: Sequence[Sequence[Terms]], parameters: Reals) -> _Score:
    cost, slopes = 0.0, np.zeros(len(parameters))
    areas, area_slopes = np.zeros(len(groups)), np.zeros((len(groups), len(parameters)))
    for number, group in enumerate(groups):
        for terms in group:
            period = Period(terms, parameters)
            cost -= period.log_histories
            slopes -= period.history_slopes()
            areas[number] += period.areas.sum()
            area_slopes[number] += period.area_slopes()
    seen, log_slopes = np.array([_individuals(group) for group in groups]), area_slopes / areas[:, None]
    return _Score(cost + seen @ np.log(areas), slopes + seen @ log_slopes, seen / areas, log_slopes)


def _individuals(group: Sequence[Terms]) -> int:
    return sum(len(terms.survey.individuals) for terms in group)
