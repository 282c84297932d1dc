"""Every sighting's camera, time, label and names, as arrays that a page can work out figures from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, String, bindparam, func, select, type_coerce
from sqlalchemy.orm import Session

from panthoot_cloud.individuals.appearances import CONFIRMED, MATCHED
from panthoot_cloud.individuals.profiles import all_individuals
from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.sightings.labels import UNJUDGED, labels_in_use
from panthoot_cloud.store.batches import read_columns
from panthoot_cloud.store.tables import Camera, Individual, Media, Sighting, now
from panthoot_cloud.survey.cameras.deployments import Calendar, Period, days_worked
from panthoot_cloud.visits.arrays import every_visit, moments
from panthoot_cloud.visits.reader import VisitReader
from panthoot_cloud.visits.voting import observations
from panthoot_core.species.taxonomy import BLANK, Lineage

Times = NDArray[np.datetime64]
Flags = NDArray[np.bool_]

INDEPENDENT = np.timedelta64(30, "m")
"""An observation is a detection if its place's last visit with that species ended at least this long before."""

QUIET_DAYS = 14
"""A camera that takes no file for this long may be dead."""

_VOTES_AT_ONCE = 5000


@dataclass(frozen=True)
class SightingArrays:
    camera: Integers
    time: Times
    label: Integers
    is_guess: Flags
    period: Integers
    """The one in whose working time it falls, or -1."""


@dataclass(frozen=True)
class Named:
    """Sightings with a name, by camera and then time."""

    individual: Integers
    camera: Integers
    time: Times
    is_confirmed: Flags
    visit: Integers
    period: Integers


@dataclass(frozen=True)
class Observed:
    """Each label's first sighting in each visit."""

    visit: Integers
    label: Integers
    time: Times
    period: Integers


@dataclass(frozen=True)
class Records:
    at: datetime
    labels: dict[str, Lineage]
    """In the order of their numbers."""
    cameras: dict[int, str]
    periods: list[Period]
    quiet: dict[int, datetime]
    """By the number of a period that ends in a long time without a readable file, when that began."""
    detections: SightingArrays
    observed: Observed
    named: Named
    individuals: dict[int, Individual]
    untimed: int
    """Sightings that are left out for want of a true time."""


def read_records(
    session: Session, chosen: Sequence[ColumnElement[bool]] = (), periods: list[Period] | None = None
) -> Records:
    """Of all sightings and deployments, or of the chosen sightings and these periods."""
    labels = {name: lineage for name, lineage in sorted(labels_in_use(session).items()) if name != BLANK.name}
    # As text, which numpy reads far faster than SQLAlchemy does.
    timed = select(Sighting.id, Sighting.camera_id, type_coerce(Sighting.taken_at, String))
    timed = timed.where(~Sighting.held, *chosen)
    parts = [read_columns(session, timed.where(Sighting.label == label), "i8", "i8", "M8[s]") for label in labels]
    label = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
    ids, camera, time = (
        np.concatenate([np.empty(0, kind), *(part[index] for part in parts)])
        for index, kind in enumerate(("i8", "i8", "M8[s]"))
    )

    order = np.lexsort((time, camera))
    order = order[~np.isnat(time[order])]
    untimed, reader = len(ids) - len(order), VisitReader(session)
    periods = Calendar(session).periods if periods is None else periods
    visits = every_visit(reader)
    order = order[np.isin(moments(camera[order], time[order]), visits.files)]  # or it has just been moved
    ids, camera, time, label = ids[order], camera[order], time[order], label[order]
    visit = visits.of_file[np.searchsorted(visits.files, moments(camera, time))]
    label = _voted(reader, ids, visit, label, list(labels))

    again = np.lexsort((time, visit, label, visits.place[visit]))
    own = visit[again]
    starts, is_new = np.ones((2, len(ids)), bool)
    is_new[1:] = (np.diff(own) != 0) | (np.diff(label[again]) != 0)
    is_independent = (np.diff(own) != 0) & (visits.start[own[1:]] - visits.end[own[:-1]] >= INDEPENDENT)
    starts[1:] = (np.diff(visits.place[own]) != 0) | (np.diff(label[again]) != 0) | is_independent
    first = again[starts]

    guessed = select(Sighting.id).where(
        Sighting.media_id.in_(select(Media.id).where(Media.time_is_guess, Media.shift.is_(None)))
    )
    is_guess = np.isin(ids[first], read_columns(session, guessed, "i8")[0])
    period = _periods_of(camera, time, periods)
    return Records(
        at=now(),
        labels=labels,
        cameras={each.id: each.title for each in session.scalars(select(Camera))},
        periods=periods,
        quiet=_quiet(session, periods),
        detections=SightingArrays(camera[first], visits.start[visit[first]], label[first], is_guess, period[first]),
        observed=Observed(own[is_new], label[again[is_new]], time[again[is_new]], period[again[is_new]]),
        named=_named(session, ids, camera, time, visit, period),
        individuals={each.id: each for each in all_individuals(session)},
        untimed=untimed,
    )


