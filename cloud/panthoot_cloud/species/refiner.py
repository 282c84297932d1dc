"""Refining HQ's sightings as they accumulate, beside ingestion and never in its way."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from panthoot_cloud.background import DutyCycle, keep_doing
from panthoot_cloud.individuals.galleries import catalogued_apes
from panthoot_cloud.reclassification.apes import BY_FACE, Settled, settle_ape
from panthoot_cloud.reclassification.detections import Detections, Labelled, Refinement, Result
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_cloud.sightings.relabelling import follow_label, relabel
from panthoot_cloud.species.labelled_examples import embed_teachers, teachers
from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Face, Individual, Match, Media, Sighting
from panthoot_core.inference.models import Models
from panthoot_core.species.taxonomy import APE_TAXA, Guess, Taxon, only_ape
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unpack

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


@dataclass
class _Stored:
    by_space: dict[tuple[str | None, int], list[tuple[int, Labelled, Floats]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The sightings of each embedder, which its name and its vectors' length tell."""
    refined: dict[int, object] = field(default_factory=dict)
    """What each that no person judged is refined to at present."""
    matched: dict[int, str | None] = field(default_factory=dict)
    """Each of those that has a face, with the species of the individual that the machine takes it for."""


class Refiner:
    def __init__(
        self, store: Store, method: Method, precision: float, models: Callable[[], Models] | None = None
    ) -> None:
        """`models` gives HQ's own species list and embedder."""
        self.fits: list[Fit] = []
        self._store = store
        self._method = method
        self._precision = precision
        self._models = models
        self._fitted_to: object = None

    def run(self, stop: threading.Event) -> None:
        def step() -> None:
            if pace.is_due:
                with pace.working():
                    self.catch_up(stop)

        pace = DutyCycle()
        keep_doing(step, POLL_SECONDS, stop)

    def catch_up(self, stop: threading.Event | None = None) -> None:
        models = self._models and self._models()
        with self._store.reading() as session:
            if (version := (_version(session), models)) == self._fitted_to:
                return
        while models and not (stop and stop.is_set()) and embed_teachers(self._store, models.species_embedder):
            pass
        with self._store.reading() as session:
            stored = _read(session)
            resident = (models and only_ape(models.site.taxa)) or _only_catalogued_ape(session)
            if models:
                entry = models.species_embedder.entry
                if own := stored.by_space.get((entry.fingerprint, entry.dimensions)):
                    own += teachers(session, entry.fingerprint)

        fits = []
        wanted: dict[int, Refinement | Settled | None] = {}
        for rows in stored.by_space.values():
            sightings, labels, vectors = zip(*rows, strict=True)
            result = reclassify(Detections(labels, np.stack(vectors)), self._method, self._precision)
            for row, sighting in enumerate(sightings):
                has_face, matched = sighting in stored.matched, stored.matched.get(sighting)
                wanted[sighting] = settle_ape(labels[row], result.refinements.get(row), has_face, matched, resident)
            # Few objects are kept, since every page would wait whenever the garbage collector walks them.
            shared: dict[Labelled, Labelled] = {}
            briefs = [shared.setdefault(brief := each.without_scores(), brief) for each in labels]
            fits.append(Fit(list(sightings), briefs, replace(result, refinements={})))
        outcomes = {sighting: (each.taxon.lineage, each.stage) for sighting, each in wanted.items() if each}
        changed = [sighting for sighting, outcome in stored.refined.items() if outcomes.get(sighting) != outcome]
        for start in range(0, len(changed), ROWS_PER_WRITE):
            self._write({sighting: wanted[sighting] for sighting in changed[start : start + ROWS_PER_WRITE]})
        self.fits, self._fitted_to = fits, version

    def _write(self, refinements: dict[int, Refinement | Settled | None]) -> None:
        with self._store.writing() as session:
            # A person may have corrected one since it was read.
            uncorrected = select(Sighting).where(Sighting.id.in_(refinements), Sighting.corrected_by.is_(None))
            for sighting in session.scalars(uncorrected.options(selectinload(Sighting.faces))).all():
                relabel(sighting, *(refinements[sighting.id] or (sighting.first, None, None)))
                follow_label(session, sighting)
        time.sleep(0.01)  # for a waiting writer to take its turn


def _version(session: Session) -> object:
    """It changes with all that refining reads."""
    state, latest = state_of(session), session.scalar(select(func.max(Sighting.id)))
    named = select(func.count(), func.sum(Match.individual_id)).where(Match.individual_id.is_not(None))
    return state.catalogue_version, state.labels_version, latest, tuple(session.execute(named).one())


def _only_catalogued_ape(session: Session) -> Taxon | None:
    return only_ape(APE_TAXA[species] for species in catalogued_apes(session))


def _read(session: Session) -> _Stored:
    latest = select(Sighting.id).order_by(Sighting.id.desc()).offset(MAX_SIGHTINGS).limit(1)
    recent = select(Sighting.id).where(Sighting.id > (session.scalar(latest) or 0))
    is_due = Sighting.id.in_(recent.union_all(select(Sighting.id).where(Sighting.corrected_by.is_not(None))))
    first = Sighting.first_label, Sighting.first_lineage, Sighting.label_score, Sighting.top_five
    present = Sighting.label, Sighting.lineage, Sighting.stage, Sighting.corrected_by
    face = Face.species, Face.verdict, Match.decision, Individual.species.label("matched")
    query = select(Sighting.id, Media.species_space, Sighting.species_vector, *first, *present, *face)
    query = query.select_from(Sighting).join(Media)
    query = query.outerjoin(Face, (Face.sighting_id == Sighting.id) & Face.is_own)
    query = query.outerjoin(Match).outerjoin(Individual, Individual.id == Match.individual_id)
    query = query.where(is_due, ~Sighting.held, Sighting.kind == "animal", Sighting.species_vector.is_not(None))

    stored, taxon = _Stored(), cache(Taxon)
    for row in session.connection().execute(query.order_by(Sighting.id).execution_options(yield_per=1000)):
        if row.corrected_by:
            label = Labelled(taxon(row.label, tuple(row.lineage)), 1.0, by_person=True)
        elif row.verdict == "confirmed":  # naming the individual settles its species
            label = Labelled(APE_TAXA[row.species], 1.0, by_person=True)
        else:
            top_five = [Guess(taxon(name, tuple(lineage)), score) for (name, lineage), score in row.top_five]
            label = Labelled(taxon(row.first_label, tuple(row.first_lineage)), row.label_score, top_five)
            stored.refined[row.id] = row.stage and (tuple(row.lineage), row.stage)
            if row.species:
                is_awaiting_its_match = row.stage == BY_FACE and not (row.decision or row.verdict)
                stored.matched[row.id] = row.species if is_awaiting_its_match else row.matched
        stored.by_space[row.species_space, len(row.species_vector)].append((row.id, label, unpack(row.species_vector)))
    return stored
