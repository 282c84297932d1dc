"""Bringing every face into the space of HQ's own embedder, from its stored crop, and switching to that space."""

from collections import defaultdict

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Embedding, Face, Individual, Media, Sighting
from panthoot_core.bundles.manifest import EmbedderEntry
from panthoot_core.inference.models import Embedder
from panthoot_core.vision import vectors
from panthoot_core.vision.pictures import from_jpeg

BATCH = 16
MEDIA_PER_REQUEST = 200


def embed_some(store: Store, embedder: Embedder[EmbedderEntry]) -> int:
    """Embed one batch of the crops that lack a vector in this space, confirmed faces first. Gives how many."""
    space = embedder.entry.fingerprint
    query = select(Face.id, Face.jpeg).where(_lacking(space), Face.jpeg.is_not(None))
    with store.reading() as session:
        crops = session.execute(query.order_by(Face.individual_id.is_(None), Face.id).limit(BATCH)).all()
    if crops:
        embedded = embedder.embed([from_jpeg(jpeg) for _, jpeg in crops if jpeg])
        with store.writing() as session:
            for (number, _), vector in zip(crops, embedded, strict=True):
                face = session.scalar(select(Face).where(Face.id == number, _lacking(space)))
                if face:
                    face.embeddings.append(Embedding(space=space, vector=vectors.pack(vector)))
                    state = state_of(session)
                    state.catalogue_version += face.individual_id is not None and state.face_space == space
    return len(crops)


def individuals_lost_by(session: Session, space: str) -> list[str]:
    """The names of those with confirmed faces, none of which has a vector in this space."""
    theirs = select(Face.id).where(Face.individual_id == Individual.id)
    lost = select(Individual.name).where(theirs.exists(), ~theirs.where(has_vector(space)).exists())
    return sorted(session.scalars(lost))


def switch_space(store: Store, space: str) -> list[str]:
    """Match in this space from now on, unless that would lose individuals: then give their names."""
    with store.reading() as session:
        if lost := individuals_lost_by(session, space):
            return lost
    with store.writing() as session:
        if not (lost := individuals_lost_by(session, space)):
            state = state_of(session)
            state.face_space = space
            state.catalogue_version += 1
    return lost


def lacking_pictures(session: Session, space: str) -> dict[str, list[str]]:
    """By station, the media with faces that cannot be brought into this space for want of a crop."""
    query = select(Media.station, Media.id).join(Sighting).join(Face).where(_lacking(space), Face.jpeg.is_(None))
    lacking: dict[str, dict[str, None]] = defaultdict(dict)
    for station, media in session.execute(query.order_by(Face.individual_id.is_(None), Face.id)):
        lacking[station][media] = None
    return {station: list(media)[:MEDIA_PER_REQUEST] for station, media in lacking.items()}


def _lacking(space: str) -> ColumnElement[bool]:
    """What a reviewer says is no ape may be a person, whose face is never embedded."""
    return ~has_vector(space) & (Face.species != NO_APE)


def has_vector(space: str | None) -> ColumnElement[bool]:
    return Face.embeddings.any(Embedding.space == space)
