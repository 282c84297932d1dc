"""Keeping the machine's matches in step with the database, beside ingestion and never in its way."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from panthoot_cloud.background import DutyCycle, keep_doing
from panthoot_cloud.individuals.galleries import Galleries
from panthoot_cloud.individuals.grouping import regroup
from panthoot_cloud.individuals.reembedding import embed_some, has_vector, switch_space
from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.matching.apes import ApeFace, match_apes
from panthoot_cloud.matching.gallery import Outcome, Query
from panthoot_cloud.store import AnyRow, Store, state_of
from panthoot_cloud.store.tables import Embedding, Face, Match, Sighting
from panthoot_core.bundles.manifest import FaceEmbedderEntry
from panthoot_core.inference.models import Embedder
from panthoot_core.runtime.threads import run_together
from panthoot_core.species.taxonomy import Taxon, ape_species
from panthoot_core.vision import vectors

log = logging.getLogger(__name__)

FACES_PER_STEP = 500
POLL_SECONDS = 0.1

_LAST_ID = 2**31 - 1


class Identifier:
    def __init__(self, store: Store, embedder: Embedder[FaceEmbedderEntry], galleries: Galleries) -> None:
        self._store = store
        self._embedder = embedder
        self._galleries = galleries
        self._version = -1
        self._matched_to, self._refreshed_from = 0, _LAST_ID
        """An embedding's id and a face's. Faces with no match at all come first, then stale matches, newest first."""
        self._groups_are_stale = True
        self._blocked_by: list[str] = []
        with store.writing() as session:
            register_space(session, embedder.entry.fingerprint, embedder.entry.dimensions)
            state = state_of(session)
            state.face_space = state.face_space or embedder.entry.fingerprint

    def run(self, stop: threading.Event, is_outdated: Callable[[], bool] = lambda: False) -> None:
        """Until stopped, or until HQ has another embedder."""

        def check() -> None:
            if stop.is_set() or is_outdated():
                done.set()

        done = threading.Event()
        run_together(
            done,
            partial(keep_doing, check, POLL_SECONDS),
            partial(self._follow, self._match_some, paced=False),
            partial(self._follow, self._tidy, paced=True),
        )

    def catch_up(self) -> None:
        """Do all that `run` would, and return."""
        while self._match_some() or self._embed_some() or self._switch():
            pass
        self._regroup()

    def _follow(self, work: Callable[[], bool], stop: threading.Event, *, paced: bool) -> None:
        """After any change, work until there is no more. `paced` is for work that is costly even to look for."""
        handled, pace = -1, DutyCycle()

        def step() -> None:
            nonlocal handled
            if (pace.is_due or not paced) and (changes := self._store.state().changes) != handled:
                more = True
                while more and not stop.is_set():
                    with pace.working():
                        more = work()
                handled = changes

        keep_doing(step, POLL_SECONDS, stop)

    def _embed_some(self) -> bool:
        if embedded := embed_some(self._store, self._embedder):
            log.info("Embedded %d stored face(s) with HQ's own embedder", embedded)
        return bool(embedded)

    def _match_some(self) -> bool:
        with self._store.reading() as session:
            state = state_of(session)
            version, space = state.catalogue_version, state.face_space
            if version != self._version:
                self._version, self._matched_to, self._refreshed_from = version, 0, _LAST_ID
            faces, cursors = self._due(session, space)
            outcomes = dict(self._match_scenes(session, faces, space)) if faces else {}

        rows: list[dict[str, Any]] = [
            {
                "face_id": face,
                "catalogue_version": version,
                "matcher": self._galleries.matcher,
                "decision": decision,
                "individual_id": candidates[0].individual if decision == "known" else None,
                "candidates": candidates,
            }
            for face, (decision, candidates, _) in outcomes.items()
        ]
        if rows:
            with self._store.writing() as session:
                if state_of(session).catalogue_version != version:
                    return True
                gone = delete(Match).where(Match.face_id.in_(outcomes)).returning(Match.face_id, Match.group)
                groups = dict(session.connection().execute(gone).all())
                kept = [row | {"group": None if row["individual_id"] else groups.get(row["face_id"])} for row in rows]
                session.connection().execute(insert(Match), kept)
                self._groups_are_stale = True
        self._matched_to, self._refreshed_from = cursors
        return bool(faces)

    def _due(self, session: Session, space: str | None) -> tuple[Sequence[int], tuple[int, int]]:
        """The next faces to match, and where the two cursors stand once they are."""
        is_stale = (Match.catalogue_version != self._version) | (Match.matcher != self._galleries.matcher)
        awaited = select(Match.face_id).where(Match.face_id.in_(self._galleries.awaited.copy()), is_stale)
        if faces := session.scalars(awaited.join(Face).where(Face.verdict.is_(None), has_vector(space))).all():
            return faces, (self._matched_to, self._refreshed_from)
        latest = session.scalar(select(func.max(Embedding.id))) or 0
        unmatched = select(Embedding.id, Embedding.face_id).where(Embedding.id.between(self._matched_to + 1, latest))
        unjudged = select(Face.id).where(Face.verdict.is_(None), Face.id == Embedding.face_id).exists()
        unmatched = unmatched.where(
            Embedding.space == space, unjudged, ~select(Match).where(Match.face_id == Embedding.face_id).exists()
        )
        if new := session.execute(unmatched.order_by(Embedding.id).limit(FACES_PER_STEP)).all():
            return [face for _, face in new], (new[-1].id, self._refreshed_from)
        stale = (
            select(Match.face_id).where(Match.face_id < self._refreshed_from, is_stale).order_by(Match.face_id.desc())
        )
        faces = session.scalars(stale.limit(FACES_PER_STEP)).all()
        return faces, (latest, faces[-1] if faces else 0)

    def _match_scenes(self, session: Session, faces: Sequence[int], space: str | None) -> Iterator[tuple[int, Outcome]]:
        """These faces, and all others of their scenes."""
        embedded = (Embedding.face_id == Face.id) & (Embedding.space == space)
        seen = Face.id, Face.scene, Face.boxes, Face.pixels, Embedding.vector, Sighting.first_lineage
        judged = Face.species, Face.verdict, Face.individual_id, Face.rejected, Sighting.corrected_by
        query = select(*seen, *judged).select_from(Face)
        scenes = session.scalars(select(Face.scene).where(Face.id.in_(faces))).all()
        query = query.outerjoin(Embedding, embedded).outerjoin(Sighting).where(Face.scene.in_(scenes))
        by_scene = defaultdict(list)
        for face in session.connection().execute(query.order_by(Face.id)):
            by_scene[face.scene].append(face)

        asked = []
        for scene in by_scene.values():
            confirmed = [face for face in scene if face.individual_id]
            asked.append({face.id: _ask(face, confirmed) for face in scene if face.verdict is None and face.vector})
        galleries = self._galleries.of_each_ape(session, self._embedder.entry)
        outcomes = match_apes(galleries, [list(scene.values()) for scene in asked])
        yield from zip((face for scene in asked for face in scene), outcomes, strict=True)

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

    def _tidy(self) -> bool:
        if not (more := self._embed_some() or self._switch()):
            self._regroup()
        return more

    def _regroup(self) -> None:
        entry = self._embedder.entry
        if self._groups_are_stale and self._store.state().face_space == entry.fingerprint:
            self._groups_are_stale = False
            regroup(self._store, entry)


def _ask(face: AnyRow, confirmed: Sequence[AnyRow]) -> ApeFace:
    times = frozenset(each.t for each in face.boxes)
    beside = [other.individual_id for other in confirmed if any(each.t in times for each in other.boxes)]
    query = Query(vectors.unpack(face.vector), face.pixels, [*(face.rejected or ()), *beside], times)
    if face.corrected_by or face.first_lineage is None:  # the latter is an enrolled photo
        return ApeFace(query, face.species, by_person=True)
    # Not the present label, which may follow from this very match.
    return ApeFace(query, ape_species(Taxon("", tuple(face.first_lineage))), by_person=False)
