"""The default method: ask the first labels of the detections that look alike, rank by rank.

One crop's top five is noisy, but those of its look-alikes seldom err the same way. Unlike a centroid, they also
speak for species that have no anchor, so such an animal is not taken for the nearest one that has.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from panthoot_cloud.reclassification.detections import Detections, Labelled, Refinement, Result
from panthoot_cloud.reclassification.graph import Graph, learn_space
from panthoot_cloud.reclassification.paper import bird_overrides
from panthoot_core.species.taxonomy import Guess, Lineage, holds
from panthoot_core.vision.boxes import Floats

SUPPORT_WEIGHT = 1.8
RIVAL_WEIGHT = -1.15
BIAS = 1.1
"""Log odds of being right, from log support and log rival. Fitted to another site's photos; see docs/species.md."""

_FLOOR = 0.01

MIN_SEEN = 3
"""A label is given only if this many detections already have it, so it has passed the site's geofence."""

OWN_SHARE = 0.15
"""Of a detection's votes, this much is its own first label."""

MAX_REMOTENESS = 2.5
"""Everything has nearest neighbours, even the one skunk among deer. Past this, they are no look-alikes."""

MAX_CLASSES = 200
"""Those with the most votes. A site has fewer species, but a classifier guesses at thousands."""

_NO_ANIMAL = ("",)


def reclassify_by_neighbours(detections: Detections, precision: float) -> Result:
    labels, space = detections.labels, learn_space(detections)
    lineages, opinions = _opinions(labels)
    graph = Graph.of(space)
    votes = (1 - OWN_SHARE) * graph.spread(opinions) + OWN_SHARE * opinions
    is_near = graph.remoteness(detections.vectors) <= MAX_REMOTENESS
    seen = Counter(each.taxon.lineage[:depth] for each in labels for depth in range(len(each.taxon.lineage) + 1))

    refinements = bird_overrides(labels)
    for lineage, chances in rank_by_rank(lineages, votes * is_near[:, None]):
        if seen[lineage] >= MIN_SEEN:
            for row in np.flatnonzero(chances >= threshold(detections, lineage, chances, precision)).tolist():
                if labels[row].may_become(lineage):
                    refinements[row] = Refinement(detections.taxon(lineage), "neighbours", float(chances[row]))
    animals = [column for column, lineage in enumerate(lineages) if lineage != _NO_ANIMAL]
    return Result(
        refinements, space, [detections.taxon(lineages[column]) for column in animals], np.sqrt(votes[:, animals])
    )


def rank_by_rank(lineages: Sequence[Lineage], votes: Floats) -> Iterator[tuple[Lineage, Floats]]:
    """Each group, after those above it, with the chance that each detection belongs to it."""
    for lineage, support, rival in contests(lineages, votes):
        odds = np.exp(BIAS) * (support + _FLOOR) ** SUPPORT_WEIGHT * (rival + _FLOOR) ** RIVAL_WEIGHT
        yield lineage, odds / (1 + odds) * (support > rival)


def contests(
    lineages: Sequence[Lineage], votes: Floats, above: Lineage = (), outside: Floats | float = 0.0
) -> Iterator[tuple[Lineage, Floats, Floats]]:
    """Each group under `above`, with its votes and those of its strongest rival at any rank."""
    columns = defaultdict(list)
    for column, lineage in enumerate(lineages):
        if holds(above, lineage) and lineage != above:
            columns[lineage[: len(above) + 1]].append(column)
    if columns:
        supports = np.stack([*(votes[:, own].sum(axis=1) for own in columns.values()), np.zeros_like(votes[:, 0])])
        second, first = np.partition(supports, -2, axis=0)[-2:]
        for lineage, support in zip(columns, supports, strict=False):
            rival = np.maximum(np.where(support == first, second, first), outside)
            yield lineage, support, rival
            yield from contests(lineages, votes, lineage, rival)


def threshold(detections: Detections, lineage: Lineage, chances: Floats, precision: float) -> float:
    """The least chance that gives this label.

    Chances run from it up to one, so it lies twice as far from one as the target. It rises further where this
    site's anchors, judged like any other detection, would get the label wrongly too often.
    """
    least = 2 * precision - 1
    rows = [row for row in np.flatnonzero(chances >= least).tolist() if row in detections.anchors]
    rows = sorted((row for row in rows if not holds(detections.anchors[row], lineage[:-1])), key=chances.__getitem__)
    wrong = [not holds(lineage, detections.anchors[row]) for row in rows]
    errors = sum(wrong)
    for passed, (row, is_wrong) in enumerate(zip(rows, wrong, strict=True)):
        if errors <= (1 - precision) * (len(rows) - passed):
            break
        least, errors = float(np.nextafter(chances[row], np.float32(2))), errors - is_wrong
    return least


def _opinions(labels: Sequence[Labelled]) -> tuple[list[Lineage], Floats]:
    """What each detection's first label says, with a column for each lineage. Squaring favours the sure."""
    said = [
        (row, taxon.lineage if taxon.is_animal else _NO_ANIMAL, score)
        for row, label in enumerate(labels)
        for taxon, score in _guesses(label)
    ]
    totals: dict[Lineage, float] = defaultdict(float)
    for _, lineage, score in said:
        totals[lineage] += score
    lineages = sorted(filter(None, totals), key=lambda lineage: -totals[lineage])[:MAX_CLASSES]
    columns = {lineage: column for column, lineage in enumerate(lineages)}
    opinions = np.zeros((len(labels), len(lineages)), np.float32)
    for row, lineage, score in said:
        if lineage in columns:
            opinions[row, columns[lineage]] += score
    return lineages, np.square(opinions)


def _guesses(label: Labelled) -> Sequence[Guess]:
    if label.by_person:
        return [Guess(label.taxon, 1.0)]
    return label.top_five or [Guess(label.taxon, label.score)]
