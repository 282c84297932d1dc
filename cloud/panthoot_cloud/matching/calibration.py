"""Thresholds from the user's own gallery, by asking it about faces and whole individuals that it was not shown."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_core.boxes import Floats

FOLDS = 5

KNOWN_PRECISION = 0.95
STRANGER_SHARE = 0.5
"""`known` is to be right this often even if this share of all faces are strangers'."""

NAMED_STRANGERS = 0.025
"""At most. It still holds if a gallery's faces are near twins, which makes its own recall look too good."""

MISSED_SHARE = 0.05
"""The share of enrolled individuals' faces that may be called `new`."""

MIN_INDIVIDUALS = 5
MIN_TRIALS = 100
"""With fewer individuals, or fewer held-out faces, a gallery cannot vouch for its own thresholds."""

MAX_FACES = 10_000
"""A larger gallery is calibrated on an even sample of each individual's faces."""

MARGIN_WEIGHT = 0.75
"""It and the metric's shrinkage were chosen on individuals set aside from the starter's training faces."""


class Scorer(Protocol):
    def scores(self, vectors: Floats) -> Floats:
        """A row for each vector and a column for each individual; higher is more alike."""
        ...


class Thresholds(NamedTuple):
    known: float
    """The least `confidence` that gives a name."""
    new: float
    """A best score below this is a stranger's."""


def confidence(best: Floats, rival: Floats) -> Floats:
    """A face must be like one individual, and clearly less like the next."""
    return best + MARGIN_WEIGHT * (best - rival)


def calibrate(faces: Enrolled, fit: Callable[[Enrolled], Scorer]) -> Thresholds | None:
    """None if the gallery is too small to say."""
    if len(faces.ids) < MIN_INDIVIDUALS:
        return None
    faces = _sample(faces)
    folds = _encounter_folds(faces)
    trials = []
    for fold in range(FOLDS):
        shown = (folds != fold) & (faces.columns % FOLDS != fold)
        gallery, asked = faces.take(shown), faces.take(~shown)
        if len(gallery.ids) >= 2:
            columns, best, rival = _two_best(fit(gallery), asked)
            right = gallery.ids[columns] == asked.individuals
            trials.append((best, confidence(best, rival), right, ~np.isin(asked.individuals, gallery.ids)))
    if not trials:
        return None
    best, confidences, right, stranger = map(np.concatenate, zip(*trials, strict=True))
    if min(stranger.sum(), (~stranger).sum()) < MIN_TRIALS:
        return None

    weights = np.where(stranger, STRANGER_SHARE / stranger.mean(), (1 - STRANGER_SHARE) / (~stranger).mean())
    order = np.argsort(-confidences)
    # One error is assumed beyond those seen, so that a short lucky run sets no threshold.
    precision = np.cumsum((weights * right)[order]) / (np.cumsum(weights[order]) + 1)
    passing = np.flatnonzero(precision >= KNOWN_PRECISION)
    known = float(confidences[order[passing[-1]]]) if passing.size else math.inf
    known = max(known, float(np.quantile(confidences[stranger], 1 - NAMED_STRANGERS, method="higher")))
    return Thresholds(known, float(np.quantile(best[~stranger], MISSED_SHARE)))


def _two_best(scorer: Scorer, asked: Enrolled) -> tuple[Integers, Floats, Floats]:
    """Each face's best column, its score and the next. All scores at once would not fit with many individuals."""
    parts = [
        (scores.argmax(axis=1), *np.partition(scores, -2, axis=1)[:, [-1, -2]].T)
        for scores in map(scorer.scores, asked.chunks())
    ]
    columns, best, rival = map(np.concatenate, zip(*parts, strict=True))
    return columns, best, rival


def _encounter_folds(faces: Enrolled) -> Integers:
    """Cut each individual's faces into runs in order of recording, never through an encounter."""
    folds = np.empty(len(faces), np.int64)
    for rows in faces.rows_by_individual:
        _, encounter, sizes = np.unique(faces.encounters[rows], return_inverse=True, return_counts=True)
        middles = (sizes.cumsum() - sizes / 2) / len(rows)
        folds[rows] = (middles * FOLDS).astype(np.int64)[encounter]
    return folds


def _sample(faces: Enrolled) -> Enrolled:
    if len(faces) <= MAX_FACES:
        return faces
    each = max(FOLDS, MAX_FACES // len(faces.ids))
    return faces.take(
        np.sort(np.concatenate([rows[:: math.ceil(len(rows) / each)] for rows in faces.rows_by_individual]))
    )
