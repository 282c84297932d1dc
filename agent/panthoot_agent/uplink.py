"""Draining the outbox. Only HQ's receipt takes a message out: a broker acknowledges what it then drops."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from panthoot_agent.ledger import Ledger
from panthoot_core.link import Broker, Link, topic
from panthoot_core.messages import Assignment, Chunk, Message, PictureRequest, Receipt

log = logging.getLogger(__name__)

WINDOW = 20
"""Messages sent and not yet confirmed. It bounds memory, and how long an alert waits behind a backlog."""

FIRST_RETRY_SECONDS = 4.0
LONGEST_RETRY_SECONDS = 30.0


@dataclass
class _InFlight:
    number: int
    with_broker_since: float | None = None


class Uplink:
    """All state belongs to the thread in `run`; other threads only post work to it."""

    def __init__(self, station: str, broker: Broker, ledger: Ledger) -> None:
        self.on_assignment: Callable[[Assignment], None] = lambda _: None
        self.on_chunk: Callable[[Chunk], None] = lambda _: None
        self.connections = self.assignments = 0
        """How many of each there have been."""
        self._station = station
        self._ledger = ledger
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._in_flight: dict[bytes, _InFlight] = {}
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._link = Link(
            broker,
            f"panthoot-station-{station}",
            [topic(station, kind.channel) for kind in (Receipt, PictureRequest, Assignment, Chunk)],
            self._received,
            on_ready=self._connected,
            on_sent=lambda number: self._work.put(partial(self._reached_broker, number)),
        )

    def wake(self) -> None:
        self._work.put(lambda: None)

    def send(self, message: Message) -> bool:
        """Past the outbox, from any thread: for a message that is of no use later. Says whether the link was up."""
        if ready := self._link.ready:
            self._link.publish(self._station, message.channel, message.encode())
        return ready

    def run(self, stop: threading.Event) -> None:
        with self._link:
            while not stop.is_set():
                try:
                    self._forget_unanswered()
                    self._send()
                    self._work.get(timeout=0.5)()
                    while not self._work.empty():
                        self._work.get()()
                except queue.Empty:
                    pass
                except sqlite3.OperationalError as error:
                    log.error("Cannot update the outbox (%s); is the disk full?", error)
                    stop.wait(FIRST_RETRY_SECONDS)

    def _connected(self) -> None:
        self.connections += 1
        self.wake()

    def _send(self) -> None:
        if not self._link.ready or len(self._in_flight) >= WINDOW:
            return
        for message in self._ledger.next_messages(WINDOW):
            if message.id not in self._in_flight and len(self._in_flight) < WINDOW:
                self._in_flight[message.id] = _InFlight(
                    self._link.publish(self._station, message.channel, message.payload)
                )

    def _forget_unanswered(self) -> None:
        """They are then sent again. One that has not reached the broker is still in paho's own queue."""
        deadline = time.monotonic() - self._retry_seconds
        overdue = [
            message
            for message, flight in self._in_flight.items()
            if flight.with_broker_since is not None and flight.with_broker_since < deadline
        ]
        for message in overdue:
            del self._in_flight[message]
        if overdue:
            if self._retry_seconds == FIRST_RETRY_SECONDS:
                log.warning("HQ is not answering; messages wait in the outbox until it does")
            self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _reached_broker(self, number: int) -> None:
        for flight in self._in_flight.values():
            if flight.number == number:
                flight.with_broker_since = time.monotonic()

    def _received(self, _station: str, channel: str, payload: bytes) -> None:
        if channel == Receipt.channel:
            self._work.put(partial(self._settle, Receipt.decode(payload)))
        elif channel == Assignment.channel:
            self.assignments += 1
            self.on_assignment(Assignment.decode(payload))
        elif channel == Chunk.channel:
            self.on_chunk(Chunk.decode(payload))
        else:
            self._work.put(partial(self._ledger.send_again, PictureRequest.decode(payload)))

    def _settle(self, receipt: Receipt) -> None:
        if receipt.refusal:
            log.error("HQ refused a message, which stays in the outbox and is not sent again: %s", receipt.refusal)
        self._ledger.settle(receipt.message, receipt.refusal)
        self._in_flight.pop(receipt.message, None)
        self._retry_seconds = FIRST_RETRY_SECONDS
