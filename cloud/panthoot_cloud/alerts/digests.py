"""When to raise an alert, and what it says.

Only the time of arrival counts, since a camera's clock may say anything. A card's backlog is known by its station's
word that more of that camera's files are waiting, and gives one alert once they are through.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from panthoot_cloud.alerts.occurrences import drop_disproved
from panthoot_cloud.alerts.visits import gather_visits
from panthoot_cloud.names import counted
from panthoot_cloud.stations.overview import status_of
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import newest_first
from panthoot_cloud.store.tables import Alert, Camera, Delivery, Occurrence, Sighting, Station
from panthoot_cloud.visits.reader import VisitReader
from panthoot_core.settings import HQ_ACCOUNT

SILENT = "silent station"

QUIET = timedelta(seconds=3)
"""Long enough for the rest of a burst of photos, and for the station's word on its backlog."""

LONGEST_BURST = timedelta(minutes=1)
LONGEST_BACKLOG = timedelta(hours=1)
"""Past these, an alert goes out while more still comes."""

STALLED = timedelta(minutes=3)
"""A station that is not heard for this long is not working through its backlog."""

SIGHTINGS_NAMED = 20

_WAITING = Occurrence.told_at.is_(None)


def due_digests(session: Session, now: datetime, cooldown: timedelta) -> set[tuple[str, str]]:
    """Stations and their cameras."""
    source = Occurrence.station, Occurrence.camera, Occurrence.subject
    waiting = select(*source, func.min(Occurrence.at), func.max(Occurrence.at)).where(_WAITING).group_by(*source)
    due = set()
    for station, camera, subject, first, last in session.execute(waiting).all():
        told = session.scalar(
            select(func.max(Occurrence.told_at)).filter_by(station=station, camera=camera, subject=subject)
        )
        if _has_backlog(session.get(Station, station), camera, now):
            is_ripe = now - first >= LONGEST_BACKLOG
        else:
            is_ripe = now - last >= QUIET or now - first >= LONGEST_BURST
        if is_ripe and (told is None or now - told >= cooldown):
            due.add((station, camera))
    return due


def write_digest(
    session: Session, station: str, camera: str, now: datetime, cooldown: timedelta, destinations: Sequence[str]
) -> None:
    """One alert for all that waits at a camera, and in the same visits at other cameras. It gives no position."""
    own = _WAITING & (Occurrence.station == station) & (Occurrence.camera == camera)
    drop_disproved(session, own)
    if beside := gather_visits(session, own, cooldown):
        drop_disproved(session, Occurrence.id.in_(beside))
        own |= Occurrence.id.in_(beside)
    if wording := _word(session, station, own):
        alert = write_alert(session, station, *wording, destinations)
        session.execute(update(Occurrence).where(own).values(told_at=now, alert_id=alert.id))


def latest_alerts(session: Session, before: int, limit: int) -> Sequence[Alert]:
    return session.scalars(newest_first(Alert, before, limit)).all()


def raise_test_alert(store: Store, actor: str, destinations: Sequence[str]) -> None:
    with store.writing() as session:
        write_alert(session, HQ_ACCOUNT, "A test of panthoot's alerts", f"Sent by {actor}.", [], destinations)


def write_alert(
    session: Session, station: str, title: str, body: str, sightings: Sequence[int], destinations: Sequence[str]
) -> Alert:
    deliveries = [Delivery(destination=each, due_at=datetime(2000, 1, 1)) for each in destinations]
    session.add(
        alert := Alert(station=station, title=title, body=body, sightings=list(sightings), deliveries=deliveries)
    )
    session.flush()
    return alert


def bring_up_to_date(session: Session, alert: Alert) -> None:
    """Leave out what has turned out to be something else. If that is all of it, the alert goes no further."""
    if not drop_disproved(session, own := Occurrence.alert_id == alert.id):
        return
    if wording := _word(session, alert.station, own):
        alert.title, alert.body, alert.sightings = wording
    else:
        alert.withdrawn = True
        for delivery in alert.deliveries:
            delivery.due_at = None


def _word(session: Session, station: str, own: ColumnElement[bool]) -> tuple[str, str, list[int]] | None:
    """The title, body and first sightings of an alert for these occurrences."""
    seen = select(Occurrence.subject, Camera.name).join(Sighting, Sighting.id == Occurrence.sighting_id)
    seen = seen.join(Camera, Camera.id == Sighting.camera_id).where(own)
    figures = (
        func.count(),
        func.count(Sighting.media_id.distinct()),
        func.min(Sighting.taken_at),
        func.max(Sighting.taken_at),
    )
    rows = session.execute(
        seen.add_columns(*figures).group_by(Occurrence.subject, Camera.name).order_by(Occurrence.subject)
    ).all()
    if not rows:
        return None
    subjects = ", ".join(dict.fromkeys(row[0] for row in rows))
    cameras = ", ".join(dict.fromkeys(row[1] or "an unassigned camera" for row in rows))
    lines = [
        f"{subject}: {counted(count, 'sighting')} in {counted(files, 'file')}, {_when(first, last)}."
        for subject, _, count, files, first, last in rows
    ]
    if len(media := set(session.scalars(seen.with_only_columns(Sighting.media_id)))) > 1:
        visits = {run[0].id for run in VisitReader(session).runs_holding(media).values()}
        lines.append(f"That is {counted(len(visits), 'visit')}.")
    sightings = session.scalars(
        seen.with_only_columns(Sighting.id).distinct().order_by(Sighting.id).limit(SIGHTINGS_NAMED)
    )
    title = f"{subjects[:1].upper()}{subjects[1:200]} at {cameras} ({station})"
    return " ".join(title.split()), "\n".join(lines), list(sightings)


def _has_backlog(station: Station | None, camera: str, now: datetime) -> bool:
    return bool(station and now - station.heard_at < STALLED and status_of(station).gauges.backlog.get(camera))


def _when(first: datetime | None, last: datetime | None) -> str:
    if first is None or last is None:
        return "at an unknown time"
    times = dict.fromkeys(f"{each:%Y-%m-%d %H:%M}" for each in (first, last))
    return f"{' to '.join(times)} by the camera's clock"
