"""The confirmed faces that a gallery is fitted to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from panthoot_core.boxes import Floats
from panthoot_core.vectors import unit

Integers = NDArray[np.int64]

_CHUNK = 16_384


@dataclass(frozen=True)
class Enrolled:
    """One row a face, in the order of recording. Vectors stay int8: a million fit in half a gigabyte."""

    packed: NDArray[np.int8]
    individuals: Integers
    encounters: Integers

    @classmethod
    def of(cls, packed: Sequence[bytes], individuals: Sequence[int], encounters: Sequence[str]) -> Self:
        """A face with an empty encounter is one of its own."""
        if len(set(map(len, packed))) > 1:
            raise ValueError("a gallery's embeddings must all have one length")
        first_seen: dict[str, int] = {}
        numbers = [first_seen.setdefault(name, row) if name else row for row, name in enumerate(encounters)]
        matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), len(packed[0]) if packed else 0)
        return cls(matrix, np.array(individuals, np.int64), np.array(numbers, np.int64))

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
        return np.split(self.columns.argsort(kind="stable"), np.bincount(self.columns).cumsum()[:-1])

    def vectors(self, rows: Integers | slice = slice(None)) -> Floats:
        return unit(self.packed[rows].astype(np.float32))

    def chunks(self) -> Iterator[Floats]:
        return (self.vectors(slice(start, start + _CHUNK)) for start in range(0, len(self), _CHUNK))
