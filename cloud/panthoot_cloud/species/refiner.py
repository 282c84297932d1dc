"""Refining HQ's sightings as they accumulate, beside ingestion and never in its way.

Fitting to the sightings is slow and takes its turn. Teaching a fit people's answers is quick, and is done at once.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from panthoot_cloud.background import PATIENT_SECONDS, DutyCycle, keep_doing
from panthoot_cloud.reclassification.methods import Method
from panthoot_cloud.sightings.relabelling import follow_label, relabel
from panthoot_cloud.species import reading
from panthoot_cloud.species.fits import Fit, Lesson, Outcome
from panthoot_cloud.species.labelled_examples import embed_teachers
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Sighting
from panthoot_core.inference.models import Models
from panthoot_core.species.taxonomy import Taxon

POLL_SECONDS = 0.25

ROWS_PER_WRITE = 200
"""Ingestion waits for no longer than these take."""

PROMPT_FIT_SECONDS = 10.0
"""A fit that takes less does not wait for its turn when a person needs it: for a new region, or a new sighting."""


class Refiner:
    def __init__(
        self, store: Store, method: Method, precision: float, models: Callable[[], Models] | None = None
    ) -> None:
        """`models` gives HQ's own species list and embedder."""
        self.answered: list[Taxon] = []
        """What people have answered with. At the start the commonest are first, and later ones join at the end."""
        self._store = store
        self._method = method
        self._precision = precision
        self._models = models
        self._fits: list[Fit] = []
        self._fitted_to: object = None
        self._fitted_site: object = None
        self._latest_fitted = self._latest_answered = 0
        self._taught_to: object = None
        self._teaching = threading.RLock()
        self._teaching_seconds = 0.0

    def run(self, stop: threading.Event) -> None:
        def step() -> None:
            if duty.is_due or (duty.cost < PROMPT_FIT_SECONDS and self._is_awaited()):
                self._refit(stop, duty)
            self._follow(stop)

        duty = DutyCycle()
        keep_doing(step, POLL_SECONDS, stop)

    def catch_up(self) -> None:
        never = threading.Event()
        self._refit(never, DutyCycle())
        self._follow(never)

    def lessons(self) -> list[Lesson]:
        """One for each embedder. They have all the answers so far, unless teaching is too slow for a page to wait."""
        if self._teaching_seconds < PATIENT_SECONDS:
            self._teach()
        return [fit.lesson for fit in self._fits]

    def _is_awaited(self) -> bool:
        with self._store.reading() as session:
            site = reading.read_site(session, self._models and self._models())
        return site != self._fitted_site or self._latest_answered > self._latest_fitted

    def _refit(self, stop: threading.Event, duty: DutyCycle) -> None:
        models = self._models and self._models()
        with self._store.reading() as session:
            site, answered = reading.read_site(session, models), reading.answers_version(session)
            if (version := (reading.sightings_version(session), answered, site, models)) == self._fitted_to:
                return
        with duty.working():
            while models and not stop.is_set() and embed_teachers(self._store, models.species_embedder):
                pass
            with self._store.reading() as session:
                latest, stored = reading.latest_sighting(session), reading.read_sightings(session, models)
            self._teach([Fit(each, site, self._method, self._precision) for each in stored])
        self._fitted_to, self._fitted_site, self._latest_fitted = version, site, latest

    def _teach(self, new: list[Fit] | None = None) -> None:
        with self._teaching:
            started = time.monotonic()
            with self._store.reading() as session:
                if (version := reading.answers_version(session)) == self._taught_to and new is None:
                    return
                answers = reading.read_answers(session)
            fits = self._fits if new is None else new
            for fit in fits:
                fit.teach(answers)
            said = dict(Counter(answers.values()).most_common())
            self.answered = [taxon for taxon in dict.fromkeys([*self.answered, *said]) if taxon in said]
            self._fits, self._taught_to, self._latest_answered = fits, version, max(answers, default=0)
            self._teaching_seconds = time.monotonic() - started

    def _follow(self, stop: threading.Event) -> None:
        """Write the labels that have changed. A further answer does not wait for the last of them."""
        while not stop.is_set():
            with self._teaching:
                self._teach()
                outcomes = next(filter(None, (fit.take_unwritten(ROWS_PER_WRITE) for fit in self._fits)), None)
            if not outcomes:
                return
            try:
                self._write(outcomes)
            except Exception:
                self._fitted_to = None  # the next fit reads what was really written
                raise

    def _write(self, outcomes: dict[int, Outcome]) -> None:
        with self._store.writing() as session:
            # A person may have corrected one since it was read.
            uncorrected = select(Sighting).where(Sighting.id.in_(outcomes), Sighting.corrected_by.is_(None))
            for sighting in session.scalars(uncorrected.options(selectinload(Sighting.faces))).all():
                relabel(sighting, *(outcomes[sighting.id] or (sighting.first, None, None)))
                follow_label(session, sighting)
        time.sleep(0.01)  # for a waiting writer to take its turn
