"""Which part of a survey is analysed, and how its time is cut into sessions and occasions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.population.captures import Reals
from panthoot_cloud.population.secr_files import MAX_OCCASIONS, MAX_SESSIONS
from panthoot_cloud.survey.cameras.deployments import Period, Span, days_worked, span_of
from panthoot_cloud.survey.cameras.positions import Position, position_of, relative_metres, utm_metres
from panthoot_cloud.survey.records import Flags, Named, Times
from panthoot_core.protocol.fields import Words

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2199, 12, 31))]

Identities = Literal["confirmed", "automatic"]
Sessions = Literal["one", "year", "quarter", "month"]

WHOLE = "survey"
"""The name of a session that is the only one. Others are named by their first day."""

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DAY = np.timedelta64(1, "D")


class Sampling(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    start: Day | None = None
    end: Day | None = None
    """Both days are included."""
    station: Words | None = None
    identities: Identities = "confirmed"
    """`automatic` adds the names that no person has confirmed."""
    species: Words = "chimpanzee"
    occasion_days: int = Field(1, ge=1, le=366)
    sessions: Sessions = "one"
    """A session for each year, quarter or month of the calendar."""
    split: Day | None = None
    """A new session also starts on this day."""

    @property
    def span(self) -> Span:
        return span_of(self.start, self.end)

    def trusts(self, named: Named) -> Flags:
        return named.is_confirmed | (self.identities == "automatic")


@dataclass(frozen=True)
class Site:
    """A place, which is watched while any of its cameras works."""

    name: str
    position: Position | None
    periods: list[int]
    """Their places in the list that it was made from."""
    working: list[Span]
    """In order, and with a gap between each two."""

    @property
    def days(self) -> float:
        return days_worked(self.working)

    def days_between(self, borders: Times) -> Reals:
        turns = np.array(self.working, "M8[s]").ravel()
        lengths = np.diff(turns) / _DAY * (np.arange(1, len(turns)) % 2)
        so_far = np.interp(borders.view(np.int64), turns.view(np.int64), np.cumsum([0, *lengths]))
        return np.round(np.diff(np.asarray(so_far, np.float64)), 6)


class Occasions(NamedTuple):
    """Those of one session."""

    name: str
    borders: Times
    usage: Reals
    """The days that each site worked in each."""

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last."""
        return self.borders[0].item().date(), (self.borders[-1] - np.timedelta64(1, "s")).item().date()

    def holding(self, sites: Integers, times: Times) -> Integers:
        """The occasion of each. It is -1 outside the session, without a site, and where no camera worked."""
        occasion = np.searchsorted(self.borders, times, side="right") - 1
        inside = (sites >= 0) & (occasion >= 0) & (occasion < self.usage.shape[1])
        inside[inside] = self.usage[sites[inside], occasion[inside]] > 0
        return np.where(inside, occasion, -1)


def sites_of(periods: Sequence[Period], sampling: Sampling) -> list[Site]:
    """Those that worked in its days, by name. A deployment without a position takes that of its place."""
    first, last = sampling.span
    by_place = defaultdict(list)
    for number, period in enumerate(periods):
        if sampling.station in (None, period.deployment.camera.station):
            by_place[period.deployment.place].append(number)
    sites = []
    for name, numbers in sorted(by_place.items()):
        spans = ((max(start, first), min(end, last)) for each in numbers for start, end in periods[each].working)
        if working := _joined(spans):
            position = next(filter(None, (position_of(periods[each].deployment) for each in numbers)), None)
            sites.append(Site(name, position, numbers, working))
    return sites


def require_effort(sites: Sequence[Site]) -> None:
    if not sites:
        raise RefusedError("No camera worked in this period. Add them under Deployments, or choose other dates.")


def first_and_last_day(sites: Sequence[Site]) -> tuple[date, date]:
    """On which any of them worked."""
    require_effort(sites)
    end = max(site.working[-1][1] for site in sites)
    return min(site.working[0][0] for site in sites).date(), (end - datetime.resolution).date()


def site_numbers(sites: Sequence[Site], periods: Integers) -> Integers:
    """The site of each of these periods, or -1."""
    numbers = {period: number for number, site in enumerate(sites) for period in site.periods}
    by_period = [numbers.get(period, -1) for period in range(periods.max(initial=-1) + 1)]
    return np.array([*by_period, -1])[periods]


def metres_of(sites: Sequence[Site], *, exact: bool) -> tuple[str, Reals]:
    """East and north for those that have a position, and what they are measured from."""
    positions = [site.position for site in sites if site.position]
    origin, points = utm_metres(positions) if exact else ("an undisclosed origin", relative_metres(positions))
    return origin, np.round(points, 1)


def occasions_of(sites: Sequence[Site], sampling: Sampling) -> list[Occasions]:
    """For each session in which a camera worked."""
    first_day, _ = first_and_last_day(sites)
    start = datetime.combine(sampling.start or first_day, time.min)
    end = sampling.span[1] if sampling.end else max(site.working[-1][1] for site in sites)
    first, last, length = np.datetime64(start, "s"), np.datetime64(end, "s"), sampling.occasion_days * _DAY
    if (count := int(np.ceil((last - first) / length))) > MAX_OCCASIONS:
        raise RefusedError(f"That would be {count} occasions. Choose fewer days, or longer occasions.")
    cuts = {cut for cut in _session_starts(sampling, first, last) if first < cut < last}
    if len(cuts) >= MAX_SESSIONS:
        raise RefusedError(f"That would be {len(cuts) + 1} sessions. Choose fewer days, or longer sessions.")
    sessions = []
    for since, until in pairwise([first, *sorted(cuts), last]):
        borders = np.append(np.arange(since, until, length), until)
        usage = np.array([site.days_between(borders) for site in sites])
        if usage.any():
            sessions.append(Occasions(str(since.astype("M8[D]")) if cuts else WHOLE, borders, usage))
    return sessions


def _session_starts(sampling: Sampling, first: np.datetime64, last: np.datetime64) -> Iterable[np.datetime64]:
    if sampling.split:
        yield np.datetime64(sampling.split, "s")
    if months := _MONTHS.get(sampling.sessions):
        year, month = first.astype("M8[Y]").astype("M8[M]"), np.timedelta64(1, "M")
        yield from np.arange(year, last.astype("M8[M]") + month, months * month).astype("M8[s]")


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
