"""Deleting a sighting that no analysis finds and no person vouches for."""

from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Sighting


def remove_sighting(session: Session, sighting: Sighting) -> None:
    for face in sighting.faces:
        session.delete(face)
    session.delete(sighting)
