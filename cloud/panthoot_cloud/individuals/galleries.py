"""Each species' gallery, fitted from the database."""

import threading
from collections import deque

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.individuals.portraits import Portrait, require_ape
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.gallery import Gallery, Outcome, Query
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Embedding, Face, Individual
from panthoot_core.bundles.manifest import FaceEmbedderEntry


class Galleries:
    """Fitted anew whenever the catalogue has changed. Only faces that a person confirmed are in them."""

    def __init__(self, matcher: str) -> None:
        self.matcher = matcher
        self.awaited: deque[int] = deque(maxlen=100)
        """Faces that someone is looking at. They are matched again before any other."""
        self._fitted: dict[str, Gallery] = {}
        self._fitted_to: object = None
        self._fitting = threading.Lock()

    def of(self, session: Session, species: str, embedder: FaceEmbedderEntry) -> Gallery:
        with self._fitting:
            state = state_of(session)
            if (version := (state.catalogue_version, embedder.fingerprint)) != self._fitted_to:
                self._fitted, self._fitted_to = {}, version
            if species not in self._fitted:
                own = embedder if state.face_space == embedder.fingerprint else None
                self._fitted[species] = Gallery(_confirmed(session, species, state.face_space), self.matcher, own)
            return self._fitted[species]

    def search(self, session: Session, portrait: Portrait, species: str, embedder: FaceEmbedderEntry) -> Outcome:
        """Who a photo shows."""
        if state_of(session).face_space not in (None, portrait.space):
            raise RefusedError("HQ is changing to a new embedder. Search again once it has.")
        return self.of(session, require_ape(species), embedder).match(Query(portrait.vector, portrait.pixels))

    def of_each_ape(self, session: Session, embedder: FaceEmbedderEntry) -> dict[str, Gallery]:
        return {species: self.of(session, species, embedder) for species in catalogued_apes(session)}


def catalogued_apes(session: Session) -> list[str]:
    return sorted(session.scalars(select(Individual.species).where(~Individual.retired).distinct()))


def _confirmed(session: Session, species: str, space: str | None) -> Enrolled:
    query = select(Embedding.vector, Face.individual_id, Face.encounter).join(Face)
    query = query.where(Embedding.space == space, Face.species == species, Face.verdict == "confirmed")
    rows = session.connection().execute(query.order_by(Face.id).execution_options(yield_per=10_000))
    return Enrolled.from_rows((vector, individual or 0, encounter) for vector, individual, encounter in rows)
