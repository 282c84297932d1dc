"""From scores to decisions. A wrong name corrupts a population estimate, so doubt gives no name."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from panthoot_cloud.matching.calibration import KINSHIP_WEIGHT, Scorer, calibrate, confidence, kinship, moved
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.fitted import FittedMetric
from panthoot_cloud.matching.knn import NearestNeighbours
from panthoot_core.bundles.manifest import FaceEmbedderEntry
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

Decision = Literal["known", "unsure", "new"]

MATCHERS: dict[str, Callable[[Enrolled], Scorer]] = {"fitted": FittedMetric, "knn": NearestNeighbours}

CANDIDATES = 5

MIN_PIXELS = 48
"""A smaller head crop gets candidates but is never `known` or `new`; docs/individuals.md has the measurement."""


class Query(NamedTuple):
    vector: Floats
    pixels: int
    ruled_out: Collection[int] = ()
    """Individuals that it cannot be."""
    times: frozenset[float] = frozenset()
    doubt: float = 0.0
    """By how much it must pass the threshold for a name."""


class Candidate(NamedTuple):
    individual: int
    score: float


class Outcome(NamedTuple):
    decision: Decision
    candidates: list[Candidate]
    confidence: float = -math.inf
    """What the `known` threshold is compared with."""


def without_candidates(query: Query) -> Outcome:
    return Outcome("new" if query.pixels >= MIN_PIXELS else "unsure", [])


class Gallery:
    """The confirmed faces of one species. It never changes: a new one is fitted instead."""

    def __init__(self, faces: Enrolled, matcher: str, embedder: FaceEmbedderEntry | None) -> None:
        """`embedder` made the vectors; its thresholds hold until the gallery has evidence of its own."""
        self.faces = faces
        self._embedder = embedder
        self._scorer = MATCHERS[matcher](faces) if len(faces) else None
        self.thresholds = calibrate(faces, MATCHERS[matcher])
        self.known_above = self.thresholds and self.thresholds.known
        if matcher == "fitted" and embedder and embedder.known_above is not None:
            self.known_above = moved(embedder.known_above, self.known_above, len(faces.ids))
            self.known_above += 0 if self.thresholds else KINSHIP_WEIGHT * kinship(faces)

    def match(self, query: Query) -> Outcome:
        return self.match_scene([query])[0]

    def match_scene(self, queries: Sequence[Query]) -> list[Outcome]:
        return self.match_scenes([queries])

    def match_scenes(self, scenes: Sequence[Sequence[Query]]) -> list[Outcome]:
        """Each scene holds the faces of one clip or photo. The outcomes are in the order of all of them."""
        queries = [query._replace(vector=self._checked(query.vector)) for scene in scenes for query in scene]
        if self._scorer is None or not queries:
            return [without_candidates(query) for query in queries]
        scores = self._scorer.scores(vectors := np.stack([query.vector for query in queries]))
        sureness = confidence(self.faces, vectors, scores)
        parts = [slice(*ends) for ends in pairwise(accumulate(map(len, scenes), initial=0))]
        return [outcome for part in parts for outcome in self._share_out(queries[part], scores[part], sureness[part])]

    def _share_out(self, queries: Sequence[Query], scores: Floats, sureness: Floats) -> list[Outcome]:
        """Where two faces in one frame claim an individual, the weaker claim falls."""
        outcomes: dict[int, Outcome] = {}
        for row in np.argsort(-scores.max(axis=1), kind="stable").tolist():
            taken = [
                outcome.candidates[0].individual
                for other, outcome in outcomes.items()
                if outcome.decision == "known" and queries[other].times & queries[row].times
            ]
            query = queries[row]._replace(ruled_out=[*queries[row].ruled_out, *taken])
            outcomes[row] = self._decide(query, scores[row], float(sureness[row]))
        return [outcomes[row] for row in range(len(queries))]

    def _decide(self, query: Query, scores: Floats, sureness: float) -> Outcome:
        ids = self.faces.ids
        ranked = np.argsort(-scores, kind="stable")[: CANDIDATES + len(query.ruled_out)]
        allowed = [column for column in ranked if ids[column] not in query.ruled_out][:CANDIDATES]
        candidates = [Candidate(int(ids[column]), round(float(scores[column]), 4)) for column in allowed]
        if query.pixels < MIN_PIXELS:
            return Outcome("unsure", candidates)
        if not allowed:
            return Outcome("new", [])

        if self._is_new(query, allowed[0], scores):
            return Outcome("new", candidates, sureness)
        # The threshold was set for a first choice, not for what is left once that is ruled out.
        known = allowed[0] == ranked[0] and self._is_known(query, allowed, sureness)
        return Outcome("known" if known else "unsure", candidates, sureness)

    def _is_new(self, query: Query, best: int, scores: Floats) -> bool:
        """The scores of a gallery that is too small to calibrate are low for everyone, so its faces are asked."""
        if self.thresholds:
            return bool(scores[best] < self.thresholds.new)
        # Other days differ more than one track's crops.
        return self._embedder is not None and self._nearest(query, best) < self._embedder.different_below / 2

    def _is_known(self, query: Query, allowed: Sequence[int], sureness: float) -> bool:
        if self.known_above is not None:
            return sureness - query.doubt >= self.known_above
        if self._embedder is None:
            return False
        nearest, *rival = (self._nearest(query, column) for column in allowed[:2])
        return nearest - query.doubt >= self._embedder.same_above > max(rival, default=-1)

    def _nearest(self, query: Query, column: int) -> float:
        return float(self.faces.nearest(query.vector[None], np.array([column]))[0])

    def _checked(self, vector: Floats) -> Floats:
        if vector.ndim != 1 or (len(self.faces) and len(vector) != self.faces.packed.shape[1]):
            raise ValueError(f"an embedding of shape {vector.shape} does not fit this gallery")
        if not np.isfinite(vector).all() or not vector.any():
            raise ValueError("an embedding must be finite and not zero")
        return unit((vector / np.abs(vector).max()).astype(np.float32))
