"""Delivering each alert to each destination, again and again until it is taken."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

from pydantic import SecretStr
from sqlalchemy import select, update

from panthoot_cloud.alerts.digests import bring_up_to_date
from panthoot_cloud.alerts.services import services
from panthoot_cloud.background import keep_doing
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Alert, Delivery, now
from panthoot_core.protocol.messages import ALERT_CHANNEL
from panthoot_core.protocol.mqtt import Link
from panthoot_core.runtime.threads import run_together

log = logging.getLogger(__name__)

Destination = Callable[[Alert, set[str]], bool]
"""Sends to its recipients that are not in the set, adds those that took the alert, and says whether all have it."""

MQTT = "MQTT"
POLL_SECONDS = 0.5

FIRST_RETRY = timedelta(seconds=5)
LONGEST_RETRY = timedelta(minutes=30)
GIVE_UP = timedelta(days=7)


def destinations(urls: Sequence[SecretStr], link: Link) -> dict[str, Destination]:
    """By a name that gives no secret away."""
    return {MQTT: partial(_publish, link), **{service.name: service for service in services(urls)}}


class AlertSender:
    def __init__(self, store: Store, destinations: dict[str, Destination]) -> None:
        self._store = store
        self._destinations = destinations

    def run(self, stop: threading.Event) -> None:
        """A thread for each destination, so that a slow one holds up no other."""
        rounds = [partial(self.deliver, name) for name in self._destinations]
        run_together(stop, *(partial(keep_doing, each, POLL_SECONDS) for each in rounds))

    def deliver(self, name: str, at: datetime | None = None) -> None:
        """In order, up to the first failure."""
        at = at or now()
        due = select(Delivery.alert_id).where(Delivery.destination == name, Delivery.due_at <= at)
        with self._store.reading() as session:
            alerts = session.scalars(due.order_by(Delivery.alert_id).limit(20)).all()
        for alert in alerts:
            if (attempt := self._begin(alert, name, at)) and not self._send(*attempt):
                return

    def _begin(self, number: int, name: str, at: datetime) -> tuple[Alert, Delivery] | None:
        """The attempt is stored before it is made, or a database that cannot be written would make it endless."""
        with self._store.writing() as session:
            if (delivery := session.get(Delivery, (number, name))) is None:  # a backup was restored
                return None
            bring_up_to_date(session, alert := session.get_one(Alert, number))
            if delivery.due_at is None:
                return None
            wait = min(FIRST_RETRY * 2 ** min(delivery.attempts, 20), LONGEST_RETRY)
            delivery.attempts, delivery.due_at = delivery.attempts + 1, None if at - alert.at > GIVE_UP else at + wait
            return alert, delivery

    def _send(self, alert: Alert, delivery: Delivery) -> bool:
        name, reached = delivery.destination, set(delivery.reached)
        taken = self._destinations[name](alert, reached)
        with self._store.writing() as session:
            done = update(Delivery).filter_by(alert_id=alert.id, destination=name).values(reached=sorted(reached))
            session.execute(done.values(delivered=True, due_at=None) if taken else done)
        if not taken:
            log.warning(
                "%s did not take alert %d; %s", name, alert.id, "will try again" if delivery.due_at else "giving up"
            )
        return taken


def _publish(link: Link, alert: Alert, _: set[str]) -> bool:
    fields = {name: getattr(alert, name) for name in ("id", "station", "title", "body", "sightings")}
    payload = json.dumps(fields | {"at": f"{alert.at:%Y-%m-%dT%H:%M:%SZ}"}).encode()
    return link.publish_and_wait(alert.station, ALERT_CHANNEL, payload)
