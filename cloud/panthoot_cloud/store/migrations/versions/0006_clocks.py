"""Corrections that hold for a list of files, and spots that have a picture."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_CARD_FOLDER = re.compile(r"(^|/)(DCIM|PRIVATE|AVCHD|[1-9]\d\d(?!\d{5})[0-9A-Z_]{5})(/|$)", re.IGNORECASE)
_FORTNIGHT = 14 * 86_400


def upgrade() -> None:
    op.add_column("corrections", sa.Column("is_listed", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("corrections", sa.Column("shown", sa.DateTime(), nullable=True))
    op.add_column("spots", sa.Column("jpeg", sa.LargeBinary(), nullable=True))
    op.add_column("spots", sa.Column("seen_at", sa.DateTime(), nullable=True))
    op.create_table(
        "listed_files",
        sa.Column("correction_id", sa.Integer(), nullable=False),
        sa.Column("media_id", sa.String(), nullable=False),
        sa.Column("followed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["correction_id"], ["corrections.id"], name=op.f("fk_listed_files_correction_id")),
        sa.PrimaryKeyConstraint("correction_id", "media_id", name=op.f("pk_listed_files")),
    )
    op.create_index(op.f("ix_listed_files_media_id"), "listed_files", ["media_id"])
    _list_files()


def _list_files() -> None:
    """A correction of a card, or of a reset, keeps the files that it has, and takes no other card's or reset's."""
    connection = op.get_bind()
    rules = connection.execute(
        sa.text("SELECT id, station, folder, shift, new_camera FROM corrections WHERE media_id IS NULL")
    )
    for rule in rules.mappings().all():
        if _CARD_FOLDER.search(rule["folder"] or ""):
            files = "substr(path, 1, length(:folder) + 1) = :folder || '/'"
        elif abs(rule["shift"] or 0) >= _FORTNIGHT and not rule["new_camera"]:
            files = "shift IS NOT NULL"
        else:
            continue
        listing = f"INSERT INTO listed_files SELECT :id, id, false FROM media WHERE station = :station AND {files}"
        connection.execute(sa.text(listing), dict(rule))
        connection.execute(sa.text("UPDATE corrections SET is_listed = true WHERE id = :id"), dict(rule))
