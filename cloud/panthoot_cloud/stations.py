"""What HQ knows of each station."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.rollouts import assignment_for, rollout_for
from panthoot_cloud.store.tables import Station, now
from panthoot_core.messages import StationStatus


class StationView(BaseModel):
    name: str
    heard_at: datetime
    """In UTC."""
    bundle: str
    backend: str
    rollout: str | None
    """How far it is with a bundle that it does not use yet."""
    problems: list[str]


def store_status(session: Session, station: str, status: StationStatus) -> None:
    session.merge(Station(name=station, heard_at=now(), status=status.model_dump(mode="json")))


def station_views(session: Session) -> list[StationView]:
    return [_view(session, station) for station in session.scalars(select(Station).order_by(Station.name)).all()]


def _view(session: Session, station: Station) -> StationView:
    status, rollout = StationStatus.model_validate(station.status), rollout_for(session, station.name)
    wanted = rollout.title if rollout else "its own bundle"
    answered = status.answered == assignment_for(session, station.name)
    refused = [f"It did not take {wanted}: {status.failure}"] if answered and status.failure else []
    return StationView(
        name=station.name,
        heard_at=station.heard_at,
        bundle=status.bundle,
        backend=status.backend,
        rollout=None if answered else f"{wanted}: {status.activity or 'waiting for the station'}",
        problems=[*status.problems, *refused],
    )