def unjudged_labels(session: Session) -> Counter[str]:
    query = select(Sighting.label, func.count()).where(UNJUDGED, Sighting.kind == "animal")
    return Counter(dict(session.execute(query.group_by(Sighting.label)).all()))


def _voted(reader: VisitReader, ids: Integers, visit: Integers, label: Integers, names: list[str]) -> Integers:
    """Only visits with several labels need their sightings read."""
    own, kinds = np.unique(np.unique(visit * len(names) + label) // max(len(names), 1), return_counts=True)
    rows = np.flatnonzero(np.isin(visit, own[kinds > 1]))
    rows = rows[visit[rows].argsort()]
    numbers, voted = {name: number for number, name in enumerate(names)}, label.copy()
    cuts = np.searchsorted(visit[rows], visit[rows[_VOTES_AT_ONCE::_VOTES_AT_ONCE]])
    for part in np.split(rows, cuts):
        row_of, votes = dict(zip(ids[part].tolist(), part.tolist(), strict=True)), defaultdict(list)
        for vote in reader.votes(Sighting.id, row_of):
            votes[visit[row_of[vote.id]]].append(vote)
        for observation in chain.from_iterable(map(observations, votes.values())):
            if observation.taxon.name in numbers:
                voted[[row_of[vote.id] for vote in observation.votes]] = numbers[observation.taxon.name]
    return voted


def _named(session: Session, ids: Integers, camera: Integers, time: Times, visit: Integers, period: Integers) -> Named:
    confirmed, matched = (np.stack(read_columns(session, query, "i8", "i8"), axis=1) for query in (CONFIRMED, MATCHED))
    pairs, first = np.unique(np.concatenate([confirmed, matched]), axis=0, return_index=True)
    known, by_id = np.isin(pairs[:, 0], ids), ids.argsort()
    rows = by_id[np.searchsorted(ids, pairs[known, 0], sorter=by_id)]
    order = np.lexsort((time[rows], camera[rows]))
    rows, is_confirmed = rows[order], (first < len(confirmed))[known][order]
    return Named(pairs[known, 1][order], camera[rows], time[rows], is_confirmed, visit[rows], period[rows])


def _quiet(session: Session, periods: list[Period]) -> dict[int, datetime]:
    latest = select(Media.taken_at).where(Media.status != "unreadable").order_by(Media.taken_at.desc()).limit(1)
    latest = latest.where(Media.camera_id == bindparam("camera"), Media.taken_at < bindparam("end"))
    quiet = {}
    for number, period in enumerate(periods):
        last = session.connection().scalar(latest, {"camera": period.deployment.camera_id, "end": period.end})
        since = max(last or datetime.min, period.deployment.start)
        if days_worked(period.working, (since, period.end)) >= QUIET_DAYS:
            quiet[number] = since
    return quiet


def _periods_of(camera: Integers, time: Times, periods: list[Period]) -> Integers:
    """The cameras are in order."""
    found = np.full(len(camera), -1)
    for number, period in enumerate(periods):
        own = slice(*np.searchsorted(camera, [period.deployment.camera_id, period.deployment.camera_id + 1]))
        for start, end in period.working:
            found[own][(time[own] >= np.datetime64(start, "s")) & (time[own] < np.datetime64(end, "s"))] = number
    return found
