"""Every sighting's camera, time, label and names, as arrays that a page can work out figures from."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, String, bindparam, func, select, type_coerce
from sqlalchemy.orm import Session

from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.sightings.relabelling import BY_NAME
from panthoot_cloud.store.tables import Camera, Face, Match, Media, Sighting, now
from panthoot_cloud.survey.cameras.deployments import Calendar, Period, days_worked
from panthoot_core.species.taxonomy import BLANK, Lineage

Times = NDArray[np.datetime64]
Flags = NDArray[np.bool_]

INDEPENDENT = np.timedelta64(30, "m")
"""A sighting starts a detection if its place's last one of that label was at least this long before."""

QUIET_DAYS = 14
"""A camera that takes no file for this long may be dead."""

UNJUDGED = Sighting.corrected_by.is_(None) & Sighting.stage.is_distinct_from(BY_NAME) & ~Sighting.held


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
    named: Named
    untimed: int
    """Sightings that are left out for want of a true time."""


def read_records(session: Session) -> Records:
    labels = {name: lineage for name, lineage in sorted(labels_in_use(session).items()) if name != BLANK.name}
    # As text, which numpy reads far faster than SQLAlchemy does.
    timed = select(Sighting.id, Sighting.camera_id, type_coerce(Sighting.taken_at, String)).where(~Sighting.held)
    parts = [_columns(session, timed.filter_by(label=label), "i8", "i8", "M8[s]") for label in labels]
    label = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
    ids, camera, time = (
        np.concatenate([np.empty(0, kind), *(part[index] for part in parts)])
        for index, kind in enumerate(("i8", "i8", "M8[s]"))
    )

    order = np.lexsort((time, camera))
    order = order[~np.isnat(time[order])]
    untimed, periods = len(ids) - len(order), Calendar(session).periods
    period = _periods_of(camera[order], time[order], periods)
    places = np.unique([each.deployment.place for each in periods], return_inverse=True)[1]
    place = np.where(period < 0, -1 - camera[order], np.append(places, 0)[period])  # a camera is a place of its own
    again = np.lexsort((time[order], label[order], place))
    ids, camera, time, label = (each[order[again]] for each in (ids, camera, time, label))
    starts = np.ones(len(ids), bool)
    starts[1:] = (np.diff(place[again]) != 0) | (np.diff(label) != 0) | (np.diff(time) >= INDEPENDENT)

    guessed = select(Sighting.id).where(
        Sighting.media_id.in_(select(Media.id).where(Media.time_is_guess, Media.shift.is_(None)))
    )
    is_guess = np.isin(ids[starts], _columns(session, guessed, "i8")[0])
    detections = SightingArrays(camera[starts], time[starts], label[starts], is_guess, period[again][starts])
    cameras = {each.id: each.title for each in session.scalars(select(Camera))}
    named = _named(session, ids, camera, time)
    return Records(now(), labels, cameras, periods, _quiet(session, periods), detections, named, untimed)


def labels_in_use(session: Session) -> dict[str, Lineage]:
    """One step through the index for each, however many sightings there are."""
    found: dict[str, Lineage] = {}
    query, last = select(Sighting.label, Sighting.lineage).order_by(Sighting.label).limit(1), ""
    while row := session.connection().execute(query.where(Sighting.label > last)).first():
        found[last := row.label] = tuple(row.lineage)
    return found


def unjudged_labels(session: Session) -> Counter[str]:
    query = select(Sighting.label, func.count()).where(UNJUDGED, Sighting.kind == "animal")
    return Counter(dict(session.execute(query.group_by(Sighting.label)).all()))


def _named(session: Session, ids: Integers, camera: Integers, time: Times) -> Named:
    sighted = select(Face.sighting_id).where(Face.sighting_id.is_not(None))
    queries = (
        sighted.add_columns(Face.individual_id).where(Face.individual_id.is_not(None)),
        sighted.add_columns(Match.individual_id).join(Match).where(Match.individual_id.is_not(None)),
    )
    confirmed, matched = (np.stack(_columns(session, query, "i8", "i8"), axis=1) for query in queries)
    pairs, first = np.unique(np.concatenate([confirmed, matched]), axis=0, return_index=True)
    known, by_id = np.isin(pairs[:, 0], ids), ids.argsort()
    rows = by_id[np.searchsorted(ids, pairs[known, 0], sorter=by_id)]
    order = np.lexsort((time[rows], camera[rows]))
    return Named(pairs[known, 1][order], camera[rows][order], time[rows][order], (first < len(confirmed))[known][order])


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


def _columns(session: Session, query: Select[*tuple[Any, ...]], *kinds: str) -> list[NDArray[Any]]:
    parts = [[np.empty(0, kind)] for kind in kinds]
    for rows in session.connection().execute(query.execution_options(yield_per=5000)).partitions():
        for part, kind, column in zip(parts, kinds, zip(*rows, strict=True), strict=True):
            part.append(np.array(column, "M8[us]" if kind == "M8[s]" else kind).astype(kind))
    return [np.concatenate(part) for part in parts]
