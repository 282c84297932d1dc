"""Stations' keys; files' runs, moves and replacements; the last change that gave a receipt."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("stations", sa.Column("key", sa.LargeBinary()))
    op.add_column("stations", sa.Column("former_key", sa.LargeBinary()))
    op.add_column("stations", sa.Column("address", sa.String()))
    op.add_column("stations", sa.Column("renames", sa.Integer(), server_default="0", nullable=False))
    op.add_column("media", sa.Column("run", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("media", sa.Column("moves", sa.Integer(), server_default="0", nullable=False))
    unreadable = sa.text("status = 'unreadable'")
    op.create_index(
        "ix_media_unreadable", "media", ["status", "path"], sqlite_where=unreadable, postgresql_where=unreadable
    )
    op.add_column("early_pictures", sa.Column("is_move", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("state", sa.Column("receipted", sa.BigInteger(), server_default="0", nullable=False))
    op.execute("UPDATE state SET receipted = changes")
    op.create_table(
        "replaced",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_replaced")),
    )
