"""What a method is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from panthoot_core.species.taxonomy import BLANK, Guess, Lineage, Taxon, group, holds
from panthoot_core.vision.boxes import Floats

Stage = Literal["bird", "centroid", "metric", "rollup", "neighbours"]

Answers = Mapping[int, Taxon]
"""What people said, by row."""


class Labelled(NamedTuple):
    """One animal as it was first labelled."""

    taxon: Taxon
    score: float
    top_five: Sequence[Guess] = ()

    def lies_above(self, lineage: Lineage) -> bool:
        """A blank lies above any animal. No person is refined, nor made."""
        if self.taxon.is_human or Taxon("", lineage).is_human:
            return False
        above = (self.taxon.is_animal or self.taxon == BLANK) and holds(self.taxon.lineage, lineage)
        return above and lineage != self.taxon.lineage


class Refinement(NamedTuple):
    taxon: Taxon
    stage: Stage
    score: float
    """For `centroid` and `metric` it is a distance: lower is better. Otherwise it is a probability."""

    @property
    def confidence(self) -> float:
        """From 0 to 1, whatever the stage."""
        return 1 / (1 + self.score) if self.stage in ("centroid", "metric") else self.score


@dataclass(frozen=True)
class Detections:
    labels: Sequence[Labelled]
    vectors: Floats
    """A unit vector for each, all of one embedder."""
    foreign: frozenset[Lineage] = frozenset()
    """Animals of other regions, where the first labels were made without knowing the region."""
    apes: frozenset[Lineage] = frozenset()
    """Those that people have confirmed at the site, other than by answers about these detections."""

    def taxon(self, lineage: Lineage) -> Taxon:
        """By the name that these detections most often give it."""
        return self.names.get(lineage) or group(lineage)

    @cached_property
    def names(self) -> dict[Lineage, Taxon]:
        counts = Counter(label.taxon for label in self.labels)
        counts.update(guess.taxon for label in self.labels for guess in label.top_five)
        return {taxon.lineage: taxon for taxon, _ in reversed(counts.most_common()) if taxon.lineage}


@dataclass(frozen=True)
class Result:
    refinements: dict[int, Refinement]
    """By row. Those that people answered have none."""
    space: Floats
    """A unit vector for each detection, in the space that the method learnt."""
    classes: Sequence[Taxon]
    affinities: Floats
    """From 0 to 1, with a row for each detection and a column for each class."""
    right: Floats | None = None
    """The chance that each detection now has its species, if the method can tell."""


Fitted = Callable[[Answers], Result]
"""A method that has seen the detections."""
