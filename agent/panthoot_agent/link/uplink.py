"""Draining the outbox. Only HQ's receipt takes a message out: a broker acknowledges what it then drops."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from panthoot_agent.ledger import Ledger, today
from panthoot_agent.ledger.outbox import Priority
from panthoot_agent.link.rate_limits import OVERHEAD_BYTES, DailyBudget, SendWindow
from panthoot_core.protocol.identity import Sender
from panthoot_core.protocol.messages import (
    FROM_HQ,
    Assignment,
    Holdings,
    Message,
    PictureRequest,
    Receipt,
    message_id,
    with_sender,
)
from panthoot_core.protocol.mqtt import Broker, Link, topic

log = logging.getLogger(__name__)

WINDOW = 32
"""Messages sent and not yet confirmed, at most."""

FIRST_RETRY_SECONDS = 4.0
LONGEST_RETRY_SECONDS = 30.0

SENT_REMEMBERED = 1000
"""A receipt for an earlier message is ignored, and that is sent again."""

_HEARD: dict[str, type[Message]] = {kind.channel: kind for kind in FROM_HQ}


@dataclass
class _InFlight:
    number: int
    size: int
    is_alert: bool
    with_broker_since: float | None = None


class Uplink:
    """All state belongs to the thread in `run`; other threads only post work to it."""

    def __init__(
        self,
        station: str,
        broker: Broker,
        ledger: Ledger,
        daily_megabytes: float | None = None,
        sender: Sender | None = None,
    ) -> None:
        self.handlers: dict[type[Message], Callable[[Any], None]] = {}
        """For what HQ says that is not about the outbox. They run on the link's thread."""
        self.connections = self.assignments = 0
        """How many of each there have been."""
        self.epoch: int | None = None
        """That of HQ's latest receipt."""
        self.is_over_budget = False
        self.link = Link(
            broker,
            f"panthoot-{station}",
            [topic(station, channel) for channel in _HEARD],
            self._received,
            on_ready=self._connected,
            on_sent=lambda number: self._work.put(partial(self._reached_broker, number)),
        )
        self._station = station
        self._sender = sender
        self._ledger = ledger
        self._sent: dict[bytes, bytes] = {}
        """The outbox's id of a message, by that of its bytes as they left."""
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._in_flight: dict[bytes, _InFlight] = {}
        self._receipts: dict[bytes, Receipt] = {}
        """They wait here until the ledger can be written, and their messages are not sent again meanwhile."""
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._window = SendWindow()
        self._budget = DailyBudget(daily_megabytes, today(), ledger.sent_on(today()))
        self._noted = self._budget.spent

    def wake(self) -> None:
        self._work.put(lambda: None)

    def send(self, message: Message) -> bool:
        """Past the outbox, from any thread: for a message that is of no use later. Says whether the link was up."""
        if ready := self.link.ready:
            self.link.publish(self._station, message.channel, payload := with_sender(message.encode(), self._sender))
            self._work.put(partial(self._budget.spend, len(payload) + OVERHEAD_BYTES, Priority.ALERT, today()))
        return ready

    def run(self, stop: threading.Event) -> None:
        with self.link:
            while not stop.is_set():
                try:
                    self._forget_unanswered()
                    self._send()
                    with suppress(queue.Empty):
                        self._work.get(timeout=0.5)()
                        while True:
                            self._work.get_nowait()()
                    self._settle()
                except sqlite3.OperationalError as error:
                    log.error("Cannot update the outbox (%s); is the disk full?", error)
                    stop.wait(FIRST_RETRY_SECONDS)

    def _connected(self) -> None:
        self.connections += 1
        self.wake()

    def _send(self) -> None:
        """Alerts wait only for other alerts."""
        if not self.link.ready:
            return
        room, self.is_over_budget = self._window.size(time.monotonic()), False
        for message in self._ledger.outbox.next_messages(WINDOW):
            if message.id in self._in_flight or message.id in self._receipts:
                continue
            payload = with_sender(message.payload, self._sender)
            is_alert, size = message.priority == Priority.ALERT, len(payload) + OVERHEAD_BYTES
            ahead = [flight.size for flight in self._in_flight.values() if flight.is_alert or not is_alert]
            if ahead and (len(ahead) >= WINDOW or sum(ahead) + size > room):
                return
            if not self._budget.spend(size, message.priority, today()):
                self.is_over_budget = True
                return
            number = self.link.publish(self._station, message.channel, payload)
            if len(self._sent) >= SENT_REMEMBERED:
                del self._sent[next(iter(self._sent))]
            self._sent[message_id(payload)] = message.id
            self._in_flight[message.id] = _InFlight(number, size, is_alert)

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
        if overdue and self.link.ready:
            if self._retry_seconds == FIRST_RETRY_SECONDS:
                log.warning("HQ is not answering; messages wait in the outbox until it does")
            self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _reached_broker(self, number: int) -> None:
        for flight in self._in_flight.values():
            if flight.number == number:
                flight.with_broker_since = time.monotonic()

    def _received(self, _station: str, channel: str, payload: bytes) -> None:
        match message := _HEARD[channel].decode(payload):
            case Receipt():
                self._work.put(partial(self._confirm, message))
            case Holdings():
                self._work.put(partial(self._send_lost_again, message))
            case PictureRequest():
                self._work.put(partial(self._ledger.outbox.send_faces_again, message))
            case Assignment():
                if self._sender is None or message.to in (None, self._sender.key):
                    self.assignments += 1
                    self.handlers.get(Assignment, lambda _: None)(message.model_copy(update={"to": None}))
            case _:
                self.handlers.get(type(message), lambda _: None)(message)

    def _confirm(self, receipt: Receipt) -> None:
        if (message := self._sent.pop(receipt.message, None)) is None:  # a repeat, or another station's of this name
            return
        self.epoch = receipt.epoch
        if flight := self._in_flight.pop(message, None):
            self._window.confirm(flight.size, time.monotonic())
        if receipt.refusal:
            log.error("HQ refused a message, which stays in the outbox and is not sent again: %s", receipt.refusal)
        self._receipts[message] = receipt.model_copy(update={"message": message})
        self._retry_seconds = FIRST_RETRY_SECONDS

    def _settle(self) -> None:
        if self._receipts:
            self._ledger.outbox.settle(list(self._receipts.values()))
            self._receipts.clear()
        if self._noted != self._budget.spent:
            self._ledger.note_sent(self._budget.day, self._budget.spent)
            self._noted = self._budget.spent

    def _send_lost_again(self, holdings: Holdings) -> None:
        self._settle()
        if lost := self._ledger.outbox.send_lost_again(holdings):
            log.info("HQ no longer has %d message(s) that it confirmed; sending them again", lost)
