"""HQ's end of the link: store each message, and only then answer it."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import select

from panthoot_cloud.background import keep_doing
from panthoot_cloud.individuals.reembedding import lacking_pictures
from panthoot_cloud.ingest.epochs import holdings, keep_history
from panthoot_cloud.ingest.reception import BATCH, STORED, Envelope, receive
from panthoot_cloud.privacy.originals import open_requests
from panthoot_cloud.stations.identities import Origin, known_station, objection, revoked
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Station
from panthoot_core.protocol.identity import goes_by
from panthoot_core.protocol.messages import (
    FROM_STATIONS,
    Assignment,
    BadMessageError,
    Fetch,
    Holdings,
    Message,
    PictureRequest,
    Pong,
)
from panthoot_core.protocol.mqtt import ANY_STATION, Broker, Link, topic
from panthoot_core.runtime.threads import run_together

log = logging.getLogger(__name__)

REQUEST_SECONDS = 60.0
"""The time between requests for pictures that HQ needs and lacks."""

POLL_SECONDS = 1.0
"""Other processes publish bundles and restore backups, so the database is polled for what stations must hear."""

HANG_SECONDS = 1800.0
"""Longer than a restore holds the database."""

MAX_WAITING_BYTES = 64_000_000
MAX_WAITING_MESSAGES = 20_000
"""Past either, messages are dropped. Their stations send them again."""


class Consumer:
    def __init__(self, store: Store, broker: Broker, rollouts: Rollouts, face_space: Callable[[], str]) -> None:
        self.connected = threading.Event()
        self._store = store
        self._rollouts = rollouts
        self._face_space = face_space
        self._told: dict[tuple[object, ...], Message] = {}
        self._next_request, self._last_round = 0.0, time.monotonic()
        self._waiting: queue.Queue[Envelope] = queue.Queue(MAX_WAITING_MESSAGES)
        self._bytes_in = self._bytes_out = 0
        subscriptions = [topic(ANY_STATION, kind.channel) for kind in FROM_STATIONS]
        self.link = Link(broker, "panthoot-hq", subscriptions, self._received, on_ready=self._ready)

    def run(self, stop: threading.Event) -> None:
        with self.link:
            announcing = partial(keep_doing, self._announce, min(POLL_SECONDS, REQUEST_SECONDS))
            run_together(stop, partial(keep_doing, self._take_some, 0), announcing)

    def has_hung(self) -> bool:
        return time.monotonic() - self._last_round > HANG_SECONDS

    def _ready(self) -> None:
        self._told = {}
        self.connected.set()

    def _received(self, station: str, channel: str, payload: bytes) -> None:
        if self._bytes_in - self._bytes_out < MAX_WAITING_BYTES:
            with suppress(queue.Full):
                self._waiting.put_nowait(Envelope(station, channel, payload))
                self._bytes_in += len(payload)

    def _take_some(self) -> None:
        """All that came during the last commit shares the next one."""
        self._last_round = time.monotonic()
        envelopes: list[Envelope] = []
        with suppress(queue.Empty):
            while len(envelopes) < BATCH:
                envelopes.append(self._waiting.get(timeout=0 if envelopes else 0.2))
                self._bytes_out += len(envelopes[-1].payload)
        for station, answer in receive(self._store, [envelope for envelope in envelopes if envelope.channel in STORED]):
            self._send(station, answer)
        for envelope in envelopes:
            if envelope.channel not in STORED:
                self._answer_question(envelope)

    def _answer_question(self, envelope: Envelope) -> None:
        with suppress(BadMessageError):
            fetch = Fetch.decode(envelope.payload) if envelope.channel == Fetch.channel else None
            sender = fetch.sender if fetch and fetch.sender and goes_by(fetch.sender, envelope.station) else None
            with self._store.reading() as session:
                if objection(session, origin := Origin(envelope.station, sender)):
                    return
                station = known_station(session, origin)
            if fetch is None:
                self._send(envelope.station, Pong(clock=round(time.time())))
            elif station and (chunk := self._rollouts.chunk(station.name, fetch.model_copy(update={"sender": None}))):
                self._send(envelope.station, chunk)

    def _send(self, address: str, message: Message) -> None:
        if isinstance(message, Assignment | Holdings):
            self._told[_subject(address, message)] = message
        self.link.publish(address, message.channel, message.encode())

    def _announce(self) -> None:
        if not self.link.ready:
            return
        keep_history(self._store)
        with self._store.reading() as session:
            held, gone, originals = holdings(session), revoked(session), open_requests(session)
            stations = {each.name: each for each in session.scalars(select(Station)) if each.name not in gone}
            addresses = {name: each.address or name for name, each in stations.items()}
            if is_due := time.monotonic() >= self._next_request:
                for station, media in lacking_pictures(session, self._face_space()).items():
                    self._send(addresses.get(station, station), PictureRequest(media=tuple(media)))
                self._next_request = time.monotonic() + REQUEST_SECONDS
        for station, assignment in self._rollouts.assignments().items():
            if station in stations:
                for message in (assignment.model_copy(update={"to": stations[station].key}), held):
                    if self._told.get(_subject(addresses[station], message)) != message:
                        self._send(addresses[station], message)
        for station, request in originals:
            if is_due or (station, request.sighting) not in self._told:
                self._told[station, request.sighting] = request
                self._send(addresses.get(station, station), request)


def _subject(address: str, message: Assignment | Holdings) -> tuple[object, ...]:
    return address, message.channel, message.to if isinstance(message, Assignment) else None
