"""Labels that people gave in other tools, and the files that they are about."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table

IS_UNUSED = text("(media_id IS NULL OR problem IS NOT NULL)")
"""Of an entry that waits for its file, or could not be applied to it."""


class History(Table):
    """One import."""

    __tablename__ = "histories"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    action_id: Mapped[int | None]
    retired: Mapped[bool]


class HistoryEntry(Table):
    """All that one import says of one file."""

    __tablename__ = "history_entries"
    __table_args__ = (
        Index("ix_history_entries_unused", "history_id", "id", sqlite_where=IS_UNUSED, postgresql_where=IS_UNUSED),
        Index("ix_history_entries_by_event", "history_id", "event"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    history_id: Mapped[int] = mapped_column(ForeignKey("histories.id"))
    source: Mapped[str]
    """The table and its line."""
    path: Mapped[str]
    at: Mapped[datetime | None] = mapped_column(index=True)
    place: Mapped[str]
    camera: Mapped[str]
    """These four are as the table gives them, and may be empty."""
    statements: Mapped[list[Any]]
    event: Mapped[str | None]
    event_statements: Mapped[list[Any]]
    """Of a run of files, in any of which the animals may be."""
    ends_event: Mapped[bool]
    original: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """Its rows of a Camtrap DP package, which exports pass on until the file is there."""

    media_id: Mapped[str | None]
    problem: Mapped[str | None]
    """Why it was not applied to that file."""
