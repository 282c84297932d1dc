"""A person's label in columns of its own, in the sightings and in the log; which face is its animal's own."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_ACTIONS = sa.table("actions", sa.column("id"), sa.column("before", sa.JSON()))


def upgrade() -> None:
    op.add_column("sightings", sa.Column("corrected_label", sa.String()))
    op.add_column("sightings", sa.Column("corrected_lineage", sa.JSON()))
    corrected = "SELECT id FROM sightings WHERE corrected_by IS NOT NULL"  # an index has these, without the large rows
    op.execute(f"UPDATE sightings SET corrected_label = label, corrected_lineage = lineage WHERE id IN ({corrected})")
    op.add_column("faces", sa.Column("is_own", sa.Boolean(), server_default=sa.true(), nullable=False))
    op.execute("UPDATE faces SET is_own = false WHERE face_track > 0")

    database = op.get_bind()
    for action in database.scalars(sa.select(_ACTIONS.c.id)).all():
        before = database.scalars(sa.select(_ACTIONS.c.before).where(_ACTIONS.c.id == action)).one()
        if sightings := before.get("sightings"):
            for was in sightings.values():
                for part in ("label", "lineage"):
                    was[f"corrected_{part}"] = was[part] if was["corrected_by"] else None
            database.execute(_ACTIONS.update().where(_ACTIONS.c.id == action).values(before=before))
