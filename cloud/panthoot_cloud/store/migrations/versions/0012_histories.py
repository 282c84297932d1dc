"""Empty files, names without a face, and life histories."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "empty_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("media_id", sa.String(), nullable=False),
        sa.Column("is_empty", sa.Boolean(), nullable=False),
        sa.Column("near_miss", sa.Double(), nullable=False),
        sa.Column("has_faint_person", sa.Boolean(), nullable=False),
        sa.Column("has_picture", sa.Boolean(), nullable=False),
        sa.Column("checked", sa.Boolean(), nullable=False),
        sa.Column("checked_by", sa.String()),
        sa.Column("jpeg", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["media_id"], ["media.id"], name=op.f("fk_empty_files_media_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_empty_files")),
        sa.UniqueConstraint("media_id", name=op.f("uq_empty_files_media_id")),
        sqlite_autoincrement=True,
    )
    op.execute(
        """INSERT INTO empty_files (media_id, is_empty, near_miss, has_faint_person, has_picture, checked)
           SELECT id, true, 0, false, false, false FROM media WHERE status != 'unreadable'
           AND NOT EXISTS (SELECT 1 FROM sightings WHERE media_id = media.id AND track >= 0) ORDER BY received_at"""
    )
    op.create_index("ix_empty_files_by_near_miss", "empty_files", ["is_empty", "checked", "near_miss", "id"])
    op.create_index("ix_empty_files_by_draw", "empty_files", ["is_empty", "has_picture", "checked", "media_id"])

    op.add_column("sightings", sa.Column("individual_id", sa.Integer()))
    op.add_column("sightings", sa.Column("named_by", sa.String()))
    named = sa.text("individual_id IS NOT NULL")
    op.create_index(
        "ix_sightings_by_individual", "sightings", ["individual_id", "id"], sqlite_where=named, postgresql_where=named
    )
    op.add_column("originals", sa.Column("wants_face", sa.Boolean(), server_default=sa.false(), nullable=False))

    op.add_column("individuals", sa.Column("former_age_classes", sa.JSON(), server_default="[]", nullable=False))
    op.add_column(
        "individuals", sa.Column("birth_is_estimate", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("individuals", sa.Column("mother_id", sa.Integer()))
    for name in ("born", "died", "community"):
        op.add_column("individuals", sa.Column(name, sa.String()))
