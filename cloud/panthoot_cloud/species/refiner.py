"""Refining HQ's sightings as they accumulate, beside ingestion and never in its way."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.pacing import Pace, keep_doing
from panthoot_cloud.species.detections import Detections, Labelled, Refinement, Result
from panthoot_cloud.species.methods import Method, reclassify
from panthoot_cloud.species.relabelling import follow_label, relabel
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Face, Media, Sighting
from panthoot_core.species.taxonomy import APE_TAXA, Guess, Taxon
from panthoot_core.vectors import unpack

POLL_SECONDS = 1.0

MAX_SIGHTINGS = 200_000
"""The latest are refitted, with all that people corrected. Older ones keep the labels that they have."""

ROWS_PER_WRITE = 200
"""Ingestion waits for no longer than these take."""


@dataclass(frozen=True)
class Fit:
    """The sightings of one embedder, as last fitted."""

    sightings: list[int]
    labels: list[Labelled]
    result: Result

    @cached_property
    def rows(self) -> dict[int, int]:
        return {sighting: row for row, sighting in enumerate(self.sightings)}


class Refiner:
    def __init__(self, store: Store, method: Method, precision: float) -> None:
        self.fits: list[Fit] = []
        self._store = store
        self._method = method
        self._precision = precision
        self._fitted_to: object = None

    def run(self, stop: threading.Event) -> None:
        def step() -> None:
            if pace.is_due:
                with pace.working():
                    self.catch_up()

        pace = Pace()
        keep_doing(step, POLL_SECONDS, stop)

    def catch_up(self) -> None:
        with self._store.reading() as session:
            state = state_of(session)
            version = state.catalogue_version, state.labels_version, session.scalar(select(func.max(Sighting.id)))
            if version == self._fitted_to:
                return
            spaces, stored = _read(session)
        fits = []
        wanted: dict[int, Refinement] = {}
        for sightings, detections in spaces:
            result = reclassify(detections, self._method, self._precision)
            # Few objects are kept, since every page would wait whenever the garbage collector walks them.
            shared: dict[Labelled, Labelled] = {}
            labels = [shared.setdefault(brief := each.without_scores(), brief) for each in detections.labels]
            fits.append(Fit(sightings, labels, replace(result, refinements={})))
            wanted |= {sightings[row]: refinement for row, refinement in result.refinements.items()}
        outcomes = {sighting: (each.taxon.lineage, each.stage) for sighting, each in wanted.items()}
        changed = [sighting for sighting, outcome in stored.items() if outcomes.get(sighting) != outcome]
        for start in range(0, len(changed), ROWS_PER_WRITE):
            self._write({sighting: wanted.get(sighting) for sighting in changed[start : start + ROWS_PER_WRITE]})
        self.fits, self._fitted_to = fits, version

    def _write(self, refinements: dict[int, Refinement | None]) -> None:
        with self._store.writing() as session:
            # A person may have corrected one since it was read.
            uncorrected = select(Sighting).where(Sighting.id.in_(refinements), Sighting.corrected_by.is_(None))
            for sighting in session.scalars(uncorrected.options(selectinload(Sighting.faces))).all():
                relabel(sighting, *(refinements[sighting.id] or (sighting.first, None, None)))
                follow_label(session, sighting)
        time.sleep(0.01)  # for a waiting writer to take its turn


def _read(session: Session) -> tuple[list[tuple[list[int], Detections]], dict[int, object]]:
    """Each embedder's sightings; and what each that no person corrected is refined to at present."""
    latest = select(Sighting.id).order_by(Sighting.id.desc()).offset(MAX_SIGHTINGS).limit(1)
    recent = select(Sighting.id).where(Sighting.id > (session.scalar(latest) or 0))
    is_due = Sighting.id.in_(recent.union_all(select(Sighting.id).where(Sighting.corrected_by.is_not(None))))
    first = Sighting.first_label, Sighting.first_lineage, Sighting.label_score, Sighting.top_five
    present = Sighting.label, Sighting.lineage, Sighting.stage, Sighting.corrected_by
    query = select(Sighting.id, Media.species_space, Sighting.species_vector, *first, *present, Face.species)
    named = (Face.sighting_id == Sighting.id) & (Face.face_track == 0) & (Face.verdict == "confirmed")
    query = query.select_from(Sighting).join(Media).outerjoin(Face, named)
    query = query.where(
        is_due, ~Sighting.held, Sighting.kind == "animal", Sighting.species_vector.is_not(None)
    ).order_by(Sighting.id)

    spaces, stored, taxon = defaultdict(list), {}, cache(Taxon)
    for row in session.connection().execute(query.execution_options(yield_per=1000)):
        if row.corrected_by:
            label = Labelled(taxon(row.label, tuple(row.lineage)), 1.0, by_person=True)
        elif row.species in APE_TAXA:  # naming the individual settles its species
            label = Labelled(APE_TAXA[row.species], 1.0, by_person=True)
        else:
            top_five = [Guess(taxon(name, tuple(lineage)), score) for (name, lineage), score in row.top_five]
            label = Labelled(taxon(row.first_label, tuple(row.first_lineage)), row.label_score, top_five)
            stored[row.id] = row.stage and (tuple(row.lineage), row.stage)
        spaces[row.species_space, len(row.species_vector)].append((row.id, label, unpack(row.species_vector)))
    columns = (zip(*rows, strict=True) for rows in spaces.values())
    return [(list(ids), Detections(labels, np.stack(vectors))) for ids, labels, vectors in columns], stored
