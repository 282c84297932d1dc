"""What first labels and look-alikes say together, before anyone has answered.

One crop's top five is noisy, but its look-alikes seldom err the same way, and a survey holds few of the animals that a
classifier knows. docs/species.md says how the constants were chosen.
"""

from collections import defaultdict

import numpy as np

from panthoot_cloud.reclassification.classes import Branch, Classes, branch_of, is_narrow
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.graph import Graph
from panthoot_core.species.taxonomy import ANIMAL, BLANK, Guess
from panthoot_core.vision.boxes import Floats

MAX_CLASSES = 64
"""Those with the surest guesses. Any other animal keeps its first label until a person names it."""

FOREIGN_ODDS = 0.03
"""Of an animal of another region."""

SCENERY_ODDS = 0.3
"""Of "blank": the detector saw an animal, and a small or dark one looks like a shadow to a classifier."""

ABUNDANCE_POWER = 0.5
"""A class counts by its number in the survey to this power. At 1, common species would swallow rare ones."""

OWN_POWER = 0.5
HEARD_POWER = 1.5
"""The weights of a detection's own guesses, and of what it hears from its look-alikes."""

SURE_POWER = 8
"""A top score to this power is the share of a belief that look-alikes cannot move: 0.17 at 0.8, and 0.92 at 0.99."""

VAGUE_VOICE = 0.1
"""How loudly "some animal" or "some mammal" is told to look-alikes, beside a species."""

LEFT_OVER_SHARE = 0.02
"""Of what a top five leaves over, each class gets this much."""

_LEAST_GUESSED = 1e-3
_LEAST_HEARD = 0.02
_ROUNDS = 6


def shares(odds: Floats) -> Floats:
    """Each row, scaled to add up to one."""
    scaled: Floats = odds / odds.sum(axis=1, keepdims=True).clip(min=1e-30)
    return scaled


def first_beliefs(detections: Detections, graph: Graph) -> tuple[Classes, Floats]:
    """For each detection, the chance of each class."""
    classes, guessed = _guesses(detections)
    taxa = classes.taxa.values()
    prior = np.array([FOREIGN_ODDS if each.lineage in detections.foreign else 1 for each in taxa], np.float32)
    prior[[each == BLANK for each in taxa]] = SCENERY_ODDS
    left_over = (1 - guessed.sum(axis=1, keepdims=True)).clip(min=0)
    odds = (guessed + LEFT_OVER_SHARE * left_over + _LEAST_GUESSED) * prior

    # One with no guesses tells only its wide label, and may be anything under that.
    mute = np.flatnonzero(~guessed.any(axis=1)).tolist()
    wide = [classes.columns[classes.first_branch(detections.labels[row].taxon)] for row in mute]
    own = shares(odds)
    for _ in range(3):
        own[mute] = 0
        own = shares(odds * (own.sum(axis=0) + 0.5) ** ABUNDANCE_POWER)
    own[mute] = VAGUE_VOICE * np.eye(len(classes))[wide]
    heard = shares(graph.spread(own, _ROUNDS))
    possible = classes.under([() if taxon == BLANK else branch for branch, taxon in classes.taxa.items()])
    own[mute] = np.maximum(possible[wide], own[mute] > 0) + _LEAST_GUESSED

    together = shares(own**OWN_POWER * (heard + _LEAST_HEARD) ** HEARD_POWER)
    sure = guessed**SURE_POWER * prior
    return classes, sure + (1 - sure.sum(axis=1, keepdims=True)).clip(min=0) * together


def _guesses(detections: Detections) -> tuple[Classes, Floats]:
    """Each detection's scores. Those for animals without a class are in the first column, which is "animal"."""
    said = [(row, *guess) for row, label in enumerate(detections.labels) for guess in _top_five(label)]
    wide = {label.taxon for label in detections.labels if not _top_five(label)}
    branches = {taxon: taxon.lineage or branch_of(taxon, {}) for taxon in {*(taxon for _, taxon, _ in said), *wide}}
    sureness: dict[Branch, float] = defaultdict(float)
    for _, taxon, score in said:
        sureness[branches[taxon]] += score**2
    kept = {*sorted(sureness, key=lambda branch: (-sureness[branch], branch))[:MAX_CLASSES], *map(branches.get, wide)}
    named = {branch: detections.names.get(branch, taxon) for taxon, branch in branches.items() if branch in kept}
    classes = Classes({(): ANIMAL} | dict(sorted(named.items())), detections.names)

    guessed = np.zeros((len(detections.labels), len(classes)), np.float32)
    columns = {taxon: classes.columns.get(branch, 0) for taxon, branch in branches.items()}
    places = np.array([(row, columns[taxon]) for row, taxon, _ in said], int).reshape(-1, 2)
    np.add.at(guessed, tuple(places.T), [score for *_, score in said])
    return classes, guessed


def _top_five(label: Labelled) -> list[Guess]:
    """A label that comes without one speaks for itself, unless it is a wide group."""
    guesses = label.top_five or ([Guess(label.taxon, label.score)] if is_narrow(label.taxon) else [])
    return [guess for guess in guesses if guess.score >= _LEAST_GUESSED]
