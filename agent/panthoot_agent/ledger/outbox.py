"""The messages in the ledger. The latest delivered ones are kept, since HQ may be restored to before them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import NamedTuple

from panthoot_core.protocol.messages import (
    Holdings,
    Move,
    OriginalPicture,
    PictureMessage,
    PictureRequest,
    Receipt,
    Report,
    decode_on,
    message_id,
)

Sendable = Report | Move | PictureMessage | OriginalPicture

Transaction = Callable[[], AbstractContextManager[sqlite3.Connection]]

FORGOTTEN_AT_ONCE = 2000


class Priority(IntEnum):
    ALERT = 0
    REPORT = 1
    PICTURE = 2
    PREVIEW = 3


class Outgoing(NamedTuple):
    id: bytes
    channel: str
    priority: int
    payload: bytes


class Outbox:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._may_keep_too_much = True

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
            messages = [decode_on(Report, payload) for (payload,) in database.execute(query, [media])]
        return next((each for each in messages if isinstance(each, Report)), None)

    def settle(self, receipts: Sequence[Receipt]) -> None:
        """A refused message stays, with its cause. A person's original does not outlast its delivery."""
        rows = [
            ("refused" if each.refusal else "kept", each.refusal, each.epoch, each.change, each.message)
            for each in receipts
        ]
        with self._transaction() as database:
            database.executemany("UPDATE outbox SET state = ?, refusal = ?, epoch = ?, change = ? WHERE id = ?", rows)
            database.executemany("DELETE FROM outbox WHERE id = ? AND channel = 'original'", [row[-1:] for row in rows])
        self._may_keep_too_much = True

    def send_faces_again(self, request: PictureRequest) -> None:
        with self._transaction() as database:
            query = """UPDATE outbox INDEXED BY outbox_by_media SET state = 'waiting'
                       WHERE media = ? AND state = 'kept' AND is_face"""
            database.executemany(query, [[media] for media in request.media])

    def send_lost_again(self, holdings: Holdings) -> int:
        """Those that HQ confirmed in a part of its history that it no longer has. Gives how many.

        Media whose messages are among them, but no longer kept, are marked as lost.
        """
        again = """UPDATE outbox INDEXED BY outbox_by_receipt SET state = 'waiting', epoch = NULL
                   WHERE epoch = ? AND change > ? AND state = 'kept'"""
        lost = "UPDATE media SET is_lost = 1, epoch = NULL WHERE epoch = ? AND change > ? AND replaced_by IS NULL"
        with self._transaction() as database:
            database.executemany(lost, _ends(database, "media", holdings))
            database.execute("REPLACE INTO holdings (rowid, epoch) VALUES (1, ?)", [holdings.epoch])
            return max(database.executemany(again, _ends(database, "outbox", holdings)).rowcount, 0)

    def epoch(self) -> int | None:
        """That of the last holdings."""
        with self._transaction() as database:
            return next((int(epoch) for (epoch,) in database.execute("SELECT epoch FROM holdings")), None)

    def forget_delivered(self, megabytes: float) -> None:
        """The oldest go, until the rest fit in this much. Their media keep where HQ stored them."""
        if not self._may_keep_too_much:  # adding them up reads them all
            return
        self._may_keep_too_much = False
        kept = "SELECT sequence, length(payload) AS size FROM outbox WHERE state = 'kept'"
        with self._transaction() as database:
            if database.execute(f"SELECT total(size) FROM ({kept})").fetchone()[0] <= megabytes * 1e6:
                return
            newer = f"SELECT sequence, sum(size) OVER (ORDER BY sequence DESC) AS size FROM ({kept})"
            query = f"SELECT sequence FROM ({newer}) WHERE size > ? ORDER BY sequence"
            due = database.execute(query, [megabytes * 1e6]).fetchall()
        note = """UPDATE media SET epoch = outbox.epoch, change = outbox.change FROM outbox
                  WHERE sequence = ? AND state = 'kept' AND media.id = outbox.media"""
        for start in range(0, len(due), FORGOTTEN_AT_ONCE):
            with self._transaction() as database:
                database.executemany(note, some := due[start : start + FORGOTTEN_AT_ONCE])
                database.executemany("DELETE FROM outbox WHERE sequence = ? AND state = 'kept'", some)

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


def _ends(database: sqlite3.Connection, table: str, holdings: Holdings) -> list[tuple[int, int]]:
    """Each past epoch that this table names, and the last of its changes that HQ has."""
    ends, held, epoch = [], dict(holdings.earlier), -1
    query = f"SELECT min(epoch) FROM {table} WHERE epoch > ?"
    while (epoch := database.execute(query, [epoch]).fetchone()[0]) is not None:
        if epoch != holdings.epoch:
            ends.append((epoch, held.get(epoch, -1)))
    return ends


def _priority(message: Sendable) -> Priority:
    if isinstance(message, Report) and any(track.kind != "animal" for track in message.findings.tracks):
        return Priority.ALERT
    if isinstance(message, PictureMessage):
        return Priority.PREVIEW if message.is_preview else Priority.PICTURE
    return Priority.REPORT
