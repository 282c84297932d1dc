"""What HQ knows of each station and its cameras."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud.names import counted
from panthoot_cloud.stations.identities import revoked
from panthoot_cloud.stations.rollouts import assignment_for, rollout_for
from panthoot_cloud.store.batches import newest_first
from panthoot_cloud.store.tables import Camera, Deployment, Media, Refusal, Station, now
from panthoot_cloud.survey.cameras.lookup import last_alive
from panthoot_core.protocol.messages import Gauges, StationStatus

SILENT_CAMERA = timedelta(days=14)
"""A camera that is out, and has taken no file for this long, may be dead or due a visit."""

FEW_DAYS = 14
"""Of disk left: about the time that it takes to get there."""


class CameraView(BaseModel):
    id: int
    name: str | None
    """None holds the files that no folder assigned."""
    heard_at: datetime | None
    """When its latest file arrived, in UTC."""
    alive_at: datetime | None
    """When its latest readable file was taken."""
    silent: bool
    bad_clock: int
    """Files whose time cannot be true."""


class StationView(BaseModel):
    name: str
    heard_at: datetime
    """In UTC."""
    silent: bool
    revoked: bool
    bundle: str
    backend: str
    rollout: str | None
    """How far it is with a bundle that it does not use yet."""
    backlog: int
    """Files that wait for analysis."""
    outbox: int
    ignored: int
    free_bytes: int | None
    days_left: int | None
    unreadable: int
    refused: int
    problems: list[str]
    cameras: list[CameraView]


def status_of(station: Station) -> StationStatus:
    return StationStatus.model_validate(station.status or {"bundle": "unknown", "backend": "unknown"})


def station_views(session: Session, silent_hours: float) -> list[StationView]:
    cameras, gone = _cameras(session), revoked(session)
    query = select(Media.station, func.count()).filter_by(status="unreadable").group_by(Media.station)
    unreadable = dict(session.execute(query).all())
    views = []
    for station in session.scalars(select(Station).order_by(Station.name)).all():
        status, rollout = status_of(station), rollout_for(session, station.name)
        wanted = rollout.title if rollout else "its own bundle"
        answered = status.answered == assignment_for(session, station.name)
        refused = [f"It did not take {wanted}: {status.failure}"] if answered and status.failure else []
        strayed = rollout and answered and not status.failure and status.bundle != rollout.title
        instead = [f"It uses {status.bundle} in place of the published {wanted}. Publish that again, or withdraw it."]
        views.append(
            StationView(
                name=station.name,
                heard_at=station.heard_at,
                silent=now() - station.heard_at > timedelta(hours=silent_hours),
                revoked=station.name in gone,
                bundle=status.bundle,
                backend=status.backend,
                rollout=None if answered else f"{wanted}: {status.activity or 'waiting for the station'}",
                **status.gauges.model_dump() | {"backlog": sum(status.gauges.backlog.values())},
                unreadable=unreadable.get(station.name, 0),
                refused=station.refused,
                problems=[
                    *status.problems,
                    *refused,
                    *(instead if strayed else []),
                    *_name_warning(station),
                    *_disk_warning(status.gauges),
                ],
                cameras=cameras[station.name],
            )
        )
    return views


def troubled_stations(session: Session, silent_hours: float) -> list[str]:
    stations = station_views(session, silent_hours)
    return [each.name for each in stations if not each.revoked and (each.silent or each.problems)]


def latest_refusals(session: Session, before: int, limit: int) -> Sequence[Refusal]:
    return session.scalars(newest_first(Refusal, before, limit)).all()


def _name_warning(station: Station) -> list[str]:
    if station.address in (None, station.name):
        return []
    return [
        f"It calls itself {station.address}, as another computer does. Give it a name of its own, or, if it has "
        f"replaced that one, run `panthoot hq merge-station {station.name} {station.address}`."
    ]


def _disk_warning(gauges: Gauges) -> list[str]:
    if gauges.days_left is None or gauges.days_left >= FEW_DAYS:
        return []
    return [f"Its disk will be full in about {counted(gauges.days_left, 'day')}."]


def _cameras(session: Session) -> dict[str, list[CameraView]]:
    """Those with a file or a deployment."""
    is_out: dict[int, bool] = defaultdict(bool)
    for camera, start, end in session.execute(
        select(Deployment.camera_id, Deployment.start, Deployment.end).where(~Deployment.retired)
    ):
        is_out[camera] |= start < now() - SILENT_CAMERA and (end is None or end > now())
    own = select(func.count()).where(
        Media.camera_id == Camera.id, Media.taken_at.is_(None), Media.captured_at.is_not(None)
    )
    has_files = select(Media.id).where(Media.camera_id == Camera.id).exists()
    cameras, alive = defaultdict(list), last_alive(session)
    for each, bad_clock, used in session.execute(
        select(Camera, own.scalar_subquery(), has_files).order_by(Camera.name)
    ):
        if used or each.id in is_out:
            quiet = each.id not in alive or now() - alive[each.id] > SILENT_CAMERA
            silent = quiet and is_out.get(each.id, bool(each.name))
            cameras[each.station].append(
                CameraView(
                    id=each.id,
                    name=each.name or None,
                    heard_at=each.heard_at,
                    alive_at=alive.get(each.id),
                    silent=silent,
                    bad_clock=bad_clock,
                )
            )
    return cameras
