"""The files that stations reported."""

from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table, now
from panthoot_cloud.store.tables.decisions import MediaDecisions
from panthoot_cloud.store.tables.survey import Camera
from panthoot_core.protocol.messages import Version

if TYPE_CHECKING:
    from panthoot_cloud.store.tables.sightings import Sighting

IS_UNREADABLE = text("status = 'unreadable'")
"""Spelled out, as SQLite uses no partial index for a bound value."""

IS_UNCHECKED = text("checked_by IS NULL AND status != 'unreadable'")


class Media(MediaDecisions, Table):
    __tablename__ = "media"
    __table_args__ = (
        Index("ix_media_by_camera", "camera_id", "taken_at"),
        Index("ix_media_by_time", "taken_at", "id"),
        Index("ix_media_unchecked", "taken_at", "id", sqlite_where=IS_UNCHECKED, postgresql_where=IS_UNCHECKED),
        Index("ix_media_unreadable", "status", "path", sqlite_where=IS_UNREADABLE, postgresql_where=IS_UNREADABLE),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    run: Mapped[int] = mapped_column(BigInteger, default=0, server_default="0")
    revision: Mapped[int]
    moves: Mapped[int] = mapped_column(default=0, server_default="0")
    """The number of its last move since that report."""
    station: Mapped[str]
    camera: Mapped[str | None]
    """As reported, like `captured_at`. Corrections lead from these two to `camera_id` and `taken_at`."""
    path: Mapped[str]
    status: Mapped[str] = mapped_column(index=True)
    error: Mapped[str | None]
    width: Mapped[int | None]
    height: Mapped[int | None]
    duration: Mapped[float]
    frame_rate: Mapped[float | None]
    captured_at: Mapped[datetime | None]
    time_source: Mapped[str | None]
    time_is_guess: Mapped[bool]
    bundle: Mapped[str]
    species_space: Mapped[str | None]
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)

    camera_id: Mapped[int] = mapped_column(server_default="0")
    taken_at: Mapped[datetime | None]
    """Local time. None if the file has none, or one that cannot be true."""
    shift: Mapped[int | None] = mapped_column(BigInteger)
    """The seconds that a correction added."""

    assigned: Mapped[Camera] = relationship(primaryjoin="foreign(Media.camera_id) == Camera.id", viewonly=True)
    sightings: Mapped[list["Sighting"]] = relationship(back_populates="media")
    empty_file: Mapped["EmptyFile | None"] = relationship(back_populates="media", cascade="all, delete-orphan")

    @property
    def version(self) -> Version:
        return Version(self.run, self.revision)


class EmptyFile(Table):
    """A readable file in which an analysis found nothing."""

    __tablename__ = "empty_files"
    __table_args__ = (
        Index("ix_empty_files_by_near_miss", "is_empty", "checked", "near_miss", "id"),
        Index("ix_empty_files_by_draw", "is_empty", "has_picture", "checked", "media_id"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    media_id: Mapped[str] = mapped_column(ForeignKey("media.id", ondelete="CASCADE"), unique=True)
    is_empty: Mapped[bool]
    """False once a later analysis has found something. The row stays for the log."""
    near_miss: Mapped[float]
    has_faint_person: Mapped[bool]
    has_picture: Mapped[bool]

    checked: Mapped[bool]
    checked_by: Mapped[str | None]
    """These two are people's, and analysis writes neither."""

    jpeg: Mapped[bytes | None] = mapped_column(deferred=True)

    media: Mapped[Media] = relationship(back_populates="empty_file")


class Replaced(Table):
    """Media that a report of this run and revision replaced. Its own report, on an old stick, cannot bring it back."""

    __tablename__ = "replaced"

    id: Mapped[str] = mapped_column(primary_key=True)
    station: Mapped[str]
    run: Mapped[int] = mapped_column(BigInteger)
    revision: Mapped[int]
