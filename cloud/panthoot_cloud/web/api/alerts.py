"""Alerts, and the species and individuals that raise them."""

from datetime import datetime

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from panthoot_cloud.alerts.digests import latest_alerts, raise_test_alert
from panthoot_cloud.alerts.watches import all_watches, end_watch, watch_individual, watch_species
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import NEWEST, Admin, Filled, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import Done
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["alerts"])


class DeliveryView(BaseModel, from_attributes=True):
    destination: str
    delivered: bool
    in_part: bool
    """Some of its recipients have the alert, and others do not."""
    attempts: int
    due_at: datetime | None
    """None once it is delivered, withdrawn or given up."""


class AlertView(BaseModel, from_attributes=True):
    id: int
    at: datetime
    station: str
    title: str
    body: str
    sightings: list[int]
    withdrawn: bool
    """Its sightings turned out to be something else before every destination had it."""
    deliveries: list[DeliveryView]


class Subject(Filled):
    label: Words | None = None
    individual: Id | None = None


class WatchView(Subject):
    id: int
    name: str


@router.get("/alerts")
def list_alerts(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[AlertView]:
    return [AlertView.model_validate(alert) for alert in latest_alerts(session, before, limit)]


@router.post("/alerts/test")
def send_test_alert(hq: ThisHq, admin: Admin) -> Done:
    raise_test_alert(hq.store, admin.name, hq.destinations)
    return Done(summary="sent a test alert")


@router.get("/watches")
def list_watches(session: Reading) -> list[WatchView]:
    """People, vehicles and silent stations are always watched."""
    return [
        WatchView(id=each.id, label=each.label, individual=each.individual_id, name=name)
        for each, name in all_watches(session)
    ]


@router.post("/watches")
def add_watch(session: Reading, hq: ThisHq, _: Reviewer, subject: Subject) -> Done:
    """A `label`, with all under it, or an `individual`. It counts from now on."""
    match subject:
        case Subject(label=str(label), individual=None):
            name = watch_species(hq.store, known_taxon(session, hq, label))
        case Subject(label=None, individual=int(individual)):
            name = watch_individual(hq.store, individual)
        case _:
            raise HTTPException(422, "Give either a label or an individual.")
    return Done(summary=f"watching for {name}")


@router.delete("/watches/{watch}")
def remove_watch(hq: ThisHq, _: Reviewer, watch: Id) -> Done:
    end_watch(hq.store, watch)
    return Done(summary="no longer watching for that")
