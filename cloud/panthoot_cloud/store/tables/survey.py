"""Where and when the cameras stood."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint, false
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
    """A rule for a station's files. A condition that is None holds for all."""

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
    is_listed: Mapped[bool] = mapped_column(default=False, server_default=false())
    """It holds only for the files that are `Listed` for it: one card, or one run of the clock."""
    shown: Mapped[datetime | None]
    """What the clock was seen to show, by which that run is found."""

    shift: Mapped[int | None] = mapped_column(BigInteger)
    """Seconds to add to the camera's own clock."""
    new_camera: Mapped[str | None]
    retired: Mapped[bool]

    @property
    def effect(self) -> str:
        clock = self.shift is not None and f"clock {'-' if self.shift < 0 else '+'}{timedelta(seconds=abs(self.shift))}"
        return " and ".join(filter(None, [clock or None, self.new_camera and f"camera {self.new_camera}"]))


class Listed(Table):
    __tablename__ = "listed_files"

    correction_id: Mapped[int] = mapped_column(ForeignKey("corrections.id"), primary_key=True)
    media_id: Mapped[str] = mapped_column(primary_key=True, index=True)
    followed: Mapped[bool]
    """It came after the correction was made, and its clock had run on."""


class Spot(Table):
    """A place in a camera's frame where the same thing is detected day after day without moving."""

    __tablename__ = "spots"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    camera_id: Mapped[int] = mapped_column(ForeignKey("cameras.id"))
    kind: Mapped[str]
    box: Mapped[list[Any]]
    jpeg: Mapped[bytes | None]
    seen_at: Mapped[datetime | None]
    """With the picture, of the sighting that others must be like. Spots from before version 6 have neither."""
    held: Mapped[bool]

    camera: Mapped[Camera] = relationship()
