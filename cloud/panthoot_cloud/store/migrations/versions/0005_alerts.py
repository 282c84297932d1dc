"""Alerts that can be withdrawn, and that reach each recipient once."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("alerts", sa.Column("withdrawn", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("deliveries", sa.Column("reached", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("occurrences", sa.Column("watch_id", sa.Integer(), nullable=True))
    op.add_column("occurrences", sa.Column("alert_id", sa.Integer(), nullable=True))
    op.add_column("occurrences", sa.Column("lost_media", sa.String(), nullable=True))
    for column in ("alert_id", "lost_media"):
        op.create_index(op.f(f"ix_occurrences_{column}"), "occurrences", [column])
    op.execute(
        """UPDATE occurrences SET watch_id = (
            SELECT max(watches.id) FROM watches LEFT JOIN individuals ON individuals.id = watches.individual_id
            WHERE coalesce(watches.label, individuals.name) = occurrences.subject)"""
    )
    _link_unsent_alerts()


def _link_unsent_alerts() -> None:
    """An alert names only its first sightings. The others were told of at the same camera and moment."""
    unsent = sa.text(
        "SELECT id, at, sightings FROM alerts WHERE id IN (SELECT alert_id FROM deliveries WHERE due_at IS NOT NULL)"
    )
    link = sa.text(
        """UPDATE occurrences SET alert_id = :alert WHERE (station, camera, told_at) = (
            SELECT station, camera, told_at FROM occurrences WHERE sighting_id = :first AND told_at <= :at
            ORDER BY told_at DESC LIMIT 1)"""
    )
    for alert, at, sightings in op.get_bind().execute(unsent.columns(sightings=sa.JSON)).all():
        if sightings:
            op.get_bind().execute(link, {"alert": alert, "first": sightings[0], "at": at})
