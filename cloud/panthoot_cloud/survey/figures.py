"""Effort, detection rates, activity and who was seen with whom."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from panthoot_cloud.individuals.ages import age_class_on
from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.species.groups import labels_under
from panthoot_cloud.store.tables import AgeClass, Individual
from panthoot_cloud.survey.cameras.deployments import Span, days_worked
from panthoot_cloud.survey.cameras.positions import position_of
from panthoot_cloud.survey.records import Flags, Records, Times
from panthoot_cloud.survey.sampling import Sampling, Site, site_numbers
from panthoot_core.species.taxonomy import Taxon


class Rate(BaseModel):
    name: str
    detections: int
    in_effort: int
    """Those within working time."""
    per_100_days: float | None
    """Of those. None without any effort."""


class Place(Rate):
    days: float
    latitude: float | None = None
    longitude: float | None = None
    quiet_since: list[date] = []
    """For each deployment that ends in a long time without a file. Its camera may have died then."""


class Survey(BaseModel):
    as_of: datetime
    is_current: bool = True
    """If not, HQ is working out the figures again, with what has changed since."""
    days: float
    """The effort: days on which a place had a working camera, summed over the places."""
    detections: int
    positions_are_exact: bool
    places: list[Place]
    """Then each camera that has detections outside its working time."""
    species: list[Rate]
    hours: list[int]
    """Detections in each hour of the local day, but for those whose time is a guess."""
    guessed: int
    untimed: int
    discovered: list[date]
    """The day of each individual's first confirmed sighting."""
    first_day: date | None
    last_day: date | None
    """These two are of any effort or discovery."""


class Species(NamedTuple):
    """Its detections within working time."""

    taxon: Taxon
    by_site: list[int]
    hours: list[int]
    """Without those whose time is a guess."""


class Seen(NamedTuple):
    """An individual's visits within working time."""

    individual: Individual
    first: date
    age_class: AgeClass | None
    """On that day."""
    visits: int
    sites: int


class Tally(BaseModel):
    name: str
    count: int


class Life(BaseModel):
    """From an individual's confirmed sightings."""

    sightings: int
    unconfirmed: int
    first_seen: datetime | None
    last_seen: datetime | None
    months: list[Tally]
    cameras: list[Tally]
    companions: dict[int, int]
    """By individual, on how many days the two were in one visit."""


def survey(records: Records, label: str | None, span: Span, *, exact: bool) -> Survey:
    found = records.detections
    in_span = within(found.time, span)
    labels = list(records.labels)
    wanted = labels if label is None else labels_under(records.labels, label)
    chosen = in_span & np.isin(labels, wanted)[found.label]
    places = list(_places(records, chosen, span, exact))
    days = sum(place.days for place in places)
    counts, counted = (
        np.bincount(found.label[each], minlength=len(records.labels))
        for each in (in_span, in_span & (found.period >= 0))
    )
    species = [
        Rate(name=labels[each], detections=counts[each], **_rate(counted[each], days))
        for each in np.argsort(-counts, kind="stable")
        if counts[each]
    ]

    named = records.named
    seen = np.flatnonzero(named.is_confirmed & within(named.time, span))
    seen = seen[named.time[seen].argsort()]
    firsts = np.sort(named.time[seen[np.unique(named.individual[seen], return_index=True)[1]]])
    discovered = firsts.astype("M8[D]").tolist()
    worked = [(max(start, span[0]), min(end, span[1])) for each in records.periods for start, end in each.working]
    ends = [at.date() for start, end in worked if start < end for at in (start, end - datetime.resolution)]
    return Survey(
        as_of=records.at,
        days=round(days, 2),
        detections=int(chosen.sum()),
        positions_are_exact=exact,
        places=places,
        species=species,
        hours=_by_hour(found.time[chosen & ~found.is_guess]),
        guessed=int((chosen & found.is_guess).sum()),
        untimed=records.untimed,
        discovered=discovered,
        first_day=min(ends + discovered, default=None),
        last_day=max(ends + discovered, default=None),
    )


