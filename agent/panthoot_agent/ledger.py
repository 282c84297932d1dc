"""The station's memory: the files it has seen, and the messages that HQ has not yet confirmed."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from panthoot_agent.scanner import Signature
from panthoot_core.errors import PanthootError
from panthoot_core.messages import PictureMessage, PictureRequest, Report, message_id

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
)
"""Each script takes the database from its own index, kept in `user_version`, to the next."""


class Priority(IntEnum):
    ALERT = 0
    REPORT = 1
    PICTURE = 2


class Outgoing(NamedTuple):
    id: bytes
    channel: str
    payload: bytes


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
            raise PanthootError(f"There is no station in {data}. Give --data, or start one with `panthoot up`.")
        return cls(data / LEDGER_FILE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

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
        with self._transaction() as database:
            database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", [os.fsencode(path), *signature, media])
            for message in messages:
                payload = message.encode()
                is_face = isinstance(message, PictureMessage) and message.face_track is not None
                database.execute(
                    "REPLACE INTO outbox (id, media, channel, priority, keep, payload) VALUES (?, ?, ?, ?, ?, ?)",
                    [message_id(payload), media, message.channel, _priority(message), is_face, payload],
                )
                if isinstance(message, Report):
                    findings = message.findings
                    database.execute(
                        """REPLACE INTO media (id, revision, status, error, bundle, reported_path)
                           VALUES (?, ?, ?, ?, ?, ?)""",
                        [media, message.revision, findings.status, findings.error, findings.bundle, message.path],
                    )
                    database.execute("DELETE FROM outbox WHERE media = ? AND state != 'waiting'", [media])
                    database.execute("DELETE FROM outbox WHERE media = ?", [message.replaces])
                    database.execute("DELETE FROM media WHERE id = ?", [message.replaces])

    def next_messages(self, count: int) -> list[Outgoing]:
        with self._transaction() as database:
            query = (
                "SELECT id, channel, payload FROM outbox WHERE state = 'waiting' ORDER BY priority, sequence LIMIT ?"
            )
            return [Outgoing(*row) for row in database.execute(query, [count])]

    def settle(self, message: bytes, refusal: str | None) -> None:
        """Act on HQ's receipt. Face pictures are kept, as HQ may ask for them again; so is anything refused."""
        with self._transaction() as database:
            if not refusal:
                database.execute("DELETE FROM outbox WHERE id = ? AND NOT keep", [message])
            state = "refused" if refusal else "kept"
            database.execute("UPDATE outbox SET state = ?, refusal = ? WHERE id = ?", [state, refusal, message])

    def send_again(self, request: PictureRequest) -> None:
        with self._transaction() as database:
            query = "UPDATE outbox SET state = 'waiting' WHERE media = ? AND state = 'kept'"
            database.executemany(query, [[media] for media in request.media])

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


def _priority(message: Report | PictureMessage) -> Priority:
    if isinstance(message, PictureMessage):
        return Priority.PICTURE
    return Priority.ALERT if any(track.kind != "animal" for track in message.findings.tracks) else Priority.REPORT
