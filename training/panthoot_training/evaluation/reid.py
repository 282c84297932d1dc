"""Re-identification: the protocol of Iashin et al. (2025), and the decisions that HQ would make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from panthoot_cloud.matching.calibration import Scorer
from panthoot_cloud.matching.enrolled import Enrolled, Integers
from panthoot_cloud.matching.gallery import MATCHERS, MIN_PIXELS, Gallery, Query
from panthoot_cloud.matching.knn import NearestNeighbours
from panthoot_core.bundles.manifest import FaceEmbedderEntry
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Floats
from panthoot_training.evaluation.splits import GALLERIES, Split, split_at_random, split_by_order, with_strangers

NEIGHBOUR_COUNTS = (1, 3, 5, 7, 10, 20, 50)
SPLITS = 10


class OpenSet(NamedTuple):
    """One entry for each query of each trial."""

    decisions: np.ndarray
    right: np.ndarray
    stranger: np.ndarray
    confidences: Floats
    galleries: Integers
    """Which trial it was."""

    def figures(self) -> dict[str, float | None]:
        known, new = self.decisions == "known", self.decisions == "new"
        each = [_share(self.right[known & (self.galleries == number)]) for number in np.unique(self.galleries)]
        return {
            "known_precision": _share(self.right[known]),
            "known_precision_worst": min((share for share in each if share is not None), default=None),
            "known_coverage": _share((known & self.right)[~self.stranger]),
            "strangers_named": _share(known[self.stranger]),
            "strangers_called_new": _share(new[self.stranger]),
            "enrolled_called_new": _share(new[~self.stranger]),
        }


def class_averaged(guessed: Integers, true: Integers) -> float:
    """Each individual counts the same, however many queries it has."""
    return float(np.mean([(guessed[true == individual] == individual).mean() for individual in np.unique(true)]))


def best_neighbour_count(split: Split) -> int:
    return max(NEIGHBOUR_COUNTS, key=lambda count: _accuracy(NearestNeighbours(split.gallery, count), split))


def first_candidate(split: Split, matcher: str) -> float:
    """On this split. The k-NN's k is picked on the gallery alone."""
    neighbours = best_neighbour_count(split_by_order(split.gallery)) if matcher == "knn" else 0
    return _accuracy(_fit(split.gallery, matcher, neighbours), split)


def over_random_splits(faces: Enrolled, matcher: str) -> list[float]:
    """The paper's protocol: k is picked on one more split, which is not counted."""
    random = np.random.default_rng(0)
    held_out, *splits = (split_at_random(faces, random) for _ in range(SPLITS + 1))
    neighbours = best_neighbour_count(held_out) if matcher == "knn" else 0
    return [_accuracy(_fit(each.gallery, matcher, neighbours), each) for each in progress(splits, "Random splits")]


def open_set(split: Split, matcher: str, embedder: FaceEmbedderEntry, pixels: Sequence[int] = ()) -> OpenSet:
    """Many galleries, each with its thresholds as at HQ. `pixels` are the sizes of the queries' crops."""
    rows = []
    sizes = pixels or [MIN_PIXELS] * len(split.queries)
    scenes = [[Query(vector, size)] for vector, size in zip(split.queries.vectors(), sizes, strict=True)]
    for number, enrolled in enumerate(progress(with_strangers(split), "Galleries with strangers", GALLERIES)):
        outcomes = Gallery(enrolled, matcher, embedder).match_scenes(scenes)
        for outcome, individual in zip(outcomes, split.queries.individuals, strict=True):
            right = [each.individual for each in outcome.candidates[:1]] == [individual]
            rows.append((outcome.decision, right, individual not in enrolled.ids, outcome.confidence, number))
    return OpenSet(*map(np.array, zip(*rows, strict=True)))


def _fit(faces: Enrolled, matcher: str, neighbours: int) -> Scorer:
    return NearestNeighbours(faces, neighbours) if matcher == "knn" else MATCHERS[matcher](faces)


def _accuracy(scorer: Scorer, split: Split) -> float:
    gallery, queries = split
    queries = queries.take(np.isin(queries.individuals, gallery.ids))
    return class_averaged(gallery.ids[scorer.scores(queries.vectors()).argmax(axis=1)], queries.individuals)


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
