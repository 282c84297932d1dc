"""Where and when the cameras stood."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table


class Camera(Table):
    __tablename__ = "cameras"
    __table_args__ = (UniqueConstraint("station", "name"), IDS_NEVER_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    station: Mapped[str]
    name: Mapped[str]
    """Empty for the station's files that no folder assigned."""
    heard_at: Mapped[datetime | None]
    """When its latest file arrived."""

    @property
    def title(self) -> str:
        return f"{self.name or 'unassigned'} ({self.station})"


class Deployment(Table):
    """Never changed: an edit retires it and adds another. Times are local."""

    __tablename__ = "deployments"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    camera_id: Mapped[int] = mapped_column(ForeignKey("cameras.id"))
    place: Mapped[str]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    start: Mapped[datetime]
    end: Mapped[datetime | None]
    utc_offset: Mapped[int | None]
    """In minutes."""
    downtimes: Mapped[list[Any]]
    """Pairs of ISO times between which the camera did not work."""
    retired: Mapped[bool]

    camera: Mapped[Camera] = relationship(lazy="joined")


class Correction(Table):
    """A rule for a station's files, past and future. A condition that is None holds for all."""

    __tablename__ = "corrections"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    station: Mapped[str]
    media_id: Mapped[str | None] = mapped_column(index=True)
    camera: Mapped[str | None]
    folder: Mapped[str | None]
    start: Mapped[datetime | None]
    end: Mapped[datetime | None]
    """With the start, by the camera's own clock."""

    shift: Mapped[int | None] = mapped_column(BigInteger)
    """Seconds to add to the camera's own clock."""
    new_camera: Mapped[str | None]
    retired: Mapped[bool]

    @property
    def effect(self) -> str:
        clock = self.shift is not None and f"clock {'-' if self.shift < 0 else '+'}{timedelta(seconds=abs(self.shift))}"
        return " and ".join(filter(None, [clock or None, self.new_camera and f"camera {self.new_camera}"]))


class Spot(Table):
    """A place in a camera's frame where something is detected day after day without moving."""

    __tablename__ = "spots"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    camera_id: Mapped[int] = mapped_column(ForeignKey("cameras.id"))
    kind: Mapped[str]
    box: Mapped[list[Any]]
    held: Mapped[bool]

    camera: Mapped[Camera] = relationship()
