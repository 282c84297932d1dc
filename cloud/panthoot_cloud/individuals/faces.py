"""Stored faces: the queues that people review, and the groups among them."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store.tables import Face, Match

FaceFilter = Literal["unreviewed", "confirmed", "unidentifiable", "known", "unsure", "new"]

_WITH_MATCHES = select(Face).options(selectinload(Face.match))


class Group(BaseModel):
    id: int
    species: str
    faces: list[int]


def get_face(session: Session, face: int) -> Face:
    if (found := session.get(Face, face)) is None:
        raise NotFoundError(f"There is no face {face}.")
    return found


def find_faces(
    session: Session, state: FaceFilter | None, individual: int | None, group: int | None, before: int, limit: int
) -> Sequence[Face]:
    """The latest first."""
    query, order = select(Face.id), Face.id
    if state in ("confirmed", "unidentifiable"):
        query = query.where(Face.verdict == state)
    elif state:
        query = query.where(Face.verdict.is_(None), Face.species != NO_APE)
    else:
        query = query.where(Face.verdict.is_distinct_from("withdrawn"), Face.species != NO_APE)
    if state in ("known", "unsure", "new"):
        query, order = query.join(Match).where(Match.decision == state), Match.face_id
    if individual is not None:
        own = select(Face.id).filter_by(individual_id=individual).correlate(None)
        query = query.where(
            Face.id.in_(own.union_all(select(Match.face_id).filter_by(individual_id=individual).correlate(None)))
        )
    if group is not None:
        query = query.where(Face.id.in_(select(Match.face_id).filter_by(group=group).correlate(None)))
    ids = session.scalars(query.where(order < before).order_by(order.desc()).limit(limit)).all()
    return session.scalars(_WITH_MATCHES.where(Face.id.in_(ids)).order_by(Face.id.desc())).all()


def largest_groups(session: Session, offset: int, limit: int) -> list[Group]:
    largest = (
        select(Match.group)
        .where(Match.group.is_not(None))
        .group_by(Match.group)
        .order_by(func.count().desc(), Match.group)
    )
    members: dict[int | None, list[int]] = {group: [] for group in session.scalars(largest.offset(offset).limit(limit))}
    species: dict[int | None, str] = {}
    query = select(Match.group, Face.species, Face.id).join(Face).where(Match.group.in_(members))
    for group, species[group], face in session.execute(query):
        members[group].append(face)
    return [Group(id=group, species=species[group], faces=sorted(faces)) for group, faces in members.items() if faces]
