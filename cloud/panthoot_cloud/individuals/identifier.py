"""Keeping the machine's matches in step with the database, beside ingestion and never in its way."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from panthoot_cloud.individuals.grouping import regroup
from panthoot_cloud.individuals.reembedding import embed_some, switch_space
from panthoot_cloud.ingest import register_space
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.gallery import Gallery, Outcome, Query
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Embedding, Face, Match
from panthoot_core import vectors
from panthoot_core.bundle import FaceEmbedderEntry
from panthoot_core.models import Embedder
from panthoot_core.species.taxonomy import GREAT_APE

log = logging.getLogger(__name__)

FACES_PER_STEP = 500
POLL_SECONDS = 0.1

GROUPING_SHARE = 0.1
"""Of the time, at most. Grouping looks at every unknown face, so in a large store it lags a little."""


class Identifier:
    def __init__(self, store: Store, embedder: Embedder[FaceEmbedderEntry], matcher: str) -> None:
        self._store = store
        self._embedder = embedder
        self._matcher = matcher
        self._galleries: dict[str, Gallery] = {}
        self._version = -1
        self._cursor = 0
        self._groups_are_stale = True
        self._blocked_by: list[str] = []
        with store.writing() as session:
            register_space(session, embedder.entry.fingerprint, embedder.entry.dimensions)
            state = state_of(session)
            state.face_space = state.face_space or embedder.entry.fingerprint

    def run(self, stop: threading.Event, is_outdated: Callable[[], bool] = lambda: False) -> None:
        """Until stopped, or until HQ has another embedder."""
        handled, next_grouping = -1, 0.0
        while not stop.wait(POLL_SECONDS):
            try:
                if is_outdated():
                    return
                if (changes := self._store.state().changes) != handled:
                    while not stop.is_set() and not is_outdated() and self._step():
                        pass
                    handled = changes
                if (started := time.monotonic()) >= next_grouping:
                    self._regroup()
                    next_grouping = started + (time.monotonic() - started) / GROUPING_SHARE
            except OperationalError as error:
                log.error("Cannot use HQ's database (%s); will try again", error.orig)
                stop.wait(10)

    def catch_up(self) -> None:
        """Do all that `run` would, and return."""
        while self._step():
            pass
        self._regroup()

    def gallery(self, session: Session, species: str) -> Gallery:
        """Fitted anew whenever the catalogue has changed. Only faces that a person confirmed are in it."""
        state = state_of(session)
        if state.catalogue_version != self._version:
            self._galleries, self._version, self._cursor = {}, state.catalogue_version, 0
        if species not in self._galleries:
            own_space = state.face_space == self._embedder.entry.fingerprint
            faces = _confirmed(session, species, state.face_space)
            self._galleries[species] = Gallery(faces, self._matcher, self._embedder.entry if own_space else None)
        return self._galleries[species]

    def _step(self) -> bool:
        """Do a bounded piece of work, and say whether there was any."""
        matched = self._match_some()
        if embedded := embed_some(self._store, self._embedder):
            log.info("Embedded %d stored face(s) with HQ's own embedder", embedded)
        return matched or bool(embedded) or self._switch()

    def _match_some(self) -> bool:
        with self._store.reading() as session:
            state = state_of(session)
            version = state.catalogue_version
            current = Face.match.has((Match.catalogue_version == version) & (Match.matcher == self._matcher))
            in_space = select(Embedding.id, Face.scene).join(Face).where(Embedding.space == state.face_space)
            unmatched = in_space.where(Embedding.id > (self._cursor if version == self._version else 0))
            unmatched = unmatched.where(Face.verdict.is_(None), ~current).order_by(Embedding.id)
            due = session.execute(unmatched.limit(FACES_PER_STEP)).all()
            if not due:
                return False
            outcomes = dict(self._match_scenes(session, {scene for _, scene in due}, state.face_space))

        rows = [
            {
                "face_id": face,
                "catalogue_version": version,
                "matcher": self._matcher,
                "decision": decision,
                "individual_id": candidates[0].individual if decision == "known" else None,
                "candidates": candidates,
            }
            for face, (decision, candidates, _) in outcomes.items()
        ]
        with self._store.writing() as session:
            if rows and state_of(session).catalogue_version == version:
                session.execute(delete(Match).where(Match.face_id.in_(outcomes)))
                session.execute(insert(Match), rows)
                self._cursor, self._groups_are_stale = due[-1].id, True
        return True

    def _match_scenes(self, session: Session, scenes: set[str], space: str | None) -> Iterator[tuple[int, Outcome]]:
        embedded = (Embedding.face_id == Face.id) & (Embedding.space == space)
        by_scene: dict[str, list[tuple[Face, bytes | None]]] = defaultdict(list)
        query = select(Face, Embedding.vector).outerjoin(Embedding, embedded).where(Face.scene.in_(scenes))
        for face, vector in session.execute(query.order_by(Face.id)):
            by_scene[face.scene].append((face, vector))

        for scene in by_scene.values():
            confirmed = [face for face, _ in scene if face.individual_id]
            by_species: dict[str, dict[int, Query]] = defaultdict(dict)
            for face, packed in scene:
                if face.verdict is None and packed:
                    by_species[face.species][face.id] = _query(face, packed, confirmed)
            for species, queries in by_species.items():
                outcomes = self.gallery(session, species).match_scene(list(queries.values()))
                if species == GREAT_APE.name:  # no gallery applies, which does not make it a stranger
                    outcomes = [Outcome("unsure", [])] * len(queries)
                yield from zip(queries, outcomes, strict=True)

    def _switch(self) -> bool:
        space = self._embedder.entry.fingerprint
        if self._store.state().face_space == space:
            return False
        lost = switch_space(self._store, space)
        if not lost:
            log.info("Every stored face is embedded anew; matching now uses the new embedder")
        elif lost != self._blocked_by:
            log.warning(
                "Still matching with the earlier embedder: no stored crop shows %s. "
                "Their stations are being asked; enrolling a photo of each also works.",
                ", ".join(lost),
            )
        self._blocked_by = lost
        return not lost

    def _regroup(self) -> None:
        entry = self._embedder.entry
        if self._groups_are_stale and self._store.state().face_space == entry.fingerprint:
            regroup(self._store, entry)
            self._groups_are_stale = False


def _query(face: Face, vector: bytes, confirmed: Sequence[Face]) -> Query:
    beside = [other.individual_id for other in confirmed if other.individual_id and other.times & face.times]
    return Query(vectors.unpack(vector), face.pixels, [*(face.rejected or ()), *beside], face.times)


def _confirmed(session: Session, species: str, space: str | None) -> Enrolled:
    query = select(Embedding.vector, Face.individual_id, Face.encounter).join(Face)
    query = query.where(Embedding.space == space, Face.species == species, Face.verdict == "confirmed")
    rows = session.connection().execute(query.order_by(Face.id).execution_options(yield_per=10_000))
    return Enrolled.from_rows((vector, individual or 0, encounter) for vector, individual, encounter in rows)
