"""What people enter about visits, which is kept on files and sightings, and indexes to list visits by."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("state", sa.Column("visit_seconds", sa.Integer(), server_default="120", nullable=False))
    op.add_column("sightings", sa.Column("details", sa.JSON()))
    op.add_column("media", sa.Column("checked_by", sa.String()))
    op.add_column("media", sa.Column("starts_visit", sa.Boolean()))
    op.add_column("media", sa.Column("joined_to", sa.String()))
    op.create_index("ix_media_by_time", "media", ["taken_at", "id"])
    unchecked = sa.text("checked_by IS NULL AND status != 'unreadable'")
    op.create_index(
        "ix_media_unchecked", "media", ["taken_at", "id"], sqlite_where=unchecked, postgresql_where=unchecked
    )
