"""Stations, their cameras, and what went wrong at them."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from panthoot_cloud import status
from panthoot_cloud.stations.overview import StationView, station_views
from panthoot_cloud.store.tables import Media, Refusal
from panthoot_cloud.web.context import NEWEST, Id, Limit, Reading, ThisHq
from panthoot_cloud.web.views import MediaView, Viewer

router = APIRouter(tags=["stations"])


class RefusalView(BaseModel, from_attributes=True):
    id: int
    station: str
    channel: str
    cause: str
    at: datetime


@router.get("/status")
def read_status(session: Reading) -> dict[str, int]:
    return status.counts(session)


@router.get("/stations")
def list_stations(session: Reading, hq: ThisHq) -> list[StationView]:
    return station_views(session, hq.settings.silent_hours)


@router.get("/damaged")
def list_damaged_files(session: Reading, offset: Id = 0, limit: Limit = 100) -> list[MediaView]:
    """Those that were unreadable, or read only in part."""
    query = (
        select(Media).where(Media.status.in_(["unreadable", "partial"])).order_by(Media.received_at.desc(), Media.id)
    )
    return Viewer(session).media(query.offset(offset).limit(limit))


@router.get("/refusals")
def list_refusals(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[RefusalView]:
    """The latest messages that HQ could not accept."""
    query = select(Refusal).where(Refusal.id < before).order_by(Refusal.id.desc()).limit(limit)
    return [RefusalView.model_validate(each) for each in session.scalars(query)]
