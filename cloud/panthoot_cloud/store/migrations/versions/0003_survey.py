"""Cameras, deployments and corrections; alerts; roles; what HQ refused; epochs."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _change_schema()
    op.execute(
        """INSERT INTO cameras (station, name, heard_at)
           SELECT station, coalesce(camera, ''), max(received_at) FROM media GROUP BY station, coalesce(camera, '')"""
    )
    op.execute(
        """UPDATE media SET
           camera_id = (SELECT id FROM cameras WHERE station = media.station AND name = coalesce(media.camera, '')),
           taken_at = CASE WHEN captured_at >= '2002-01-01' AND date(captured_at) <= date(received_at)
                      THEN captured_at END"""
    )
    op.execute(
        "UPDATE sightings SET (camera_id, taken_at) = (SELECT camera_id, taken_at FROM media WHERE id = media_id)"
    )
    op.execute(
        f"""UPDATE state SET epoch = {secrets.randbelow(2**31 - 1) + 1},
            looked_over = (SELECT coalesce(max(id), 0) FROM sightings)"""
    )


def _change_schema() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.Column("sightings", sa.JSON(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cameras",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("heard_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cameras")),
        sa.UniqueConstraint("station", "name", name=op.f("uq_cameras_station")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "corrections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("media_id", sa.String(), nullable=True),
        sa.Column("camera", sa.String(), nullable=True),
        sa.Column("folder", sa.String(), nullable=True),
        sa.Column("start", sa.DateTime(), nullable=True),
        sa.Column("end", sa.DateTime(), nullable=True),
        sa.Column("shift", sa.BigInteger(), nullable=True),
        sa.Column("new_camera", sa.String(), nullable=True),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corrections")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_corrections_media_id"), "corrections", ["media_id"])
    op.create_table(
        "occurrences",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("camera", sa.String(), nullable=False),
        sa.Column("sighting_id", sa.Integer(), nullable=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("told_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_occurrences")),
        sa.UniqueConstraint("sighting_id", "subject", name=op.f("uq_occurrences_sighting_id")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_occurrences_by_source", "occurrences", ["station", "camera", "subject", "told_at"])
    op.create_index(op.f("ix_occurrences_told_at"), "occurrences", ["told_at"])
    op.create_table(
        "refusals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("cause", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_refusals")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_refusals_station"), "refusals", ["station"])
    op.create_table(
        "deliveries",
        sa.Column("alert_id", sa.Integer(), nullable=False),
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("delivered", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("fk_deliveries_alert_id")),
        sa.PrimaryKeyConstraint("alert_id", "destination", name=op.f("pk_deliveries")),
    )
    op.create_index(op.f("ix_deliveries_due_at"), "deliveries", ["due_at"])
    op.create_table(
        "deployments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("camera_id", sa.Integer(), nullable=False),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("start", sa.DateTime(), nullable=False),
        sa.Column("end", sa.DateTime(), nullable=True),
        sa.Column("utc_offset", sa.Integer(), nullable=True),
        sa.Column("downtimes", sa.JSON(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["camera_id"], ["cameras.id"], name=op.f("fk_deployments_camera_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deployments")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "spots",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("camera_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("box", sa.JSON(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["camera_id"], ["cameras.id"], name=op.f("fk_spots_camera_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spots")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "watches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("lineage", sa.JSON(), nullable=False),
        sa.Column("individual_id", sa.Integer(), nullable=True),
        sa.Column("after", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["individual_id"], ["individuals.id"], name=op.f("fk_watches_individual_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_watches")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "originals",
        sa.Column("sighting_id", sa.Integer(), nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=True),
        sa.Column("refusal", sa.String(), nullable=True),
        sa.Column("answered", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name=op.f("fk_originals_sighting_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sighting_id", name=op.f("pk_originals")),
    )
    op.create_table(
        "credentials",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_credentials")),
    )
    op.create_index("ix_matches_by_decision", "matches", ["decision", "face_id"])
    op.create_index("ix_faces_by_verdict", "faces", ["verdict", "id", "species", "sighting_id"])
    op.add_column("individuals", sa.Column("sex", sa.String(), nullable=True))
    op.add_column("individuals", sa.Column("age_class", sa.String(), nullable=True))
    op.add_column("individuals", sa.Column("notes", sa.String(), server_default="", nullable=False))
    op.add_column("media", sa.Column("frame_rate", sa.Double(), nullable=True))
    op.add_column("media", sa.Column("camera_id", sa.Integer(), server_default="0", nullable=False))
    op.add_column("media", sa.Column("taken_at", sa.DateTime(), nullable=True))
    op.add_column("media", sa.Column("shift", sa.BigInteger(), nullable=True))
    op.create_index("ix_media_by_camera", "media", ["camera_id", "taken_at"])
    op.create_index(op.f("ix_media_status"), "media", ["status"])
    op.add_column("sightings", sa.Column("history", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("sightings", sa.Column("camera_id", sa.Integer(), server_default="0", nullable=False))
    op.add_column("sightings", sa.Column("taken_at", sa.DateTime(), nullable=True))
    op.add_column("sightings", sa.Column("spot_id", sa.Integer(), nullable=True))
    op.add_column("sightings", sa.Column("held", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.drop_index(op.f("ix_sightings_label"), table_name="sightings")
    op.create_index("ix_sightings_by_camera", "sightings", ["camera_id", "id", "label", "taken_at", "held"])
    op.create_index(
        "ix_sightings_by_label",
        "sightings",
        ["label", "id", "camera_id", "taken_at", "held", "kind", "corrected_by", "stage"],
    )
    op.create_index("ix_sightings_by_time", "sightings", ["taken_at", "id", "camera_id", "label", "held"])
    op.create_index(op.f("ix_sightings_spot_id"), "sightings", ["spot_id"])
    op.add_column("state", sa.Column("looked_over", sa.Integer(), server_default="0", nullable=False))
    op.add_column("state", sa.Column("labels_version", sa.Integer(), server_default="0", nullable=False))
    op.add_column("state", sa.Column("epoch", sa.Integer(), server_default="0", nullable=False))
    op.add_column("state", sa.Column("earlier_epochs", sa.JSON(), server_default="[]", nullable=False))
    with op.batch_alter_table("state") as state:
        state.alter_column("changes", type_=sa.BigInteger())
    op.add_column("stations", sa.Column("refused", sa.Integer(), server_default="0", nullable=False))
    op.add_column("tokens", sa.Column("label", sa.String(), nullable=True))
    op.add_column("users", sa.Column("role", sa.String(), server_default="admin", nullable=False))
