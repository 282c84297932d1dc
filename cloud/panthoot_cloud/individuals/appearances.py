"""The sightings in which an individual appears."""

from datetime import datetime

from sqlalchemy import ColumnElement, Select, func, select, union_all
from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Face, Match, Sighting

_NAMED = Sighting.individual_id.is_not(None)
_FACES = select(Face.sighting_id).where(Face.sighting_id.is_not(None))

_CONFIRMED = union_all(
    _FACES.add_columns(Face.individual_id).where(Face.individual_id.is_not(None)),
    select(Sighting.id, Sighting.individual_id).where(_NAMED),
).subquery()

CONFIRMED = select(_CONFIRMED.c.sighting_id, _CONFIRMED.c.individual_id)
"""Pairs of a sighting and an individual that a person saw in it, by its face or otherwise. A pair may come twice."""

MATCHED = (
    _FACES.add_columns(Match.individual_id)
    .join(Match)
    .where(Match.individual_id.is_not(None))
    .where(~Face.is_own | Face.sighting_id.not_in(select(Sighting.id).where(_NAMED).correlate(None)))
)
"""The machine's pairs, less those of animals that a person has named."""


def shows_individual(individual: int) -> ColumnElement[bool]:
    """By a person's word or the machine's match."""
    matched = MATCHED.with_only_columns(Face.sighting_id).where(Match.individual_id == individual)
    return Sighting.id.in_(_confirmed_as(individual).union_all(matched))


def last_confirmed(session: Session, individual: int) -> datetime | None:
    times = select(Sighting.taken_at).where(Sighting.id.in_(_confirmed_as(individual)))
    return max(filter(None, session.scalars(times)), default=None)


def count_untimed(session: Session, individual: int) -> int:
    untimed = select(func.count()).where(shows_individual(individual), Sighting.taken_at.is_(None), ~Sighting.held)
    return session.scalars(untimed).one()


def _confirmed_as(individual: int) -> Select[int | None]:
    return select(_CONFIRMED.c.sighting_id).where(_CONFIRMED.c.individual_id == individual)
