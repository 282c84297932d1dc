"""What a method is given, and what it gives back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from panthoot_core.species.taxonomy import BLANK, MAMMAL, Guess, Lineage, Taxon, group, holds
from panthoot_core.vision.boxes import Floats

ACCEPTED_SCORE = 0.8
MIN_ANCHORS = 5
"""The paper's: a first label this sure is an anchor, and a centroid needs this many."""

Stage = Literal["bird", "centroid", "metric", "neighbours"]


class Labelled(NamedTuple):
    """One animal as it was first labelled, or as a person corrected it."""

    taxon: Taxon
    score: float
    top_five: Sequence[Guess] = ()
    by_person: bool = False

    @property
    def is_anchor(self) -> bool:
        """A roll-up's score is a sum of doubts, and "mammal" has no one look, so neither makes an anchor."""
        lineage = self.taxon.lineage
        rolled_up = self.top_five and self.top_five[0].taxon.lineage != lineage
        sure = self.by_person or (self.score >= ACCEPTED_SCORE and not rolled_up)
        return sure and not holds(lineage, MAMMAL.lineage) and not self.taxon.is_human

    def without_scores(self) -> "Labelled":
        """One that may become the same, and that very many detections share."""
        return Labelled(self.taxon, float(self.is_anchor), by_person=self.by_person)

    def may_become(self, lineage: Lineage) -> bool:
        """Only something under its label, or any animal if it is a blank. No person is refined, nor made."""
        if self.by_person or self.is_anchor or self.taxon.is_human or Taxon("", lineage).is_human:
            return False
        above = (self.taxon.is_animal or self.taxon == BLANK) and holds(self.taxon.lineage, lineage)
        return above and lineage != self.taxon.lineage


class Refinement(NamedTuple):
    taxon: Taxon
    stage: Stage
    score: float
    """A probability for `bird` and `neighbours`. For the other two it is a distance: lower is better."""

    @property
    def confidence(self) -> float:
        """From 0 to 1, whatever the stage."""
        return self.score if self.stage in ("bird", "neighbours") else 1 / (1 + self.score)


@dataclass(frozen=True)
class Detections:
    labels: Sequence[Labelled]
    vectors: Floats
    """A unit vector for each, all of one embedder."""

    @cached_property
    def anchors(self) -> dict[int, Lineage]:
        return {row: label.taxon.lineage for row, label in enumerate(self.labels) if label.is_anchor}

    def taxon(self, lineage: Lineage) -> Taxon:
        """By the name that these detections most often give it."""
        return self._names.get(lineage) or group(lineage)

    @cached_property
    def _names(self) -> dict[Lineage, Taxon]:
        counts = Counter(label.taxon for label in self.labels)
        counts.update(guess.taxon for label in self.labels for guess in label.top_five)
        return {taxon.lineage: taxon for taxon, _ in reversed(counts.most_common()) if taxon.lineage}


@dataclass(frozen=True)
class Result:
    refinements: dict[int, Refinement]
    """By row."""
    space: Floats
    """A unit vector for each detection, in the space that the method learnt."""
    classes: Sequence[Taxon]
    affinities: Floats
    """From 0 to 1, with a row for each detection and a column for each class."""
