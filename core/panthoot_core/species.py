"""Zero-shot species labels: a crop's CLIP vector against the text vectors of a species list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from panthoot_core.boxes import Floats
from panthoot_core.bundle import Taxon
from panthoot_core.vectors import unit

CLIP_TEMPERATURE = 100.0

NAMING_SCORE = 0.5
"""Below this an animal keeps a coarse label; docs/models.md gives the precision that it buys."""

APE_SCORE = 0.3
"""Faces are sought where the great apes together have this much, and more than humans."""

HUMAN_SCORE = 0.3
"""An "animal" that is this likely to be human is blurred like a person."""

COARSE_ANIMAL = "animal"
COARSE_APE = "great ape"


class SpeciesGuess(NamedTuple):
    label: str
    score: float
    is_ape: bool
    may_be_human: bool


def guess_species(vectors: Floats, taxa: Sequence[Taxon], taxon_vectors: Floats) -> SpeciesGuess:
    """From the vectors of one or more crops of an animal."""
    logits = CLIP_TEMPERATURE * (taxon_vectors @ unit(vectors.mean(axis=0)))
    scores = np.exp(logits - logits.max(), dtype=np.float64)
    scores /= scores.sum()
    is_human = np.array([taxon.is_human for taxon in taxa])
    is_ape = np.array([taxon.is_ape for taxon in taxa])
    human, ape = float(scores[is_human].sum()), min(float(scores[is_ape].sum()), 1.0)

    best = int(scores.argmax())
    if scores[best] >= NAMING_SCORE and not is_human[best]:
        label, score = taxa[best].name, float(scores[best])
    elif ape >= NAMING_SCORE:
        label, score = COARSE_APE, ape
    else:
        label, score = COARSE_ANIMAL, max(1 - human, 0.0)
    return SpeciesGuess(label, score, is_ape=ape >= APE_SCORE and ape > human, may_be_human=human >= HUMAN_SCORE)
