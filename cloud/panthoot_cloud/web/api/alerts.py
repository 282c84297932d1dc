"""Alerts, and the species and individuals that raise them."""

from datetime import datetime

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy import delete, func, select

from panthoot_cloud.alerts.digests import write_alert
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store.tables import Alert, Sighting, Watch
from panthoot_cloud.web.api.species import known_taxon
from panthoot_cloud.web.context import NEWEST, Admin, Filled, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import Done, Viewer
from panthoot_core.protocol.fields import Words
from panthoot_core.settings import HQ_ACCOUNT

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
    query = select(Alert).where(Alert.id < before).order_by(Alert.id.desc()).limit(limit)
    return [AlertView.model_validate(alert) for alert in session.scalars(query)]


@router.post("/alerts/test")
def send_test_alert(hq: ThisHq, admin: Admin) -> Done:
    with hq.store.writing() as session:
        write_alert(session, HQ_ACCOUNT, "A test of panthoot's alerts", f"Sent by {admin.name}.", [], hq.destinations)
    return Done(summary="sent a test alert")


@router.get("/watches")
def list_watches(session: Reading) -> list[WatchView]:
    """People, vehicles and silent stations are always watched."""
    known = Viewer(session).known
    return [
        WatchView(
            id=each.id,
            label=each.label,
            individual=each.individual_id,
            name=each.label or known[each.individual_id or 0].name,
        )
        for each in session.scalars(select(Watch).order_by(Watch.id))
        if each.label or each.individual_id in known
    ]


@router.post("/watches")
def add_watch(hq: ThisHq, _: Reviewer, subject: Subject) -> Done:
    """A `label`, with all under it, or an `individual`. It counts from now on."""
    if (subject.label is None) == (subject.individual is None):
        raise HTTPException(422, "Give either a label or an individual.")
    with hq.store.writing() as session:
        label, lineage = known_taxon(session, hq, subject.label) if subject.label else (None, ())
        who = Viewer(session).known.get(subject.individual or 0)
        if not (name := label or (who and who.name)):
            raise NotFoundError(f"There is no individual {subject.individual}.")
        if not session.scalar(select(Watch.id).filter_by(label=label, individual_id=subject.individual)):
            latest = session.scalar(select(func.max(Sighting.id))) or 0
            session.add(Watch(label=label, lineage=list(lineage), individual_id=subject.individual, after=latest))
    return Done(summary=f"watching for {name}")


@router.delete("/watches/{watch}")
def remove_watch(hq: ThisHq, _: Reviewer, watch: Id) -> Done:
    with hq.store.writing() as session:
        if not session.scalar(delete(Watch).filter_by(id=watch).returning(Watch.id)):
            raise NotFoundError(f"There is no watch {watch}.")
    return Done(summary="no longer watching for that")
