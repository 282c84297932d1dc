"""What reviewers decide about people: whether a sighting is hidden, and that no vector of a person's face is kept."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_FACES_OF_PEOPLE = """
    SELECT faces.id FROM faces JOIN sightings ON sightings.id = faces.sighting_id
    WHERE sightings.label IN ('person', 'human', 'vehicle') AND sightings.corrected_by IS NOT NULL
    AND faces.individual_id IS NULL
"""


def upgrade() -> None:
    op.add_column("sightings", sa.Column("private", sa.Boolean()))
    op.execute(f"DELETE FROM embeddings WHERE face_id IN ({_FACES_OF_PEOPLE})")
    op.execute(f"DELETE FROM matches WHERE face_id IN ({_FACES_OF_PEOPLE})")
    op.execute(f"UPDATE faces SET species = 'no ape' WHERE id IN ({_FACES_OF_PEOPLE})")
