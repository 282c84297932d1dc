"""HQ's end of the link: store each message, and only then answer it."""

import logging
import re
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from panthoot_cloud.individuals.reembedding import lacking_pictures
from panthoot_cloud.ingest import store_picture, store_report
from panthoot_cloud.rollouts import Rollouts, assignment_for
from panthoot_cloud.stations import store_status
from panthoot_cloud.store import Store
from panthoot_core.link import ANY_STATION, Broker, Link, topic
from panthoot_core.messages import (
    Assignment,
    BadMessageError,
    Fetch,
    Message,
    PictureMessage,
    PictureRequest,
    Ping,
    Pong,
    Receipt,
    Report,
    StationStatus,
    message_id,
)
from panthoot_core.settings import STATION_NAME

log = logging.getLogger(__name__)

REQUEST_SECONDS = 60.0
"""The time between requests for face pictures that HQ needs and lacks."""

POLL_SECONDS = 1.0
"""Another process publishes bundles, so the database is polled for new assignments."""

_KINDS: dict[str, type[Message]] = {kind.channel: kind for kind in (Report, PictureMessage, StationStatus, Fetch, Ping)}


class Consumer:
    def __init__(self, store: Store, broker: Broker, rollouts: Rollouts, face_space: Callable[[], str]) -> None:
        self._store = store
        self._rollouts = rollouts
        self._face_space = face_space
        self._told: dict[str, Assignment] = {}
        self.connected = threading.Event()
        subscriptions = [topic(ANY_STATION, channel) for channel in _KINDS]
        self._link = Link(broker, "panthoot-hq", subscriptions, self._received, on_ready=self._ready)

    def run(self, stop: threading.Event) -> None:
        next_request = 0.0
        with self._link:
            while not stop.wait(min(POLL_SECONDS, REQUEST_SECONDS)):
                try:
                    if self._link.ready:
                        self._announce_assignments()
                        if time.monotonic() >= next_request:
                            self._request_pictures()
                            next_request = time.monotonic() + REQUEST_SECONDS
                except OperationalError as error:
                    log.error("Cannot use HQ's database (%s); will try again", error.orig)

    def _ready(self) -> None:
        self._told = {}
        self.connected.set()

    def _received(self, station: str, channel: str, payload: bytes) -> None:
        if not re.fullmatch(STATION_NAME, station):
            log.warning("Ignored a message from %r, which is not a station's name", station[:80])
            return
        try:
            answer = self._answer(station, _KINDS[channel].decode(payload), message_id(payload))
        except BadMessageError as error:
            answer = Receipt(message=message_id(payload), refusal=str(error)[:1000])
            log.warning("Refused a message from %s: %s", station, answer.refusal)
        if answer:
            self._send(station, answer)

    def _answer(self, station: str, message: Message, received: bytes) -> Message | None:
        if isinstance(message, Fetch):
            return self._rollouts.chunk(station, message)
        if isinstance(message, Ping):
            return Pong(clock=round(time.time()))
        with self._store.writing() as session:
            if isinstance(message, StationStatus):
                store_status(session, station, message)
                return assignment_for(session, station)
            if isinstance(message, Report):
                store_report(session, station, message)
            elif isinstance(message, PictureMessage):
                store_picture(session, station, message)
        return Receipt(message=received)

    def _send(self, station: str, message: Message) -> None:
        if isinstance(message, Assignment):
            self._told[station] = message
        self._link.publish(station, message.channel, message.encode())

    def _announce_assignments(self) -> None:
        for station, assignment in self._rollouts.assignments().items():
            if self._told.get(station) != assignment:
                self._send(station, assignment)

    def _request_pictures(self) -> None:
        with self._store.reading() as session:
            lacking = lacking_pictures(session, self._face_space())
        for station, media in lacking.items():
            self._send(station, PictureRequest(media=tuple(media)))
