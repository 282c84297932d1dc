"""One embedder's sightings as last fitted, and what people's answers make of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from panthoot_cloud.reclassification.apes import Settled, settle_ape
from panthoot_cloud.reclassification.detections import Answers, Detections, Labelled, Refinement, Result
from panthoot_cloud.reclassification.methods import Method, fit
from panthoot_cloud.reclassification.questions import Questions
from panthoot_core.species.taxonomy import Lineage, Taxon, holds
from panthoot_core.vision.boxes import Floats

Outcome = Refinement | Settled | None
"""None is the first label."""

_UNKNOWN = Taxon(""), ""
"""What a sighting goes back to when its answer is undone may be out of date, so that is always written anew."""


@dataclass
class Stored:
    """The sightings of one embedder, row by row."""

    sightings: list[int] = field(default_factory=list)
    labels: list[Labelled] = field(default_factory=list)
    vectors: list[Floats] = field(default_factory=list)
    refined: dict[int, tuple[Taxon, str]] = field(default_factory=dict)
    """The present label and stage of each that is refined."""
    matched: dict[int, str | None] = field(default_factory=dict)
    """Each that has a face, with the species of the individual that the machine takes it for."""
    hidden: set[int] = field(default_factory=set)
    """Those that may be people."""
    guests: set[int] = field(default_factory=set)
    """Those of another embedder, which are here only to teach."""
    is_earlier: bool = False
    """HQ has another embedder now. These keep their first labels, unless narrowed or taught otherwise."""

    def add(self, sighting: int, label: Labelled, vector: Floats) -> int:
        self.sightings.append(sighting)
        self.labels.append(label)
        self.vectors.append(vector)
        return len(self.sightings) - 1


@dataclass(frozen=True)
class Site:
    foreign: frozenset[Lineage]
    apes: frozenset[Lineage]
    """As in `Detections`."""
    resident: Taxon | None
    """Its only ape."""


@dataclass(frozen=True)
class Lesson:
    sightings: list[int]
    rows: dict[int, int]
    result: Result
    answers: Answers
    questions: Questions


class Fit:
    """Few objects are kept, since every page would wait whenever the garbage collector walks them."""

    lesson: Lesson

    def __init__(self, stored: Stored, site: Site, method: Method, precision: float) -> None:
        self._fitted = fit(
            Detections(stored.labels, np.stack(stored.vectors), site.foreign, site.apes), method, precision
        )
        self._stored = replace(stored, labels=[], vectors=[])
        self._rows = {sighting: row for row, sighting in enumerate(stored.sightings)}
        self._resident = site.resident
        self._apes = {
            row: label for row, label in enumerate(stored.labels) if row in stored.matched or label.taxon.is_ape
        }
        self._firsts = [label.taxon for label in stored.labels] if stored.is_earlier else None
        self._unwritten: dict[int, Outcome] = {}

    def teach(self, said: Mapping[int, Taxon]) -> None:
        """`said` is by sighting."""
        stored = self._stored
        answers = {self._rows[sighting]: taxon for sighting, taxon in said.items() if sighting in self._rows}
        result = self._fitted(answers)
        taught = set(answers.values())
        refinements = {row: each for row, each in result.refinements.items() if self._may_give(row, each.taxon, taught)}
        wanted: dict[int, Outcome] = dict(refinements)
        for row, first in self._apes.items():
            has_face, matched = row in stored.matched, stored.matched.get(row)
            wanted[row] = settle_ape(first, refinements.get(row), has_face, matched, self._resident)
        stored.refined |= dict.fromkeys(answers, _UNKNOWN)
        due = sorted((wanted.keys() | stored.refined.keys()) - answers.keys() - stored.guests)
        self._unwritten = {row: wanted.get(row) for row in due if _brief(wanted.get(row)) != stored.refined.get(row)}
        questions = Questions.of(result, answers, stored.hidden | stored.guests)
        self.lesson = Lesson(stored.sightings, self._rows, replace(result, refinements={}), answers, questions)

    def _may_give(self, row: int, taxon: Taxon, taught: set[Taxon]) -> bool:
        return self._firsts is None or taxon in taught or holds(self._firsts[row].lineage, taxon.lineage)

    def take_unwritten(self, limit: int) -> dict[int, Outcome]:
        """By sighting, the newest first. They count as written from now on."""
        taken = dict(self._unwritten.popitem() for _ in range(min(limit, len(self._unwritten))))
        for row, outcome in taken.items():
            self._stored.refined.pop(row, None)
            if brief := _brief(outcome):
                self._stored.refined[row] = brief
        return {self._stored.sightings[row]: outcome for row, outcome in taken.items()}


def _brief(outcome: Outcome) -> tuple[Taxon, str] | None:
    return (outcome.taxon, outcome.stage) if outcome else None
