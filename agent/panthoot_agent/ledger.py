"""The station's memory: the files it has seen, and its messages."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from panthoot_agent.outbox import Outbox, enqueue
from panthoot_agent.scanner import Signature
from panthoot_core.errors import PanthootError
from panthoot_core.messages import PictureMessage, Report

LEDGER_FILE = "station.db"

MIGRATIONS = (
    """
    CREATE TABLE files (
        path BLOB PRIMARY KEY,  -- bytes, as names need not be UTF-8
        size INTEGER NOT NULL,
        modified_ns INTEGER NOT NULL,
        changed_ns INTEGER NOT NULL,
        media TEXT NOT NULL
    );
    CREATE INDEX files_by_media ON files (media);
    CREATE TABLE media (
        id TEXT PRIMARY KEY,
        attempts INTEGER NOT NULL DEFAULT 0,
        revision INTEGER,  -- this and the rest are NULL until it is analysed
        status TEXT,
        error TEXT
    );
    CREATE TABLE outbox (
        sequence INTEGER PRIMARY KEY,
        id BLOB NOT NULL UNIQUE,
        media TEXT NOT NULL,
        channel TEXT NOT NULL,
        priority INTEGER NOT NULL,
        state TEXT NOT NULL DEFAULT 'waiting',  -- or 'refused', or 'kept' once delivered
        keep INTEGER NOT NULL,
        refusal TEXT,
        payload BLOB NOT NULL
    );
    CREATE INDEX outbox_in_order ON outbox (state, priority, sequence);
    CREATE INDEX outbox_by_media ON outbox (media);
    """,
    "ALTER TABLE media ADD COLUMN bundle TEXT; ALTER TABLE media ADD COLUMN reported_path TEXT",
    """
    ALTER TABLE outbox RENAME COLUMN keep TO is_face;
    ALTER TABLE outbox ADD COLUMN epoch INTEGER;  -- this and the change are those of HQ's receipt
    ALTER TABLE outbox ADD COLUMN change INTEGER;
    CREATE INDEX outbox_by_receipt ON outbox (epoch, change);
    ALTER TABLE files ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX files_to_archive ON files (changed_ns) WHERE NOT archived;
    CREATE TABLE days (day TEXT PRIMARY KEY, taken INTEGER NOT NULL DEFAULT 0, sent INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE station (name TEXT NOT NULL)  -- one row, once it has run
    """,
)
"""Each script takes the database from its own index, kept in `user_version`, to the next."""


class EarlierFile(NamedTuple):
    media: str
    size: int
    status: str


class Analysed(NamedTuple):
    media: str
    revision: int
    status: str
    reported_path: str | None
    paths: list[Path]


class Ledger:
    """Safe to share between threads. Every method is one durable transaction."""

    def __init__(self, path: Path) -> None:
        self.outbox = Outbox(self._transaction)
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(path, check_same_thread=False, timeout=30)
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise PanthootError(f"Cannot open the station's database {path}: {error}") from error
        if version > len(MIGRATIONS):
            raise PanthootError(f"{path} was written by a newer panthoot. Upgrade this one.")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")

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
        with self._transaction() as database:
            return next((str(name) for (name,) in database.execute("SELECT name FROM station")), None)

    def name_station(self, name: str) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO station (rowid, name) VALUES (1, ?)", [name])

    def has_file(self, path: Path | str, signature: Signature) -> bool:
        with self._transaction() as database:
            query = "SELECT size, modified_ns, changed_ns FROM files WHERE path = ?"
            return bool(database.execute(query, [os.fsencode(path)]).fetchone() == signature)

    def earlier_file(self, path: Path) -> EarlierFile | None:
        """What this path held before, if no other file held the same."""
        with self._transaction() as database:
            row = database.execute(
                """SELECT media, size, status FROM files AS this JOIN media ON media.id = this.media
                   WHERE path = ? AND (SELECT count(*) FROM files WHERE media = this.media) = 1""",
                [os.fsencode(path)],
            ).fetchone()
        return EarlierFile(*row) if row else None

    def has_media(self, media: str) -> bool:
        with self._transaction() as database:
            return bool(database.execute("SELECT 1 FROM media WHERE id = ? AND status NOT NULL", [media]).fetchone())

    def analysed(self, under: Path, not_by: str | None = None) -> list[Analysed]:
        """The media in a folder, less what this bundle analysed."""
        found: dict[str, Analysed] = {}
        with self._transaction() as database:
            query = """SELECT media, revision, status, reported_path, path FROM files JOIN media ON media.id = media
                       WHERE status NOT NULL AND (:bundle IS NULL OR bundle IS NOT :bundle) ORDER BY files.rowid"""
            for media, revision, status, reported, name in database.execute(query, {"bundle": not_by}):
                if (path := Path(os.fsdecode(name))).is_relative_to(under):
                    found.setdefault(media, Analysed(media, revision, status, reported, [])).paths.append(path)
        return list(found.values())

    def count_attempt(self, media: str, change: int = 1) -> int:
        """Written before analysis starts, so that a file which kills the process is counted too."""
        with self._transaction() as database:
            (attempts,) = database.execute(
                """INSERT INTO media (id, attempts) VALUES (:id, :change)
                   ON CONFLICT DO UPDATE SET attempts = attempts + :change RETURNING attempts""",
                {"id": media, "change": change},
            ).fetchone()
        return int(attempts)

    def record(
        self, path: Path, signature: Signature, media: str, messages: Sequence[Report | PictureMessage] = ()
    ) -> None:
        """Mark a file as done and queue its messages, together or not at all."""
        name = os.fsencode(path)
        with self._transaction() as database:
            known = (
                "SELECT 1 FROM files WHERE path = ? AND size = ? AND modified_ns = ? AND changed_ns = ? AND media = ?"
            )
            if not database.execute(known, [name, *signature, media]).fetchone():
                database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, 0)", [name, *signature, media])
                taken = """INSERT INTO days (day, taken) VALUES (?, ?)
                           ON CONFLICT DO UPDATE SET taken = taken + excluded.taken"""
                database.execute(taken, [str(today()), signature.size])
            for message in messages:
                if isinstance(message, Report):
                    _supersede(database, message)
                enqueue(database, message)

    def paths_of(self, media: str) -> list[Path]:
        with self._transaction() as database:
            return [
                Path(os.fsdecode(name))
                for (name,) in database.execute("SELECT path FROM files WHERE media = ?", [media])
            ]

    def delivered_files(self, changed_before_ns: int, count: int) -> list[tuple[Path, Signature, str]]:
        """Those still to be archived, with their media: read whole, and reported to HQ."""
        query = """SELECT path, size, modified_ns, changed_ns, media FROM files JOIN media ON media.id = media
                   WHERE NOT archived AND status = 'ok' AND changed_ns < ? AND NOT EXISTS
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
            "media": "media WHERE status NOT NULL",
            "unreadable": "media WHERE status = 'unreadable'",
            "waiting": "outbox WHERE state = 'waiting'",
            "refused": "outbox WHERE state = 'refused'",
        }
        with self._transaction() as database:
            return {
                name: database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for name, rows in queries.items()
            }

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database


def today() -> date:
    return datetime.now(UTC).date()


def _supersede(database: sqlite3.Connection, report: Report) -> None:
    """Forget what this report takes the place of."""
    if database.execute(
        "SELECT 1 FROM media WHERE id = ? AND revision < ?", [report.media, report.revision]
    ).fetchone():
        database.execute("DELETE FROM outbox WHERE media = ? AND state != 'waiting'", [report.media])
    database.execute("DELETE FROM outbox WHERE media = ?", [report.replaces])
    database.execute("DELETE FROM media WHERE id = ?", [report.replaces])
    findings = report.findings
    database.execute(
        "REPLACE INTO media (id, revision, status, error, bundle, reported_path) VALUES (?, ?, ?, ?, ?, ?)",
        [report.media, report.revision, findings.status, findings.error, findings.bundle, report.path],
    )
