"""Who may come in, and what they did."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from panthoot_cloud.store.tables.base import IDS_NEVER_REUSED, Table, now

Role = Literal["viewer", "reviewer", "admin"]
"""Each may do all that the one before it may."""


class User(Table):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str | None]
    role: Mapped[Role] = mapped_column(String, server_default="admin")


class Token(Table):
    """A sign-in link, a browser's session or a program's key. Only its hash is kept."""

    __tablename__ = "tokens"

    hash: Mapped[str] = mapped_column(primary_key=True)
    purpose: Mapped[str]
    user_name: Mapped[str] = mapped_column(ForeignKey("users.name"))
    expires_at: Mapped[datetime]
    label: Mapped[str | None]


class Action(Table):
    """The log of what people did."""

    __tablename__ = "actions"
    __table_args__ = IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    summary: Mapped[str]
    actor: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    before: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """The earlier values of the rows that it changed, by table and id."""
    undone: Mapped[bool] = mapped_column(default=False)
    part_of: Mapped[int | None]
    """The action that it carries on, and with which it is undone."""
