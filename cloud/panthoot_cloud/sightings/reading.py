"""Stored sightings and their files, by id."""

from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.store.tables import Face, Media, Sighting


def get_sighting(session: Session, sighting: int) -> Sighting:
    if (found := session.get(Sighting, sighting)) is None:
        raise NotFoundError(f"There is no sighting {sighting}.")
    return found


def get_media(session: Session, media: str) -> Media:
    if (found := session.get(Media, media)) is None:
        raise NotFoundError("There is no such file.")
    return found


def load_sightings(session: Session, ids: Sequence[int]) -> list[Sighting]:
    """Those that exist, in this order, with their files, cameras, faces and matches."""
    query = select(Sighting).options(
        joinedload(Sighting.media).options(joinedload(Media.assigned), joinedload(Media.empty_file)),
        selectinload(Sighting.faces).joinedload(Face.match),
    )
    found = {each.id: each for each in session.scalars(query.where(Sighting.id.in_(ids)))}
    return [found[number] for number in ids if number in found]


def files_with_hidden_sightings(session: Session, files: Collection[str]) -> set[str]:
    """Those of these in which a person has hidden one."""
    hidden = select(Sighting.media_id).where(Sighting.media_id.in_(files), Sighting.private.is_(True))
    return set(session.scalars(hidden))


def damaged_files(session: Session, offset: int, limit: int) -> Sequence[Media]:
    """Those that were unreadable, or read only in part, the latest first."""
    damaged = select(Media).where(Media.status.in_(["unreadable", "partial"]))
    return session.scalars(damaged.order_by(Media.received_at.desc(), Media.id).offset(offset).limit(limit)).all()
