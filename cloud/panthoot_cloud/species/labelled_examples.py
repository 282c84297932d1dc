"""People's word goes on teaching under a new species embedder: HQ embeds the pictures that they judged."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from panthoot_cloud.sightings.relabelling import BY_NAME
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Media, Sighting
from panthoot_cloud.store.tables.species import BodyEmbedding
from panthoot_core.bundles.manifest import EmbedderEntry
from panthoot_core.inference.models import Embedder
from panthoot_core.species.taxonomy import HUMAN, PERSON, VEHICLE
from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import from_jpeg

BATCH = 16


def embed_teachers(store: Store, embedder: Embedder[EmbedderEntry]) -> int:
    """Embed one batch of those that lack a vector in this space. Gives how many."""
    space = embedder.entry.fingerprint
    done = select(BodyEmbedding).where(BodyEmbedding.sighting_id == Sighting.id, BodyEmbedding.space == space).exists()
    lacking = select(Sighting.id, Sighting.jpeg).join(Media).where(_teaches(space), Sighting.has_picture, ~done)
    with store.reading() as session:
        pictures = {sighting: jpeg for sighting, jpeg in session.execute(lacking.limit(BATCH)) if jpeg}
    if pictures:
        embedded = dict(zip(pictures, embedder.embed([*map(from_jpeg, pictures.values())]), strict=True))
        with store.writing() as session:
            for sighting in session.scalars(select(Sighting.id).where(Sighting.id.in_(embedded), ~done)).all():
                session.add(BodyEmbedding(sighting_id=sighting, space=space, vector=vectors.pack(embedded[sighting])))
    return len(pictures)


def teachers(session: Session, space: str) -> Iterator[tuple[int, Floats]]:
    """The judged sightings that came in another space, with their vectors in this one."""
    query = select(Sighting.id, BodyEmbedding.vector).join(Media).join(BodyEmbedding)
    for row in session.execute(query.where(BodyEmbedding.space == space, _teaches(space)).order_by(Sighting.id)):
        yield row.id, vectors.unpack(row.vector)


def _teaches(space: str) -> ColumnElement[bool]:
    judged = Sighting.corrected_by.is_not(None) | (Sighting.stage == BY_NAME)
    is_animal = (Sighting.kind == "animal") & Sighting.label.not_in([HUMAN.name, PERSON.name, VEHICLE.name])
    return judged & is_animal & (Media.species_space != space)
