"""The sightings in which an individual appears."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Face, Match, Sighting


def shows_individual(individual: int) -> ColumnElement[bool]:
    """By a person's word or the machine's match."""
    faces = select(Face.sighting_id)
    matched = faces.join(Match).where(Match.individual_id == individual)
    return Sighting.id.in_(faces.filter_by(individual_id=individual).union_all(matched))


def count_untimed(session: Session, individual: int) -> int:
    untimed = select(func.count()).where(shows_individual(individual), Sighting.taken_at.is_(None), ~Sighting.held)
    return session.scalars(untimed).one()
