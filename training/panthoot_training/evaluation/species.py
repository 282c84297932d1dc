"""How much of a survey ends at the right species, as a person who knows the truth answers HQ's questions."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from panthoot_agent.analysis import analyse
from panthoot_cloud.individuals.folder import named_photos
from panthoot_cloud.reclassification.detections import Answers, Detections, Labelled, Result
from panthoot_cloud.reclassification.methods import fit
from panthoot_cloud.reclassification.questions import Questions
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.media import read_picture
from panthoot_core.protocol.findings import Findings
from panthoot_core.runtime.progress import progress
from panthoot_core.species.taxonomy import BLANK, PERSON, VEHICLE, Taxon, as_label, holds
from panthoot_core.tables import table_rows
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unpack

BURST_SECONDS = 10
BURST_GREY_LEVELS = 4
"""Two photos of an animal are of one burst if taken this close together or, with no times, if they are this alike."""

BURST_REACH = 300
"""How many photos may lie between two of a burst: collections get shuffled."""

FIRST_LABELS = "first labels"


class Survey(NamedTuple):
    detections: Detections
    truths: list[Taxon]
    bursts: list[int]


class Row(NamedTuple):
    """Shares are of the detected animals, except that a false detection can be wrong too."""

    method: str
    answers: int
    right_species: float | None
    """As narrow as the true name, or narrower: nothing can check that."""
    wrong_species: float | None
    wrong_group: float | None
    mean_of_species: float | None
    taken_to_species: int
    taken_wrongly: int
    """These two count the labels that the method changed."""
    unasked: int
    unasked_right: float | None
    """Of the animals in bursts of which no photo was asked about."""
    estimate: float | None
    """What the method itself took its share at the right species for."""


class _Shot(NamedTuple):
    truth: Taxon
    at: datetime | None
    grey: Floats

    def goes_with(self, other: Self) -> bool:
        if self.truth != other.truth:
            return False
        if self.at and other.at:
            return abs((self.at - other.at).total_seconds()) <= BURST_SECONDS
        return float(np.median(np.abs(self.grey - other.grey))) <= BURST_GREY_LEVELS


def true_photos(folder: Path, taxa: Sequence[Taxon], labels: Path | None) -> dict[Path, Taxon]:
    """Each photo is named by its folder, or by a table of `file` and `name`. They come in their numbers' order."""
    by_name = {_words(taxon.name): taxon for taxon in (BLANK, VEHICLE, PERSON, *taxa)}
    if labels:
        named = [(name, folder / file) for _, (file, name) in table_rows(labels, ("file", "name"))]
    else:
        named = list(named_photos(folder))
    if unknown := {_words(name) for name, _ in named} - by_name.keys():
        raise PanthootError(f"The table of true names lacks {', '.join(sorted(unknown))}. It needs a row for each.")
    named.sort(key=lambda pair: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(pair[1])))
    return {path: by_name[_words(name)] for name, path in named}


def analysed(photos: Sequence[Path], models: Models) -> Iterator[Findings]:
    return (analyse(path, models).findings for path in progress(photos, "Labelling"))


def survey_of(photos: Mapping[Path, Taxon], found: Iterator[Findings]) -> Survey:
    """The best animal of each photo, as a station labelled it."""
    labels, vectors, truths, bursts = [], [], [], []
    earlier: deque[tuple[_Shot, int]] = deque(maxlen=BURST_REACH)
    for number, ((path, truth), findings) in enumerate(zip(photos.items(), found, strict=True)):
        if findings.status == "unreadable":
            raise PanthootError(f"{path}: {findings.error}")
        grey = np.asarray(read_picture(path).convert("L").resize((32, 24)), np.float32)
        shot = _Shot(truth, None if findings.time_source == "mtime" else findings.captured_at, grey)
        burst = next((burst for other, burst in earlier if shot.goes_with(other)), number)
        earlier.appendleft((shot, burst))
        if (best := max(findings.tracks, key=lambda track: track.score, default=None)) and best.species_vector:
            labels.append(Labelled(Taxon(best.label, best.lineage), best.label_score, best.top_five))
            vectors.append(unpack(best.species_vector))
            truths.append(truth)
            bursts.append(burst)
    if not labels:
        raise PanthootError("No animal was found in these photos.")
    return Survey(Detections(labels, np.array(vectors)), truths, bursts)


def learning_curve(survey: Survey, precision: float, most_answers: int) -> Iterator[Row]:
    """The first labels, the paper's method, the learner after each answer, and the paper's with the same answers."""
    paper, learner = fit(survey.detections, "paper", precision), fit(survey.detections, "neighbours", precision)
    answers: dict[int, Taxon] = {}
    yield scored(survey, FIRST_LABELS, None, answers)
    yield scored(survey, "paper", paper(answers), answers)
    while True:
        result = learner(answers)
        yield scored(survey, "neighbours", result, answers)
        asked = next(iter(Questions.of(result, answers)), None)
        if asked is None or len(answers) == most_answers:
            break
        answers[asked] = survey.truths[asked]
    if answers:
        yield scored(survey, "paper", paper(answers), answers)


def milestones(curve: Sequence[Row]) -> list[Row]:
    """Every tenth answer, and the last."""
    return [row for row in curve if row.answers % 10 == 0 or row.answers == curve[-1].answers]


def scored(survey: Survey, method: str, result: Result | None, answers: Answers) -> Row:
    first, truths = [label.taxon for label in survey.detections.labels], survey.truths
    refined = {row: each.taxon for row, each in result.refinements.items()} if result else {}
    labels = [answers.get(row) or refined.get(row) or taxon for row, taxon in enumerate(first)]
    right, was_right = (np.array([*map(_is_right, each, truths)]) for each in (labels, first))
    wrong = np.array([*map(_is_wrong, labels, truths)])
    guessed = {guess.taxon.lineage for label in survey.detections.labels for guess in label.top_five}
    named = guessed | {truth.lineage for truth in truths}
    is_species = np.array(
        [len(label.lineage) > 3 or (len(label.lineage) > 2 and label.lineage in named) for label in labels]
    )
    is_animal, is_changed = np.array([bool(truth.lineage) for truth in truths]), np.isin(range(len(labels)), [*refined])
    is_unasked = is_animal & ~np.isin(survey.bursts, [survey.bursts[row] for row in answers])
    by_species = [right[[each == truth for each in truths]].mean() for truth in set(truths) if truth.lineage]
    return Row(
        method,
        len(answers),
        right_species=_mean(right[is_animal]),
        wrong_species=_mean(wrong & is_species),
        wrong_group=_mean(wrong & ~is_species),
        mean_of_species=_mean(np.array(by_species)),
        taken_to_species=int((is_changed & right & ~was_right).sum()),
        taken_wrongly=int((is_changed & wrong).sum()),
        unasked=int(is_unasked.sum()),
        unasked_right=_mean(right[is_unasked]),
        estimate=_mean(result.right) if result and result.right is not None else None,
    )


def _is_right(label: Taxon, truth: Taxon) -> bool:
    return bool(truth.lineage) and holds(truth.lineage, label.lineage)


def _is_wrong(label: Taxon, truth: Taxon) -> bool:
    """A wider label is not wrong, and the detector's "animal" is not the method's mistake."""
    if not truth.lineage:
        return bool(label.lineage) and not (label.is_human and truth.is_human)
    return not (label.is_animal and (holds(truth.lineage, label.lineage) or holds(label.lineage, truth.lineage)))


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _words(name: str) -> str:
    return as_label(name.replace("-", " "))
