"""The messages in the ledger. Delivered ones are kept too, since HQ may be restored from a backup that lacks them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import NamedTuple

from panthoot_core.messages import (
    Holdings,
    OriginalPicture,
    PictureMessage,
    PictureRequest,
    Receipt,
    Report,
    message_id,
)

Sendable = Report | PictureMessage | OriginalPicture


class Priority(IntEnum):
    ALERT = 0
    REPORT = 1
    PICTURE = 2


class Outgoing(NamedTuple):
    id: bytes
    channel: str
    priority: int
    payload: bytes


class Outbox:
    def __init__(self, transaction: Callable[[], AbstractContextManager[sqlite3.Connection]]) -> None:
        self._transaction = transaction

    def add(self, message: Sendable) -> None:
        with self._transaction() as database:
            enqueue(database, message)

    def next_messages(self, count: int) -> list[Outgoing]:
        with self._transaction() as database:
            query = f"SELECT id, channel, priority, payload FROM {_WAITING} ORDER BY priority, sequence LIMIT ?"
            return [Outgoing(*row) for row in database.execute(query, [count])]

    def all_waiting(self) -> Iterator[Outgoing]:
        """In the same order, a few at a time."""
        query = f"""SELECT sequence, id, channel, priority, payload FROM {_WAITING} AND priority = ? AND sequence > ?
                    ORDER BY sequence LIMIT 200"""
        for priority in Priority:
            last = 0
            while True:
                with self._transaction() as database:
                    if not (rows := database.execute(query, [priority, last]).fetchall()):
                        break
                last = rows[-1][0]
                yield from (Outgoing(*row[1:]) for row in rows)

    def count(self) -> int:
        with self._transaction() as database:
            return int(database.execute(f"SELECT count(*) FROM {_WAITING}").fetchone()[0])

    def report_of(self, media: str) -> Report | None:
        with self._transaction() as database:
            query = "SELECT payload FROM outbox WHERE media = ? AND channel = 'report' ORDER BY sequence DESC"
            row = database.execute(query, [media]).fetchone()
        return Report.decode(row[0]) if row else None

    def settle(self, receipts: Sequence[Receipt]) -> None:
        """A refused message stays, with its cause. A person's original does not outlast its delivery."""
        rows = [
            ("refused" if each.refusal else "kept", each.refusal, each.epoch, each.change, each.message)
            for each in receipts
        ]
        with self._transaction() as database:
            database.executemany("UPDATE outbox SET state = ?, refusal = ?, epoch = ?, change = ? WHERE id = ?", rows)
            database.executemany("DELETE FROM outbox WHERE id = ? AND channel = 'original'", [row[-1:] for row in rows])

    def send_faces_again(self, request: PictureRequest) -> None:
        with self._transaction() as database:
            query = """UPDATE outbox INDEXED BY outbox_by_media SET state = 'waiting'
                       WHERE media = ? AND state = 'kept' AND is_face"""
            database.executemany(query, [[media] for media in request.media])

    def send_lost_again(self, holdings: Holdings) -> int:
        """Those that HQ confirmed in a part of its history that it no longer has. Gives how many."""
        query = """UPDATE outbox INDEXED BY outbox_by_receipt SET state = 'waiting', epoch = NULL
                   WHERE epoch = ? AND change > ? AND state = 'kept'"""
        lost, epoch = 0, -1
        with self._transaction() as database:
            while (
                epoch := database.execute("SELECT min(epoch) FROM outbox WHERE epoch > ?", [epoch]).fetchone()[0]
            ) is not None:
                if epoch != holdings.epoch:
                    lost += database.execute(query, [epoch, dict(holdings.earlier).get(epoch, -1)]).rowcount
        return lost

    def retry_refused(self) -> int:
        with self._transaction() as database:
            return database.execute("UPDATE outbox SET state = 'waiting' WHERE state = 'refused'").rowcount


_WAITING = "outbox WHERE state = 'waiting'"


def enqueue(database: sqlite3.Connection, message: Sendable) -> None:
    payload = message.encode()
    is_face = isinstance(message, PictureMessage) and message.face_track is not None
    database.execute(
        "REPLACE INTO outbox (id, media, channel, priority, is_face, payload) VALUES (?, ?, ?, ?, ?, ?)",
        [message_id(payload), message.media, message.channel, _priority(message), is_face, payload],
    )


def _priority(message: Sendable) -> Priority:
    if isinstance(message, Report) and any(track.kind != "animal" for track in message.findings.tracks):
        return Priority.ALERT
    return Priority.PICTURE if isinstance(message, PictureMessage) else Priority.REPORT
