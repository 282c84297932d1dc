"""The station's memory: the files it has seen, and its messages."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.ledger.database import connect, explaining_damage
from panthoot_agent.ledger.known_media import KnownMedia, Traits, enter, note_move, note_traits
from panthoot_agent.ledger.outbox import Outbox, enqueue
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import Move, PictureMessage, Report

LEDGER_FILE = "station.db"


class Analysed(NamedTuple):
    media: str
    digest: str
    revision: int
    status: str
    reported_path: str | None
    paths: list[Path]


class Ledger:
    """Safe to share between threads. Every method is one durable transaction."""

    def __init__(self, path: Path) -> None:
        self.outbox = Outbox(self._transaction)
        self.register = KnownMedia(self._transaction)
        self._path = path
        self._lock = threading.Lock()
        self._database = connect(path)

    @classmethod
    def existing(cls, data: Path) -> Self:
        if not (data / LEDGER_FILE).exists():
            raise PanthootError(f"There is no station in {data}. Give --data, or start one with `panthoot agent run`.")
        return cls(data / LEDGER_FILE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def station(self) -> str | None:
        """Its name at its last start, for when the key's file is missing."""
        with self._transaction() as database:
            return next((str(name) for (name,) in database.execute("SELECT name FROM station")), None)

    def name_station(self, name: str) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO station (rowid, name) VALUES (1, ?)", [name])

    def has_file(self, path: Path | str, signature: Signature) -> bool:
        with self._transaction() as database:
            query = "SELECT size, modified_ns, changed_ns FROM files WHERE path = ?"
            return bool(database.execute(query, [os.fsencode(path)]).fetchone() == signature)

    def inbox_inode(self, inbox: Path) -> int | None:
        """That of the folder in which it last saw files at this path."""
        with self._transaction() as database:
            rows = database.execute("SELECT inode FROM inboxes WHERE path = ?", [os.fsencode(inbox)])
            return next((int(inode) for (inode,) in rows), None)

    def note_inbox(self, inbox: Path, inode: int) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO inboxes VALUES (?, ?)", [os.fsencode(inbox), inode])

    def analysed(self, under: Path, not_by: str | None = None) -> list[Analysed]:
        """The media in a folder, less what this bundle analysed and HQ has not lost."""
        found: dict[str, Analysed] = {}
        query = """SELECT media, coalesce(digest, media), revision, status, reported_path, path
                   FROM files JOIN media ON media.id = media
                   WHERE replaced_by IS NULL AND (:bundle IS NULL OR bundle IS NOT :bundle OR is_lost)
                   ORDER BY files.rowid"""
        with self._transaction() as database:
            for media, digest, revision, status, reported, name in database.execute(query, {"bundle": not_by}):
                if (path := Path(os.fsdecode(name))).is_relative_to(under):
                    found.setdefault(media, Analysed(media, digest, revision, status, reported, [])).paths.append(path)
        return list(found.values())

    def count_attempt(self, digest: str, change: int = 1) -> int:
        """Written before analysis starts, so that a file which kills the process is counted too."""
        with self._transaction() as database:
            (attempts,) = database.execute(
                """INSERT INTO attempts VALUES (:digest, :change)
                   ON CONFLICT DO UPDATE SET count = count + :change RETURNING count""",
                {"digest": digest, "change": change},
            ).fetchone()
        return int(attempts)

    def record(
        self,
        path: Path,
        signature: Signature,
        media: str,
        messages: Sequence[Report | Move | PictureMessage] = (),
        traits: Traits | None = None,
    ) -> None:
        """Mark a file as done and queue its messages, together or not at all."""
        name = os.fsencode(path)
        with self._transaction() as database:
            is_new = not database.execute("SELECT 1 FROM files WHERE media = ?", [media]).fetchone()
            for message in messages:
                if isinstance(message, Report):
                    enter(database, message)
                elif isinstance(message, Move):
                    note_move(database, message)
                enqueue(database, message)
            known = (
                "SELECT 1 FROM files WHERE path = ? AND size = ? AND modified_ns = ? AND changed_ns = ? AND media = ?"
            )
            if not database.execute(known, [name, *signature, media]).fetchone():
                database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, 0)", [name, *signature, media])
                is_moved = not is_new and _forget_vanished(database, media)
                taken = """INSERT INTO days (day, taken) VALUES (?, ?)
                           ON CONFLICT DO UPDATE SET taken = taken + excluded.taken"""
                database.execute(taken, [str(today()), 0 if is_moved else signature.size])
            if traits:
                note_traits(database, media, traits)
                database.execute("DELETE FROM attempts WHERE digest = ?", [traits.digest])

    def paths_of(self, media: str) -> list[Path]:
        with self._transaction() as database:
            return [
                Path(os.fsdecode(name))
                for (name,) in database.execute("SELECT path FROM files WHERE media = ?", [media])
            ]

    def delivered_files(self, changed_before_ns: int, count: int) -> list[tuple[Path, Signature, str]]:
        """Those still to be archived, with their media: read whole, and reported to HQ."""
        query = """SELECT path, size, files.modified_ns, files.changed_ns, media
                   FROM files JOIN media ON media.id = media
                   WHERE NOT archived AND status = 'ok' AND digest IS NULL AND files.changed_ns < ? AND NOT EXISTS
                   (SELECT 1 FROM outbox INDEXED BY outbox_by_media
                    WHERE outbox.media = files.media AND channel = 'report' AND state != 'kept') LIMIT ?"""
        with self._transaction() as database:
            rows = database.execute(query, [changed_before_ns, count]).fetchall()
        return [(Path(os.fsdecode(name)), Signature(*signature), media) for name, *signature, media in rows]

    def record_archived(self, path: Path, signature: Signature, media: str) -> None:
        """A file that is in the archive, or has been dealt with for it."""
        with self._transaction() as database:
            database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, 1)", [os.fsencode(path), *signature, media])

    def taken_lately(self) -> dict[date, int]:
        """The bytes of media of each day of the last month."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT day, taken FROM days WHERE day > ? AND taken", [str(today() - timedelta(30))]
            )
            return {date.fromisoformat(day): taken for day, taken in rows}

    def sent_on(self, day: date) -> int:
        with self._transaction() as database:
            return int(database.execute("SELECT total(sent) FROM days WHERE day = ?", [str(day)]).fetchone()[0])

    def note_sent(self, day: date, sent: int) -> None:
        with self._transaction() as database:
            query = "INSERT INTO days (day, sent) VALUES (?, ?) ON CONFLICT DO UPDATE SET sent = excluded.sent"
            database.execute(query, [str(day), sent])

    def counts(self) -> dict[str, int]:
        queries = {
            "files": "files",
            "media": "media WHERE replaced_by IS NULL",
            "unreadable": "media WHERE status = 'unreadable' AND replaced_by IS NULL",
            "waiting": "outbox WHERE state = 'waiting'",
            "refused": "outbox WHERE state = 'refused'",
        }
        with self._transaction() as database:
            return {
                name: database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for name, rows in queries.items()
            }

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explaining_damage(self._path), self._database:
            yield self._database


def today() -> date:
    return datetime.now(UTC).date()


def _forget_vanished(database: sqlite3.Connection, media: str) -> bool:
    """Or a folder that gets its old name back would pass for done. Says whether there was any."""
    paths = database.execute("SELECT path FROM files WHERE media = ? AND NOT archived LIMIT 20", [media]).fetchall()
    vanished = [row for row in paths if Signature.of(os.fsdecode(row[0])) is None]
    database.executemany("DELETE FROM files WHERE path = ?", vanished)
    return bool(vanished)
