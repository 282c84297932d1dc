"""The five stages of "Hierarchical Re-Classification" (Animal Detect), with the paper's values.

Stage 4's network is in `triplets`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from panthoot_cloud.reclassification.detections import Answers, Detections, Labelled, Refinement, Result
from panthoot_cloud.reclassification.triplets import learn_space
from panthoot_core.species.taxonomy import ANIMAL, BIRD, Lineage, holds
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

ACCEPTED_SCORE = 0.8
MIN_ANCHORS = 5
MIN_BIRDS = 3
BIRD_SCORE = 0.3
PERCENTILE = 95
MAX_SCORE = 0.85

_LEAST_SPREAD = 1e-5
"""Copies of one photo have none, and then only another copy joins them."""


class Clusters(NamedTuple):
    centroids: Floats
    """At unit length."""
    spreads: list[Floats]
    """The cosine distances of each cluster's members from its centroid."""

    @classmethod
    def of(cls, vectors: Floats, members: Sequence[list[int]]) -> "Clusters":
        centroids = unit(np.stack([vectors[rows].mean(axis=0) for rows in members]))
        return cls(centroids, [1 - vectors[rows] @ centroid for rows, centroid in zip(members, centroids, strict=True)])


def reclassify_as_paper(detections: Detections, answers: Answers) -> Result:
    """The paper has no answers, so here each is one more anchor."""
    labels = [Labelled(answers[row], 1.0) if row in answers else each for row, each in enumerate(detections.labels)]
    birds = bird_overrides(labels)
    labels = [label._replace(taxon=BIRD, score=0.0) if row in birds else label for row, label in enumerate(labels)]
    members = classes_with_enough({row: label.taxon.lineage for row, label in enumerate(labels) if is_anchor(label)})
    answered = {taxon.lineage: taxon for taxon in answers.values()}
    taxa = [answered.get(lineage) or detections.taxon(lineage) for lineage in members]
    accepted, space, scores = dict[int, Refinement](), detections.vectors, detections.vectors[:, :0]

    if members:
        for row, (column, distance) in near_own_centroid(detections.vectors, labels, members).items():
            members[taxa[column].lineage].append(row)
            accepted[row] = Refinement(taxa[column], "centroid", distance)
        space = learn_space(detections.vectors, list(members.values()))
        scores = adaptive_scores(space, Clusters.of(space, list(members.values())))
        for row, column in sorted(np.argwhere(scores < MAX_SCORE).tolist(), key=lambda pair: scores[*pair]):
            if row not in accepted and _matches(labels[row], taxa[column].lineage):
                accepted[row] = Refinement(taxa[column], "metric", float(scores[row, column]))

    changed = {row: each for row, each in accepted.items() if each.taxon.lineage != labels[row].taxon.lineage}
    rolled_up = {row: each for row, each in roll_ups(labels).items() if row not in accepted}
    refinements = {row: each for row, each in (rolled_up | birds | changed).items() if row not in answers}
    return Result(refinements, space, taxa, np.reciprocal(scores + 1, dtype=np.float32))


def is_anchor(label: Labelled) -> bool:
    """Stage 1: a sure label of any rank is accepted as it is. "Animal" and "blank" are what is to be re-classified."""
    return label.score >= ACCEPTED_SCORE and bool(label.taxon.lineage) and not label.taxon.is_human


def bird_overrides(labels: Sequence[Labelled]) -> dict[int, Refinement]:
    """Stage 2: several birds in the top five make a bird, although no one of them is likely."""
    found = {}
    for row, label in enumerate(labels):
        birds = [score for taxon, score in label.top_five if holds(BIRD.lineage, taxon.lineage)]
        if len(birds) >= MIN_BIRDS and round(sum(birds), 6) >= BIRD_SCORE and label.lies_above(BIRD.lineage):
            found[row] = Refinement(BIRD, "bird", min(sum(birds), 1.0))
    return found


def classes_with_enough(anchors: Mapping[int, Lineage]) -> dict[Lineage, list[int]]:
    members = defaultdict(list)
    for row, lineage in anchors.items():
        members[lineage].append(row)
    return {lineage: rows for lineage, rows in sorted(members.items()) if len(rows) >= MIN_ANCHORS}


def near_own_centroid(
    vectors: Floats, labels: Sequence[Labelled], members: Mapping[Lineage, list[int]]
) -> dict[int, tuple[int, float]]:
    """Stage 3: by row, the class and distance of those whose nearest centroid is their classifier's best guess."""
    lineages, clusters = list(members), Clusters.of(vectors, list(members.values()))
    limits = [max(np.percentile(spread, PERCENTILE), _LEAST_SPREAD) for spread in clusters.spreads]
    distances, joined = 1 - vectors @ clusters.centroids.T, {}
    for row, (label, column) in enumerate(zip(labels, distances.argmin(axis=1).tolist(), strict=True)):
        lineage, guessed = lineages[column], label.top_five[0].taxon if label.top_five else label.taxon
        if _matches(label, lineage) and guessed.lineage == lineage and distances[row, column] <= limits[column]:
            joined[row] = column, max(float(distances[row, column]), 0.0)
    return joined


def adaptive_scores(space: Floats, clusters: Clusters) -> Floats:
    """Stage 5, equation 2: distance over the cluster's mean distance, with more room for a tight cluster."""
    means = np.array([spread.mean() for spread in clusters.spreads]).clip(min=_LEAST_SPREAD)
    weights = 1 + (means.max() - means) / means.max()
    scores: Floats = (1 - space @ clusters.centroids.T).clip(min=0) / (means * weights)
    return scores


def roll_ups(labels: Sequence[Labelled]) -> dict[int, Refinement]:
    """Section 5.2: what an unsure label becomes if no stage accepts it."""
    return {
        row: Refinement(ANIMAL, "rollup", label.score)
        for row, label in enumerate(labels)
        if label.taxon.lineage and not (is_anchor(label) or label.taxon.is_human)
    }


def _matches(label: Labelled, lineage: Lineage) -> bool:
    """The paper's hierarchy match, for those that stage 1 left."""
    return not is_anchor(label) and (label.lies_above(lineage) or label.taxon.lineage == lineage)
