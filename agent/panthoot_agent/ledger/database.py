"""The file `station.db`: its tables, and what becomes of a damaged one."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock

from panthoot_core.errors import PanthootError

log = logging.getLogger(__name__)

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
    """
    CREATE TABLE attempts (digest TEXT PRIMARY KEY, count INTEGER NOT NULL);
    INSERT INTO attempts SELECT id, attempts FROM media WHERE status IS NULL;
    DELETE FROM media WHERE status IS NULL;
    ALTER TABLE media DROP COLUMN attempts;
    ALTER TABLE media ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE media ADD COLUMN moves INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE media ADD COLUMN digest TEXT;  -- of a file that was unreadable; any other's is its id
    ALTER TABLE media ADD COLUMN gaps TEXT;  -- this and the essence are NULL until they are worked out
    ALTER TABLE media ADD COLUMN essence BLOB;
    ALTER TABLE media ADD COLUMN captured_at TEXT;  -- only if the file's own tags say so
    ALTER TABLE media ADD COLUMN modified_ns INTEGER;  -- these three are of the file at the reported path
    ALTER TABLE media ADD COLUMN changed_ns INTEGER;
    ALTER TABLE media ADD COLUMN inode INTEGER;
    ALTER TABLE media ADD COLUMN replaced_by TEXT;
    ALTER TABLE media ADD COLUMN epoch INTEGER;  -- this and the change are of its last message that is no longer kept
    ALTER TABLE media ADD COLUMN change INTEGER;
    ALTER TABLE media ADD COLUMN is_lost INTEGER NOT NULL DEFAULT 0;
    UPDATE media SET digest = id WHERE status = 'unreadable';
    UPDATE media SET (modified_ns, changed_ns) = (
        SELECT modified_ns, changed_ns FROM files
        WHERE files.media = media.id
        AND CAST(substr(path, -length(CAST(reported_path AS BLOB))) AS TEXT) = reported_path
    );
    CREATE INDEX media_by_path ON media (digest, reported_path) WHERE digest NOT NULL;
    CREATE INDEX media_by_time ON media (digest, modified_ns) WHERE digest NOT NULL;
    CREATE INDEX media_by_essence ON media (essence, captured_at);
    CREATE INDEX media_replaced ON media (replaced_by) WHERE replaced_by NOT NULL;
    CREATE INDEX media_by_receipt ON media (epoch, change) WHERE epoch NOT NULL;
    CREATE INDEX media_lost ON media (is_lost) WHERE is_lost;
    CREATE TABLE holdings (epoch INTEGER NOT NULL);  -- one row, once HQ has answered
    CREATE TABLE inboxes (path BLOB PRIMARY KEY, inode INTEGER NOT NULL)
    """,
)
"""Each script takes the database from its own index, kept in `user_version`, to the next."""


_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB


class DamagedLedgerError(PanthootError):
    pass


def connect(path: Path) -> sqlite3.Connection:
    """With its tables brought up to this version."""
    try:
        with explaining_damage(path), FileLock(path.with_name("migration.lock")):
            database = sqlite3.connect(path, check_same_thread=False, timeout=30)
            try:
                _migrate(database, path)
            except BaseException:
                database.close()
                raise
    except sqlite3.DatabaseError as error:
        raise PanthootError(f"Cannot open the station's database {path}: {error}") from error
    return database


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:  # the other bits say more of the cause
            raise
        raise DamagedLedgerError(
            f"The station's database {path} is damaged ({error}). "
            "When the station next starts, it sets that aside and analyses its inbox again."
        ) from error


def set_aside_if_damaged(path: Path) -> str | None:
    """Says what it did, if anything."""
    try:
        with closing(connect(path)) as database, explaining_damage(path):
            if database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",):
                return None
    except DamagedLedgerError:
        pass
    aside = next(each for number in count(1) if not (each := Path(f"{path}.damaged-{number}")).exists())
    for suffix in ("-shm", "-wal", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    problem = (
        f"Its database was damaged, and is set aside as {aside.name}. The inbox is analysed again. "
        "Copy back any files that left the inbox before HQ had all of them."
    )
    log.error("%s", problem)
    return problem


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise PanthootError(f"{path} was written by a newer panthoot. Upgrade this one.")
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
