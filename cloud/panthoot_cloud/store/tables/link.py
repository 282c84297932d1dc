"""What HQ keeps of its dealings with stations."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table, now


class Station(Table):
    __tablename__ = "stations"

    name: Mapped[str] = mapped_column(primary_key=True)
    heard_at: Mapped[datetime]
    status: Mapped[dict[str, Any]]
    """Its latest `StationStatus`; empty before the first."""
    refused: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many of its messages HQ could not accept."""
    key: Mapped[bytes | None]
    """The public key by which it is known. None until it has shown one."""
    former_key: Mapped[bytes | None]
    """That of the computer which this one replaced."""
    address: Mapped[str | None]
    """The name that it gives itself, and so its topics. It is not its name here if another station had that."""
    renames: Mapped[int] = mapped_column(default=0, server_default="0")


class Credential(Table):
    """An account at the broker that HQ made."""

    __tablename__ = "credentials"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str | None]
    """As Mosquitto keeps it. None once it is revoked."""


class Rollout(Table):
    __tablename__ = "rollouts"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    bundle: Mapped[str]
    title: Mapped[str]
    stations: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """None stands for all."""
    actor: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    withdrawn: Mapped[bool] = mapped_column(default=False)
    withdrawn_from: Mapped[list[Any]] = mapped_column(default=list)


class EarlyPicture(Table):
    """A picture, or a move, that overtook its report."""

    __tablename__ = "early_pictures"

    id: Mapped[bytes] = mapped_column(primary_key=True)
    station: Mapped[str]
    media_id: Mapped[str] = mapped_column(index=True)
    payload: Mapped[bytes]
    is_move: Mapped[bool] = mapped_column(default=False, server_default=false())


class Original(Table):
    """A request for a sighting's picture, large and without any blur, and the station's answer."""

    __tablename__ = "originals"

    sighting_id: Mapped[int] = mapped_column(ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True)
    jpeg: Mapped[bytes | None] = mapped_column(deferred=True)
    refusal: Mapped[str | None]
    answered: Mapped[bool] = mapped_column(default=False)
    wants_face: Mapped[bool] = mapped_column(default=False, server_default=false())
    """HQ asked for it to look for an ape's face, and has not looked yet."""


class Refusal(Table):
    """A message that HQ could not accept, set aside."""

    __tablename__ = "refusals"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    station: Mapped[str] = mapped_column(index=True)
    channel: Mapped[str]
    cause: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    payload: Mapped[bytes] = mapped_column(deferred=True)
