"""What kind of animal a track's crops show."""

from collections.abc import Sequence
from typing import NamedTuple

from panthoot_agent.analysis.crops import Crop
from panthoot_core.models import Models
from panthoot_core.species.ensemble import FirstLabel, first_label
from panthoot_core.species.taxonomy import ANIMAL, UNKNOWN, Guess, may_be_human
from panthoot_core.species.zero_shot import ranked

APE_SCORE = 0.3
"""Faces are sought where the great apes together have this much, and more than humans."""


class Looks(NamedTuple):
    is_ape: bool
    may_be_human: bool


def looks_of(guesses: Sequence[Guess]) -> Looks:
    ape = sum(score for taxon, score in guesses if taxon.is_ape)
    human = sum(score for taxon, score in guesses if taxon.is_human)
    return Looks(is_ape=ape >= APE_SCORE and ape > human, may_be_human=may_be_human(guesses))


def top_five_of(crops: Sequence[Crop], zero_shot: list[Guess], models: Models) -> list[Guess]:
    if classifier := models.species_classifier:
        probabilities = classifier.classify([crop.tight for crop in crops if crop.tight])
        return ranked(classifier.entry.taxa, probabilities.mean(axis=0))[:5]
    return zero_shot[:5]


def label_of(detected: float, top_five: Sequence[Guess], models: Models) -> FirstLabel:
    """A track has passed the detector's own threshold, so it is an animal at least."""
    label = first_label("animal", detected, top_five, models.site)
    return FirstLabel(ANIMAL, detected, "detector") if label.taxon == UNKNOWN else label
