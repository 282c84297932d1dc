"""What to raise an alert for, and the alerts raised."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table, now


class Watch(Table):
    """A species or an individual."""

    __tablename__ = "watches"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    label: Mapped[str | None]
    lineage: Mapped[list[Any]]
    individual_id: Mapped[int | None] = mapped_column(ForeignKey("individuals.id"))
    after: Mapped[int]
    """Sightings up to this one came before the watch."""


class Alert(Table):
    __tablename__ = "alerts"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    station: Mapped[str]
    title: Mapped[str]
    body: Mapped[str]
    sightings: Mapped[list[Any]]
    """The ids of the first few."""
    at: Mapped[datetime] = mapped_column(default=now)
    withdrawn: Mapped[bool] = mapped_column(default=False, server_default=false())
    """All that it told of turned out to be something else before every destination had it."""

    deliveries: Mapped[list["Delivery"]] = relationship(lazy="selectin", order_by="Delivery.destination")


class Occurrence(Table):
    """Something worth an alert. It waits until one tells of it."""

    __tablename__ = "occurrences"
    __table_args__ = (
        UniqueConstraint("sighting_id", "subject"),
        Index("ix_occurrences_by_source", "station", "camera", "subject", "told_at"),
        IDS_NEVER_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    subject: Mapped[str]
    watch_id: Mapped[int | None]
    """None for what is always watched. The watch may have been stopped since."""
    station: Mapped[str]
    camera: Mapped[str]
    """As the station names it."""
    sighting_id: Mapped[int | None]
    lost_media: Mapped[str | None] = mapped_column(index=True)
    """In place of a sighting that a restore took away: its file, which is no news when the station sends it again."""
    at: Mapped[datetime]
    told_at: Mapped[datetime | None] = mapped_column(index=True)
    alert_id: Mapped[int | None] = mapped_column(index=True)


class Delivery(Table):
    __tablename__ = "deliveries"

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id"), primary_key=True)
    destination: Mapped[str] = mapped_column(primary_key=True)
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """None once it is delivered, withdrawn or given up."""
    delivered: Mapped[bool] = mapped_column(default=False)
    reached: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    """Hashes of the destination's recipients that have the alert."""

    @property
    def in_part(self) -> bool:
        return bool(self.reached) and not self.delivered
