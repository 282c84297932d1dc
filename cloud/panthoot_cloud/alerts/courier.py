"""Delivering each alert to each destination, again and again until it is taken."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial

from pydantic import SecretStr
from sqlalchemy import select, update

from panthoot_cloud.pacing import keep_doing
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Alert, Delivery, now
from panthoot_core.errors import PanthootError
from panthoot_core.link import Link
from panthoot_core.messages import ALERT_CHANNEL
from panthoot_core.running import run_together

log = logging.getLogger(__name__)

Destination = Callable[[Alert], bool]
"""Says whether the alert was taken."""

MQTT = "MQTT"
POLL_SECONDS = 0.5

FIRST_RETRY = timedelta(seconds=5)
LONGEST_RETRY = timedelta(minutes=30)
GIVE_UP = timedelta(days=7)


def destinations(urls: Sequence[SecretStr], link: Link) -> dict[str, Destination]:
    """By a name that gives no secret away."""
    return {MQTT: partial(_publish, link), **dict(_service(number, url) for number, url in enumerate(urls, 1))}


class Courier:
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
        due = select(Alert, Delivery.attempts).join(Delivery).where(Delivery.destination == name, Delivery.due_at <= at)
        with self._store.reading() as session:
            alerts = session.execute(due.order_by(Alert.id).limit(20)).all()
        for alert, attempts in alerts:
            taken = self._destinations[name](alert)
            wait = min(FIRST_RETRY * 2 ** min(attempts, 20), LONGEST_RETRY)
            again = None if taken or at - alert.at > GIVE_UP else at + wait
            with self._store.writing() as session:
                done = update(Delivery).filter_by(alert_id=alert.id, destination=name)
                session.execute(done.values(attempts=attempts + 1, delivered=taken, due_at=again))
            if not taken:
                log.warning("%s did not take alert %d; %s", name, alert.id, "will try again" if again else "giving up")
                return


def _publish(link: Link, alert: Alert) -> bool:
    fields = {name: getattr(alert, name) for name in ("id", "station", "title", "body", "sightings")}
    payload = json.dumps(fields | {"at": f"{alert.at:%Y-%m-%dT%H:%M:%SZ}"}).encode()
    return link.publish_and_wait(alert.station, ALERT_CHANNEL, payload)


def _service(number: int, url: SecretStr) -> tuple[str, Destination]:
    import apprise  # its hundreds of plug-ins are slow to load

    sender = apprise.Apprise()
    if not sender.add(url.get_secret_value()):
        raise PanthootError(
            f"alert_urls: Apprise does not understand URL {number}. Its manual has the form for each service."
        )

    def send(alert: Alert) -> bool:
        kind, text = apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT
        return bool(sender.notify(alert.body, alert.title, kind, body_format=text))

    return f"{sender[0].service_name} {hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:4]}", send
