"""From surveys to density, the number of animals, and where they probably live."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.buffer import Settled, first_guess, settle
from panthoot_cloud.population.captures import SEXES, Reals, Sex, Survey
from panthoot_cloud.population.evidence import require_recaptures
from panthoot_cloud.population.fit import Fit, Period, detections_of, fit_at, maximise, shares_of, start_at, unsettled
from panthoot_cloud.population.likelihood import Terms
from panthoot_cloud.population.mask import Mask
from panthoot_cloud.population.parties import party_size

UPPER_QUANTILE = 0.975

LEAST_DEGREES = 3
"""Of freedom, when nearly all the animals seen belong together."""

MAX_LOG_VARIANCE = 4.0
"""Of the plain density. Beyond it, the upper limit is thousands of times the lower."""

BUFFER_TOLERANCE = 0.01
"""How much a short buffer may change the density before that is reported."""


class Interval(NamedTuple):
    """With 95% limits, symmetric on the log scale."""

    value: float
    se: float
    lower: float
    upper: float

    def times(self, factor: float) -> Self:
        return type(self)(*(each * factor for each in self))


@dataclass(frozen=True)
class SexEstimate:
    sex: Sex
    share: float
    """Of the population, which is not that of the animals seen."""
    g0: float
    sigma: float


@dataclass(frozen=True, eq=False)
class Surface:
    """The centres of home ranges a km², in each cell of the mask."""

    mask: Mask
    seen: Reals
    unseen: Reals


@dataclass(frozen=True)
class PeriodEstimate:
    name: str
    individuals: int
    density: Interval | None
    """None if nobody was seen."""
    change: Interval | None
    """The ratio to the first period that has a density. Limits on both sides of 1 show no change."""
    surface: Surface | None


@dataclass(frozen=True)
class Estimate:
    density: Interval
    """Animals a km², over all periods. The interval allows for parties."""
    plain: Interval
    """The same if every animal walked alone, as secr gives it."""
    party_size: float
    g0: float
    sigma: float
    """In metres. If the sexes differ, this and g0 are the means over the population."""
    sexes: list[SexEstimate]
    periods: list[PeriodEstimate]
    individuals: int
    """Each counts once in every period in which it was seen."""
    captures: int
    infants_left_out: int
    buffer: float
    area: float
    """In km²: the ground within the buffer of a camera, as a mean over the periods."""
    better_buffer: tuple[float, float] | None
    """If the given one is too short: one that is wide enough, and the density with that."""

    def animals(self, area: float | None = None) -> Interval:
        """The number expected in so many km², or else in the surveyed area, which holds at least those seen."""
        if area is not None:
            return self.density.times(area)
        expected = self.density.times(self.area)
        return expected._replace(lower=max(expected.lower, self.individuals / len(self.periods)))


def estimate(
    surveys: Sequence[Survey], *, buffer: float | None = None, by_sex: bool = False, infants: bool = False
) -> Estimate:
    """Each survey is a period. Without a buffer, it is chosen from sigma."""
    if buffer is not None and not 1 <= buffer < math.inf:
        raise RefusedError(f"The buffer must be a positive number of metres, not {buffer:g}.")
    left_out = {name for each in surveys for name in each.individuals if name in each.infants and not infants}
    surveys = [each if infants or not each.infants else each.without_infants() for each in surveys]
    for sex in (None, *SEXES) if by_sex else (None,):
        require_recaptures(surveys, sex)
    if idle := [each.name for each in surveys if not each.effort.any()]:
        raise RefusedError(f"No camera worked in the period {idle[0]}. Leave it out.")

    settled = settle(surveys, start_at(first_guess(surveys), by_sex=by_sex), buffer)
    fit = fit_at([settled.terms], settled.parameters)
    density, variance = float(fit.densities[0]), float(fit.log_density_covariance[0, 0])
    if not variance < MAX_LOG_VARIANCE:
        raise unsettled()
    individuals = sum(len(each.individuals) for each in surveys)
    widening = _Widening(party_size(surveys), individuals)
    shares, detections = shares_of(fit.parameters), detections_of(fit.parameters)
    g0, sigma = (shares @ np.array(detections)).tolist()
    return Estimate(
        density=widening.interval(density, variance),
        plain=replace(widening, party_size=1).interval(density, variance),
        party_size=widening.party_size,
        g0=g0,
        sigma=sigma,
        sexes=[SexEstimate(sex, float(shares[at]), *detections[at]) for at, sex in enumerate(SEXES) if by_sex],
        periods=_periods(settled.terms, fit, widening),
        individuals=individuals,
        captures=sum(len(each.captures) for each in surveys),
        infants_left_out=len(left_out),
        buffer=settled.buffer,
        area=float(np.mean([each.mask.area for each in settled.terms])),
        better_buffer=_better_buffer(surveys, settled, density),
    )


@dataclass(frozen=True)
class _Widening:
    party_size: float
    individuals: int

    def interval(self, value: float, log_variance: float) -> Interval:
        """The party size is itself measured, on few parties, so Student's t takes the normal's place."""
        variance = log_variance * self.party_size
        degrees = max(self.individuals / self.party_size - 1, LEAST_DEGREES)
        quantile = stdtrit(degrees, UPPER_QUANTILE) if self.party_size > 1 else ndtri(UPPER_QUANTILE)
        factor = math.exp(quantile * math.sqrt(variance))
        return Interval(value, value * math.sqrt(math.expm1(variance)), value / factor, value * factor)


def _periods(terms: list[Terms], pooled: Fit, widening: _Widening) -> list[PeriodEstimate]:
    """Each has its own density, and all share their detection."""
    groups = [[each] for each in terms if each.survey.captures]
    fit = pooled if len(terms) == 1 else fit_at(groups, maximise(groups, pooled.parameters))
    covariance = fit.log_density_covariance
    periods = {each: PeriodEstimate(each.survey.name, 0, None, None, None) for each in terms}
    for at, ([each], density) in enumerate(zip(groups, fit.densities.tolist(), strict=True)):
        ratio_variance = covariance[at, at] + covariance[0, 0] - 2 * covariance[0, at]
        periods[each] = PeriodEstimate(
            each.survey.name,
            len(each.survey.individuals),
            widening.interval(density, covariance[at, at]),
            widening.interval(density / float(fit.densities[0]), ratio_variance) if at else None,
            _surface(Period(each, fit.parameters), density),
        )
    return list(periods.values())


def _surface(period: Period, density: float) -> Surface:
    mask = period.terms.mask
    seen = np.sum([weights @ each.centres for weights, each in zip(period.memberships, period.chances, strict=True)], 0)
    return Surface(mask, seen / mask.cell_area, density * period.shares @ [each.missed for each in period.chances])


def _better_buffer(surveys: Sequence[Survey], short: Settled, density: float) -> tuple[float, float] | None:
    if not short.is_short:
        return None
    wide = settle(surveys, short.parameters, None)
    better = float(fit_at([wide.terms], wide.parameters).densities[0])
    return (wide.buffer, better) if abs(density / better - 1) > BUFFER_TOLERANCE else None