def species_figures(records: Records, sites: Sequence[Site], span: Span) -> list[Species]:
    """Of each label that these sites detected, the commonest first."""
    found = records.detections
    site = site_numbers(sites, found.period)
    counted = (site >= 0) & within(found.time, span)
    species = [
        Species(
            Taxon(*label),
            np.bincount(site[own], minlength=len(sites)).tolist(),
            _by_hour(found.time[own & ~found.is_guess]),
        )
        for number, label in enumerate(records.labels.items())
        if (own := counted & (found.label == number)).any()
    ]
    return sorted(species, key=lambda each: -sum(each.by_site))


def individual_figures(records: Records, sites: Sequence[Site], sampling: Sampling) -> list[Seen]:
    """Of each that these sites saw, by name."""
    named = records.named
    site = site_numbers(sites, named.period)
    rows = np.flatnonzero(sampling.trusts(named) & (site >= 0) & within(named.time, sampling.span))
    found = []
    for number, individual in records.individuals.items():
        if len(own := rows[named.individual[rows] == number]):
            first = named.time[own].min().item().date()
            counts = (len(np.unique(each[own])) for each in (named.visit, site))
            found.append(Seen(individual, first, age_class_on(individual, first), *counts))
    return found


def life_of(records: Records, individual: int) -> Life:
    named = records.named
    sure = named.is_confirmed
    camera, time, who = named.camera[sure], named.time[sure], named.individual[sure]
    own = who == individual
    months = time[own].astype("M8[M]")
    every_month = np.arange(months.min(), months.max() + np.timedelta64(1, "M")) if len(months) else months
    cameras = np.bincount(camera[own])
    return Life(
        sightings=int(own.sum()),
        unconfirmed=int(((named.individual == individual) & ~named.is_confirmed).sum()),
        first_seen=time[own].min().item() if own.any() else None,
        last_seen=time[own].max().item() if own.any() else None,
        months=[Tally(name=str(month), count=int((months == month).sum())) for month in every_month],
        cameras=[
            Tally(name=records.cameras[each], count=cameras[each])
            for each in np.argsort(-cameras).tolist()
            if cameras[each]
        ],
        companions=_companions(named.visit[sure], time, who, own),
    )


def _companions(visit: Integers, time: Times, who: Integers, own: Flags) -> dict[int, int]:
    near = ~own & np.isin(visit, visit[own])
    days = np.unique(np.stack([who[near], time[near].astype("M8[D]").view(np.int64)], axis=1), axis=0)
    others, counts = np.unique(days[:, 0], return_counts=True)
    return {int(others[each]): int(counts[each]) for each in np.argsort(-counts, kind="stable")}


def _places(records: Records, chosen: Flags, span: Span, exact: bool) -> Iterator[Place]:
    found = records.detections
    counts = np.bincount(found.period[chosen] + 1, minlength=len(records.periods) + 1)[1:]
    by_place = defaultdict(list)
    for number, period in enumerate(records.periods):
        by_place[period.deployment.place].append(number)
    for name, numbers in sorted(by_place.items()):
        periods = [records.periods[number] for number in numbers]
        days = days_worked((each for period in periods for each in period.working), span)
        count = int(counts[numbers].sum())
        positions = (position_of(period.deployment, exact=exact) for period in periods)
        shown = next((position._asdict() for position in positions if position), {})
        quiet = [
            since.date()
            for number, period in zip(numbers, periods, strict=True)
            if (since := records.quiet.get(number)) and since < span[1] and period.end > span[0]
        ]
        yield Place(name=name, detections=count, days=round(days, 2), quiet_since=quiet, **_rate(count, days), **shown)
    outside = np.bincount(found.camera[chosen & (found.period < 0)])
    for camera in np.flatnonzero(outside).tolist():
        yield Place(name=records.cameras[camera], detections=outside[camera], days=0, **_rate(0, 0))


def _by_hour(times: Times) -> list[int]:
    return list(map(int, np.bincount(times.view(np.int64) // 3600 % 24, minlength=24)))


def within(times: Times, span: Span) -> Flags:
    return (times >= np.datetime64(span[0], "s")) & (times < np.datetime64(span[1], "s"))


def _rate(detections: int, days: float) -> dict[str, Any]:
    return {"in_effort": detections, "per_100_days": round(100 * float(detections) / days, 2) if days else None}
