"""What kind of animal a track's crops show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from panthoot_agent.analysis.crops import Crop
from panthoot_core.inference.models import Models
from panthoot_core.species.ensemble import SURE_CLASS, FirstLabel, first_label
from panthoot_core.species.taxonomy import (
    ANIMAL,
    GREAT_APE,
    UNKNOWN,
    Guess,
    Lineage,
    holds,
    is_likeliest_ape,
    may_be_human,
    only_ape,
)
from panthoot_core.species.zero_shot import ranked

FACE_ODDS = 20.0
"""How much more often the face detector answers on a primate than on another animal, in the training photos.

It tells an ape from a monkey hardly at all, so a face counts for both.
"""

COMPANY_ODDS = 10.0
"""For an ape's species, of another animal in the same file. It is a cautious guess, not a measurement."""

APE_SCORE = 0.4
"""A face is an ape's if, with it, the great apes together have this much."""

_PRIMATES = GREAT_APE.lineage[:2]


class Resemblance(NamedTuple):
    is_ape: bool
    """If it shows a face, which is therefore worth seeking."""
    may_be_human: bool


def resemblance_of(guesses: Sequence[Guess]) -> Resemblance:
    faced = with_face(guesses)
    ape = sum(score for taxon, score in faced if taxon.is_ape)
    return Resemblance(is_ape=ape >= APE_SCORE and not may_be_human(faced), may_be_human=may_be_human(guesses))


def with_face(guesses: Sequence[Guess]) -> list[Guess]:
    """The same guesses, now that a face has been found."""
    return _favouring(guesses, _PRIMATES, FACE_ODDS)


def in_company(top_fives: Sequence[list[Guess]]) -> list[list[Guess]]:
    """Those of one file's tracks. Apes travel with their kind, so a sure one speaks for the dim ones beside it."""
    sure = {taxon for top_five in top_fives for taxon, score in top_five[:1] if taxon.is_ape and score > SURE_CLASS}
    if len(sure) != 1:
        return list(top_fives)
    (ape,) = sure
    return [
        each if each and each[0].score > SURE_CLASS else _favouring(each, ape.lineage, COMPANY_ODDS)
        for each in top_fives
    ]


def top_five_of(crops: Sequence[Crop], zero_shot: list[Guess], models: Models, *, has_face: bool) -> list[Guess]:
    guesses = zero_shot
    if classifier := models.species_classifier:
        probabilities = classifier.classify([crop.tight for crop in crops if crop.tight])
        guesses = ranked(classifier.entry.taxa, probabilities.mean(axis=0))
    return (with_face(guesses) if has_face else guesses)[:5]


def label_of(detected: float, top_five: Sequence[Guess], models: Models) -> FirstLabel:
    """A track has passed the detector's own threshold, so it is an animal at least."""
    label = first_label("animal", detected, top_five, models.site)
    resident = label.taxon.lineage == GREAT_APE.lineage and only_ape(models.site.taxa)
    if resident and is_likeliest_ape(resident, top_five):
        return label._replace(taxon=resident)
    return FirstLabel(ANIMAL, detected, "detector") if label.taxon == UNKNOWN else label


def _favouring(guesses: Sequence[Guess], group: Lineage, odds: float) -> list[Guess]:
    """The guesses need not be all there were."""
    scores = np.array([score for _, score in guesses])
    raised = scores * [odds if holds(group, taxon.lineage) else 1 for taxon, _ in guesses]
    return ranked([taxon for taxon, _ in guesses], raised / (1 + (raised - scores).sum()))
