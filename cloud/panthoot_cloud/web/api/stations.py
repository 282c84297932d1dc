"""Stations, their cameras, and what went wrong at them."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel

from panthoot_cloud import status
from panthoot_cloud.sightings.reading import damaged_files
from panthoot_cloud.stations.overview import StationView, latest_refusals, station_views
from panthoot_cloud.web.context import NEWEST, Id, Limit, Reading, ThisHq
from panthoot_cloud.web.views import MediaView, media_view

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
    return [media_view(each) for each in damaged_files(session, offset, limit)]


@router.get("/refusals")
def list_refusals(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[RefusalView]:
    """The latest messages that HQ could not accept."""
    return [RefusalView.model_validate(each) for each in latest_refusals(session, before, limit)]
