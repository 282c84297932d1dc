"""Which labels the sightings have, and which of those still wait for a person."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.sightings.relabelling import BY_NAME
from panthoot_cloud.store.tables import Sighting
from panthoot_core.species.taxonomy import Lineage

UNJUDGED = Sighting.corrected_by.is_(None) & Sighting.stage.is_distinct_from(BY_NAME) & ~Sighting.held


def labels_in_use(session: Session) -> dict[str, Lineage]:
    """One step through the index for each, however many sightings there are."""
    found: dict[str, Lineage] = {}
    query, last = select(Sighting.label, Sighting.lineage).order_by(Sighting.label).limit(1), ""
    while row := session.connection().execute(query.where(Sighting.label > last)).first():
        found[last := row.label] = tuple(row.lineage)
    return found
