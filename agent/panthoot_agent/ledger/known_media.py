"""The media in the ledger: what was reported of each, and what it is known again by."""

import json
import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from panthoot_agent.inbox.content import Gap
from panthoot_agent.inbox.scanner import Stamp
from panthoot_agent.ledger.outbox import Transaction
from panthoot_core.protocol.findings import Findings
from panthoot_core.protocol.messages import Move, Report, Version


class Traits(NamedTuple):
    """What is None stays as the register has it."""

    digest: str
    stamp: Stamp | None = None
    gaps: list[Gap] | None = None
    essence: bytes | None = None
    captured_at: str | None = None


class MediaEntry(NamedTuple):
    media: str
    digest: str
    status: str
    path: str
    """As HQ was last told."""
    moves: int
    replaced_by: str | None
    essence: bytes | None
    version: Version
    stamp: Stamp
    gaps: list[Gap]


class KnownMedia:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def get(self, media: str | None) -> MediaEntry | None:
        return next(iter(self._where("id = ?", media)), None)

    def unreadable_at(self, digest: str, path: str) -> MediaEntry | None:
        return next(iter(self._where(f"digest = ? AND reported_path = ? AND {_STANDS}", digest, path)), None)

    def unreadable_like(self, digest: str, stamp: Stamp, name: str) -> list[MediaEntry]:
        """Those that may be this very file. Of another name, only one with its inode can be."""
        same = "(inode = ? OR changed_ns = ? AND substr('/' || reported_path, -length(?)) = ?)"
        values = digest, stamp.modified_ns, stamp.inode, stamp.changed_ns, f"/{name}", f"/{name}"
        return self._where(f"digest = ? AND modified_ns = ? AND {same} AND {_STANDS}", *values)

    def with_essence(self, essence: bytes, captured_at: str) -> list[MediaEntry]:
        return self._where(f"essence = ? AND captured_at = ? AND {_STANDS}", essence, captured_at)

    def last_at(self, path: Path) -> tuple[MediaEntry, int, int] | None:
        """What this path held before, its size then, and how many files hold that."""
        query = """SELECT media, size, (SELECT count(*) FROM files WHERE media = this.media)
                   FROM files AS this WHERE path = ?"""
        with self._transaction() as database:
            row = database.execute(query, [os.fsencode(path)]).fetchone()
        return (entry, row[1], row[2]) if row and (entry := self.get(row[0])) else None

    def replaced_by(self, media: str) -> list[str]:
        return [entry.media for entry in self._where("replaced_by = ?", media)]

    def undescribed(self) -> MediaEntry | None:
        """One that was analysed before the register kept traits."""
        return next(iter(self._where("essence IS NULL LIMIT 1")), None)

    def describe(self, media: str, traits: Traits) -> None:
        with self._transaction() as database:
            note_traits(database, media, traits)

    def count_lost(self) -> int:
        with self._transaction() as database:
            return int(database.execute("SELECT count(*) FROM media WHERE is_lost").fetchone()[0])

    def give_up_on(self, media: str) -> None:
        with self._transaction() as database:
            database.execute("UPDATE media SET is_lost = 0 WHERE id = ? AND is_lost", [media])

    def _where(self, condition: str, *values: object) -> list[MediaEntry]:
        query = f"""SELECT id, coalesce(digest, id), status, coalesce(reported_path, ''), moves, replaced_by, essence,
                    run, revision, modified_ns, changed_ns, inode, coalesce(gaps, '[]') FROM media WHERE {condition}"""
        with self._transaction() as database:
            rows = database.execute(query, values).fetchall()
        return [
            MediaEntry._make([*row[:7], Version(*row[7:9]), Stamp(*row[9:12]), json.loads(row[12])]) for row in rows
        ]


_STANDS = "replaced_by IS NULL"


def tagged_time(findings: Findings) -> str | None:
    return None if findings.time_source in (None, "mtime") else str(findings.captured_at)


def enter(database: sqlite3.Connection, report: Report) -> None:
    """What this report takes the place of is no longer sent, but stays known, so that a copy of it counts once."""
    findings, fields = report.findings, report.model_dump(include={"media", "run", "revision", "path"})
    is_same = "SELECT 1 FROM media WHERE id = :media AND run = :run AND revision = :revision"
    if not database.execute(is_same, fields).fetchone():
        database.execute("DELETE FROM outbox WHERE media = ? AND state != 'waiting'", [report.media])
        database.execute("INSERT OR IGNORE INTO media (id) VALUES (?)", [report.media])
        database.execute(
            """UPDATE media SET run = :run, revision = :revision, reported_path = :path, moves = 0,
               status = :status, error = :error, bundle = :bundle, replaced_by = NULL, epoch = NULL, is_lost = 0
               WHERE id = :media""",
            fields | findings.model_dump(include={"status", "error", "bundle"}),
        )
    for media in report.replaced:
        database.execute("DELETE FROM outbox WHERE media = ?", [media])
        database.execute(
            """INSERT INTO media (id, revision, status, replaced_by) VALUES (:old, 0, :status, :new)
               ON CONFLICT DO UPDATE SET replaced_by = :new, is_lost = 0""",
            {"old": media, "status": findings.status, "new": report.media},
        )


def note_move(database: sqlite3.Connection, move: Move) -> None:
    database.execute("UPDATE media SET reported_path = ?, moves = ? WHERE id = ?", [move.path, move.number, move.media])


def note_traits(database: sqlite3.Connection, media: str, traits: Traits) -> None:
    columns = {
        "digest": None if traits.digest == media else traits.digest,
        "gaps": None if traits.gaps is None else json.dumps(traits.gaps),
        "essence": traits.essence,
        "captured_at": traits.captured_at,
        **(traits.stamp._asdict() if traits.stamp else {}),
    }
    changes = ", ".join(f"{name} = coalesce(:{name}, {name})" for name in columns)
    database.execute(f"UPDATE media SET {changes} WHERE id = :media", columns | {"media": media})
