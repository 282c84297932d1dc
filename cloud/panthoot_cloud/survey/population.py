"""How many animals there are, by what HQ holds now."""

import threading
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pydantic import Field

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


class Populations:
    """The latest few answers. One fit runs at a time, since a large one takes seconds and much memory."""

    def __init__(self) -> None:
        self._kept: dict[tuple[datetime, Question], Population] = {}
        self._fitting = threading.Lock()

    def of(self, records: Records, question: Question) -> Population:
        key = records.at, question
        if found := self._kept.get(key):
            return found
        with self._fitting:
            found = self._kept.get(key) or population_of(records, question)
            self._kept = dict([*self._kept.items(), (key, found)][-KEPT:])
        return found
