"""Thresholds for a gallery: the embedder's own, moved as far as the gallery's evidence goes.

That evidence comes from asking the gallery about faces and whole individuals that it was not shown.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_core.vision.boxes import Floats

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
DOUBTED_FACES = 2
"""An individual with this many faces needs 1.4 times the likeness of one with very many."""

KINSHIP_WEIGHT = 2.0
"""To an embedder of chimpanzees all gorillas look alike, which raises both of the cosines in a `confidence`."""

CHANCE_ABOVE = 0.3
CHANCE_BELOW = 0.7
"""Over the root of its number of individuals: how far a gallery's own threshold lies from the embedder's by chance.

A few individuals say little about strangers who look like one of them, so a low threshold is the less believed.
They, the margin's weight and the metric's shrinkage were chosen on individuals set aside from the training faces.
"""


class Scorer(Protocol):
    def scores(self, vectors: Floats) -> Floats:
        """A row for each vector and a column for each individual; higher is more alike."""
        ...


class Thresholds(NamedTuple):
    known: float
    """The least `confidence` that gives a name."""
    new: float
    """A best score below this is a stranger's."""


class Trial(NamedTuple):
    """What a gallery makes of faces that it was not shown. Each field has an entry for each face."""

    best: Floats
    confidences: Floats
    right: NDArray[np.bool_]
    stranger: NDArray[np.bool_]

    @classmethod
    def of(cls, gallery: Enrolled, scorer: Scorer, asked: Enrolled) -> Self:
        """All scores at once would not fit in memory with many individuals."""
        parts = []
        for vectors in asked.chunks():
            scores = scorer.scores(vectors)
            parts.append((scores.max(axis=1), confidence(gallery, vectors, scores), gallery.ids[scores.argmax(axis=1)]))
        best, confidences, named = map(np.concatenate, zip(*parts, strict=True))
        return cls(best, confidences, named == asked.individuals, ~np.isin(asked.individuals, gallery.ids))

    @classmethod
    def joined(cls, trials: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*trials, strict=True)))

    def known_above(self, precision: float, weights: Floats | None = None) -> float:
        """The least confidence from which names are right this often."""
        weights, order = np.ones_like(self.best) if weights is None else weights, np.argsort(-self.confidences)
        # One error is assumed beyond those seen, so that a short lucky run sets no threshold.
        reached = np.cumsum((weights * self.right)[order]) / (np.cumsum(weights[order]) + 1)
        passing = np.flatnonzero(reached >= precision)
        return float(self.confidences[order[passing[-1]]]) if passing.size else math.inf


def confidence(gallery: Enrolled, vectors: Floats, scores: Floats) -> Floats:
    """In each face's first candidate.

    A face must be like that individual on the whole, clearly less like the next, and like one of its confirmed faces:
    a stranger may resemble an individual's mean, but seldom any one photo.
    """
    columns, two_best = scores.argmax(axis=1), np.partition(scores, -min(2, scores.shape[1]), axis=1)[:, -2:]
    best, rival = two_best[:, -1], two_best[:, 0].clip(min=0)
    likeness = best + MARGIN_WEIGHT * (best - rival) + gallery.nearest(vectors, columns)
    sureness: Floats = likeness / np.sqrt(1 + DOUBTED_FACES / gallery.counts[columns])
    return sureness


def kinship(faces: Enrolled) -> float:
    """The mean cosine of two individuals' faces. It is near zero for the ape that the embedder was trained on."""
    if (count := len(faces.ids)) < 2:
        return 0.0
    means = faces.means
    return max(0.0, float(np.square(means.sum(axis=0)).sum() - np.square(means).sum()) / (count * (count - 1)))


def moved(prior: float, own: float | None, individuals: int) -> float:
    """The threshold for `known` nearest to the embedder's that the gallery's own does not contradict."""
    if own is None:
        return prior
    root = math.sqrt(individuals)
    return min(max(prior, own - CHANCE_ABOVE / root), own + CHANCE_BELOW / root)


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
            trials.append(Trial.of(gallery, fit(gallery), asked))
    if not trials:
        return None
    stranger = (trial := Trial.joined(trials)).stranger
    if min(stranger.sum(), (~stranger).sum()) < MIN_TRIALS:
        return None

    weights = np.where(stranger, STRANGER_SHARE / stranger.mean(), (1 - STRANGER_SHARE) / (~stranger).mean())
    few_strangers = float(np.quantile(trial.confidences[stranger], 1 - NAMED_STRANGERS, method="higher"))
    known = max(trial.known_above(KNOWN_PRECISION, weights), few_strangers)
    return Thresholds(known, float(np.quantile(trial.best[~stranger], MISSED_SHARE)))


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
