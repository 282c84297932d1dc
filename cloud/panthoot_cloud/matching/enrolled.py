"""The confirmed faces that a gallery is fitted to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

Integers = NDArray[np.int64]

_CHUNK = 2048

COMPARED_FACES = 200
"""An individual with more is sampled evenly for its nearest face."""


@dataclass(frozen=True)
class Enrolled:
    """One row a face, in the order of recording. Vectors stay int8, a quarter of their size as floats."""

    packed: NDArray[np.int8]
    individuals: Integers
    encounters: Integers

    @classmethod
    def of(cls, packed: Sequence[bytes], individuals: Sequence[int], encounters: Sequence[str]) -> Self:
        return cls.from_rows(zip(packed, individuals, encounters, strict=True))

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[bytes, int, str]]) -> Self:
        """It holds no row for longer than it must. A face with an empty encounter is one of its own."""
        joined, individuals, encounters, size = bytearray(), [], [], 0
        first_seen: dict[str, int] = {}
        for row, (packed, individual, encounter) in enumerate(rows):
            if len(packed) != (size := size or len(packed)):
                raise ValueError("a gallery's embeddings must all have one length")
            joined += packed
            individuals.append(individual)
            encounters.append(first_seen.setdefault(encounter, row) if encounter else row)
        matrix = np.frombuffer(joined, np.int8).reshape(len(individuals), size)
        return cls(matrix, np.array(individuals, np.int64), np.array(encounters, np.int64))

    def __len__(self) -> int:
        return len(self.packed)

    def take(self, rows: Integers | NDArray[np.bool_]) -> "Enrolled":
        return Enrolled(self.packed[rows], self.individuals[rows], self.encounters[rows])

    @cached_property
    def ids(self) -> Integers:
        """Each individual once. Scores have a column for each, in this order."""
        return np.unique(self.individuals)

    @cached_property
    def columns(self) -> Integers:
        """Each face's place in `ids`."""
        return self.ids.searchsorted(self.individuals)

    @cached_property
    def rows_by_individual(self) -> list[Integers]:
        return np.split(self.columns.argsort(kind="stable"), self.counts.cumsum()[:-1])

    @cached_property
    def counts(self) -> Integers:
        """Of each individual's faces."""
        return np.bincount(self.columns)

    @cached_property
    def means(self) -> Floats:
        """Each individual's mean face."""
        return np.stack([self.vectors(rows).mean(axis=0) for rows in self.rows_by_individual])

    def nearest(self, vectors: Floats, columns: Integers) -> Floats:
        """Each vector's cosine with the most alike face of the individual in its column."""
        cosines = np.empty(len(vectors), np.float32)
        for column in np.unique(columns):
            rows, asking = self.rows_by_individual[column], columns == column
            cosines[asking] = (vectors[asking] @ self.vectors(rows[:: len(rows) // COMPARED_FACES + 1]).T).max(axis=1)
        return cosines

    def vectors(self, rows: Integers | slice = slice(None)) -> Floats:
        return unit(self.packed[rows].astype(np.float32))

    def chunks(self) -> Iterator[Floats]:
        return (self.vectors(slice(start, start + _CHUNK)) for start in range(0, len(self), _CHUNK))
