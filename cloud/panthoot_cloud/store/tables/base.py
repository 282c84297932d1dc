"""What all tables share, and the one row that describes the database itself."""

import inspect
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


def now() -> datetime:
    """In UTC, without a zone, as SQLite would drop it."""
    return datetime.now(UTC).replace(tzinfo=None)


def columns_of(group: type) -> tuple[str, ...]:
    """The names of the columns that a mixin gives its table."""
    return tuple(inspect.get_annotations(group))


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {list[Any]: JSON, dict[str, Any]: JSON}


class State(Table):
    """One row."""

    __tablename__ = "state"

    id: Mapped[int] = mapped_column(primary_key=True)
    changes: Mapped[int] = mapped_column(BigInteger)
    """Counts write transactions."""
    catalogue_version: Mapped[int]
    """Counts the changes that make fitted galleries, and their matches, stale."""
    labels_version: Mapped[int] = mapped_column(server_default="0")
    """Counts people's corrections of labels, which make refinements stale."""
    face_space: Mapped[str | None]
    """The embedding space in which faces are matched."""
    looked_over: Mapped[int] = mapped_column(server_default="0")
    """The last sighting that was checked for alerts and for repeats."""
    visit_seconds: Mapped[int] = mapped_column(server_default="120")
    """The setting as HQ last ran with it, so that a command in another process finds the same visits."""
    epoch: Mapped[int] = mapped_column(server_default="0")
    """Drawn at random when the database is made or restored, and when a process starts to give receipts."""
    receipted: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """The last change of this epoch that gave any."""
    earlier_epochs: Mapped[list[Any]] = mapped_column(server_default="[]")
    """Pairs of an epoch and the last of its changes that this database holds."""
