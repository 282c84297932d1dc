"""Who was seen where and when, and how long each place was watched."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from panthoot_cloud.errors import RefusedError

Reals = NDArray[np.float64]
Indices = NDArray[np.intp]

Sex = Literal["female", "male"]
SEXES: tuple[Sex, ...] = ("female", "male")

MAX_INDIVIDUALS = 3000
"""In one period. Every pair of them is compared."""


class Capture(NamedTuple):
    individual: str
    place: str
    occasion: int
    """From 0."""


class Histories(NamedTuple):
    """One entry for each capture, in the order of individuals and then of time."""

    individual: Indices
    occasion: Indices
    place: Indices


@dataclass(frozen=True, eq=False)
class Survey:
    """One period, short enough that the same animals live there throughout."""

    places: Sequence[str]
    positions: Reals
    """Metres east and north, a row for each place."""
    usage: Reals
    """How long each place worked in each occasion, in any one unit. g0 is for that unit."""
    captures: Set[Capture]
    sexes: Mapping[str, Sex] = field(default_factory=dict)
    """Of the individuals whose sex is known."""
    infants: Set[str] = frozenset()
    name: str = ""

    def __post_init__(self) -> None:
        if len(self.individuals) > MAX_INDIVIDUALS:
            raise RefusedError(f"A period may have {MAX_INDIVIDUALS} individuals, not {len(self.individuals)}.")
        rows, occasions = self._rows, self.usage.shape[1]
        for individual, place, occasion in self.captures:
            if place not in rows or not 0 <= occasion < occasions or not self.usage[rows[place], occasion] > 0:
                raise RefusedError(
                    f"{individual} was seen at {place} on occasion {occasion + 1}, when no camera worked there. "
                    "Correct the capture or the usage."
                )

    @cached_property
    def individuals(self) -> list[str]:
        return sorted({capture.individual for capture in self.captures})

    @cached_property
    def histories(self) -> Histories:
        numbers = {name: number for number, name in enumerate(self.individuals)}
        entries = sorted((numbers[who], occasion, self._rows[place]) for who, place, occasion in self.captures)
        return Histories(*np.array(entries, np.intp).reshape(-1, 3).T)

    @cached_property
    def counts(self) -> Reals:
        """On how many occasions each individual was seen at each place."""
        counts = np.zeros((len(self.individuals), len(self.places)))
        np.add.at(counts, (self.histories.individual, self.histories.place), 1)
        return counts

    @cached_property
    def effort(self) -> Reals:
        """Each place's usage over all occasions."""
        return np.asarray(self.usage.sum(axis=1), np.float64)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {place: row for row, place in enumerate(self.places)}

    def without_infants(self) -> Self:
        return replace(self, captures={each for each in self.captures if each.individual not in self.infants})
