"""The individuals of the catalogue, and the faces that show each."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store.tables import Face, Individual


class ConfirmedFaces(NamedTuple):
    number: int
    cover: int | None
    """The first that has a picture."""


def get_individual(session: Session, individual: int) -> Individual:
    if (found := session.get(Individual, individual)) is None or found.retired:
        raise NotFoundError(f"There is no individual {individual}. It may have been merged into another.")
    return found


def all_individuals(session: Session) -> list[Individual]:
    """In the order of their names."""
    return sorted(session.scalars(select(Individual).where(~Individual.retired)), key=lambda each: each.name.casefold())


def confirmed_faces(session: Session) -> dict[int, ConfirmedFaces]:
    """By individual."""
    own = Face.individual_id == Individual.id
    count = select(func.count()).where(own).scalar_subquery()
    cover = select(Face.id).where(own, Face.has_picture).order_by(Face.id).limit(1).scalar_subquery()
    return {who: ConfirmedFaces(*faces) for who, *faces in session.execute(select(Individual.id, count, cover))}


def varied_faces(session: Session, individual: int, count: int) -> list[int]:
    """A few with pictures, from different days where there are such."""
    query = select(Face.id, Face.encounter).where(Face.individual_id == individual, Face.has_picture)
    faces = session.execute(query.order_by(Face.id.desc()).limit(10 * count)).all()
    one_a_day = {day: face for face, day in faces}.values()
    spaced = [face for face, _ in faces[:: len(faces) // count + 1]]
    return list(dict.fromkeys([*one_a_day, *spaced, *(face for face, _ in faces)]))[:count]


def children_of(session: Session, mother: int) -> list[int]:
    """The eldest first."""
    children = select(Individual.id).filter_by(mother_id=mother, retired=False)
    return list(session.scalars(children.order_by(Individual.born.nulls_last(), Individual.id)))
