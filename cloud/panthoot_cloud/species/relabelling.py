"""What follows when a sighting's label changes."""

from sqlalchemy.orm import Session

from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Sighting
from panthoot_core.species.taxonomy import Taxon, ape_species


def follow_label(session: Session, sighting: Sighting) -> None:
    """Its faces move to that species' gallery, unless a person has judged them."""
    species = ape_species(Taxon(sighting.label, tuple(sighting.lineage)))
    for face in sighting.faces:
        if face.verdict is None and face.species != species:
            face.species, face.match = species, None
            state_of(session).catalogue_version += 1
