"""Imported labels, and actions that are undone with another."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("actions", sa.Column("part_of", sa.Integer()))
    op.create_table(
        "histories",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("action_id", sa.Integer()),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_histories")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "history_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("history_id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("source", "path", "place", "camera")),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("statements", "event_statements", "original")),
        *(sa.Column(name, sa.String()) for name in ("event", "media_id", "problem")),
        sa.Column("at", sa.DateTime()),
        sa.Column("ends_event", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["history_id"], ["histories.id"], name=op.f("fk_history_entries_history_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_history_entries")),
        sqlite_autoincrement=True,
    )
    unused = sa.text("(media_id IS NULL OR problem IS NOT NULL)")
    op.create_index(
        "ix_history_entries_unused",
        "history_entries",
        ["history_id", "id"],
        sqlite_where=unused,
        postgresql_where=unused,
    )
    op.create_index("ix_history_entries_by_event", "history_entries", ["history_id", "event"])
    op.create_index("ix_history_entries_at", "history_entries", ["at"])
