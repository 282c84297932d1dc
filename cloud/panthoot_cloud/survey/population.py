"""How many animals there are, by what HQ holds now."""

import threading
import time
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from pydantic import Field

from panthoot_cloud.background import PATIENT_SECONDS, CachedSummary
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population import summary
from panthoot_cloud.population.estimate import Estimate, estimate
from panthoot_cloud.population.evidence import TooFewError
from panthoot_cloud.survey.captures import Captures, captures_of
from panthoot_cloud.survey.records import Records
from panthoot_cloud.survey.sampling import Sampling, first_and_last_day

LONG_DAYS = 366
"""In a longer session, births, deaths and moves add noticeably to the animals that are there at any one time."""

KEPT = 8


class Question(Sampling, frozen=True):
    by_sex: bool = False
    infants: bool = False
    """Count dependent infants too."""
    buffer: float | None = Field(None, ge=1, le=1e6)
    """In metres. By default it is chosen from sigma."""
    area: float | None = Field(None, gt=0, le=1e8)
    """The km² to count the animals in, instead of the surveyed area."""


@dataclass(frozen=True)
class Population:
    question: Question
    captures: Captures
    estimate: Estimate | None
    refusal: RefusedError | None
    """Why there is no estimate."""

    @property
    def days(self) -> tuple[date, date]:
        return first_and_last_day(self.captures.sites)

    @property
    def discovered(self) -> list[date]:
        """The day on which each individual that counts was first captured."""
        firsts = {
            name: day
            for session in reversed(self.captures.sessions)
            for name, day in session.first_seen.items()
            if self.question.infants or name not in session.survey.infants
        }
        return sorted(firsts.values())

    @property
    def is_rough(self) -> bool:
        return summary.is_rough(self._found())

    @property
    def is_far_beyond(self) -> bool:
        return summary.is_far_beyond(self._found(), self.question.area)

    @property
    def shortfall(self) -> TooFewError | None:
        return self.refusal if isinstance(self.refusal, TooFewError) else None

    @property
    def is_long(self) -> bool:
        worked = (each.occasions.borders[:-1][each.survey.usage.any(axis=0)] for each in self.captures.sessions)
        return any((starts[-1] - starts[0]).item().days >= LONG_DAYS for starts in worked)

    def as_record(self) -> dict[str, Any]:
        record = summary.as_record(self._found(), self.question.area)
        counts = {"visits": self.captures.visits, "unnamed_visits": self.captures.unnamed_visits}
        return record | counts | {"cautions": [*record["cautions"], *self._cautions()]}

    def as_text(self) -> str:
        return "\n".join([summary.as_text(self._found(), self.question.area), *self._cautions()])

    def _found(self) -> Estimate:
        if self.estimate is None:
            raise RefusedError(" ".join([str(self.refusal), *self._cautions()]))
        return self.estimate

    def _cautions(self) -> list[str]:
        captures, found = self.captures, []
        if captures.unnamed_visits:
            found.append(f"{captures.unnamed_visits} of {captures.visits} ape visit(s) are still unnamed.")
        if captures.outside:
            found.append(f"{captures.outside} named sighting(s) are left out, since no deployment was working then.")
        if captures.unplaced:
            found.append(f"{len(captures.unplaced)} place(s) have no position, and are left out.")
        if self.question.identities == "automatic":
            found.append("The names include matches that no person has confirmed.")
        if self.estimate and self.is_long:
            found.append("Over more than a year, animals come and go, so the figure runs high. Choose sessions.")
        return found


def population_of(records: Records, question: Question) -> Population:
    captures = captures_of(records, question)
    if not (surveys := [each.survey for each in captures.sessions]):
        lack = RefusedError("No camera with a position worked in this period. Add them under Deployments.")
        return Population(question, captures, None, lack)
    try:
        found = estimate(surveys, buffer=question.buffer, by_sex=question.by_sex, infants=question.infants)
    except RefusedError as refusal:
        return Population(question, captures, None, refusal.with_traceback(None))
    return Population(question, captures, found, None)


class _Answer(NamedTuple):
    as_of: datetime
    seconds: float
    population: Population


class Populations:
    """The answers to the latest few questions. One fit runs at a time, since a large one takes much memory."""

    def __init__(self, records: CachedSummary[Records]) -> None:
        self._records = records
        self._kept: dict[Question, _Answer] = {}
        self._fitting = threading.Lock()

    def latest(self, question: Question) -> tuple[Population, bool]:
        """With whether it is current. A page waits for a slow fit only if there is no earlier answer to show."""
        records, is_current = self._records.latest()
        kept = self._kept.get(question)
        if kept and kept.as_of == records.at:
            return kept.population, is_current
        if kept is None or kept.seconds < PATIENT_SECONDS:
            return self._answer(records, question), is_current
        if not self._fitting.locked():
            threading.Thread(target=self._answer, args=(records, question), daemon=True).start()
        return kept.population, False

    def _answer(self, records: Records, question: Question) -> Population:
        with self._fitting:
            kept = self._kept.get(question)
            if kept is None or kept.as_of != records.at:
                started, found = time.monotonic(), population_of(records, question)
                kept = _Answer(records.at, time.monotonic() - started, found)
                others = [each for each in self._kept.items() if each[0] != question]
                self._kept = dict([*others, (question, kept)][-KEPT:])
            return kept.population
