"""The classes that the learner tells apart, and the groups that hold them."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from panthoot_core.species.taxonomy import RANKS, Lineage, Taxon, group, holds
from panthoot_core.species.vocabulary import shipped_vocabulary
from panthoot_core.vision.boxes import Floats

Branch = tuple[str, ...]
"""A class's place in the tree: its lineage, and then its name where the lineage does not tell it from others."""

_NO_ANIMAL = ""


def branch_of(taxon: Taxon, names: Mapping[Lineage, Taxon]) -> Branch:
    """`names` are the detections' own. An animal that a person adds may come with no more than its class."""
    if not taxon.is_animal:
        return _NO_ANIMAL, taxon.name
    if len(taxon.lineage) == len(RANKS) or taxon in (names.get(taxon.lineage), group(taxon.lineage)):
        return taxon.lineage
    return taxon.lineage if shipped_vocabulary().knows(taxon) else (*taxon.lineage, taxon.name)


def is_narrow(taxon: Taxon) -> bool:
    """A family, or anything narrower."""
    return len(taxon.lineage) > 2


class Classes:
    """Each has a column, in the order given."""

    def __init__(self, taxa: Mapping[Branch, Taxon], names: Mapping[Lineage, Taxon]) -> None:
        self.taxa = dict(taxa)
        self.columns = {branch: column for column, branch in enumerate(taxa)}
        self._names = names

    def __len__(self) -> int:
        return len(self.taxa)

    def and_these(self, taxa: Iterable[Taxon]) -> "Classes":
        """New ones come last. Those that are here already take these names."""
        return Classes(self.taxa | {self.branch(taxon): taxon for taxon in taxa}, self._names)

    def branch(self, taxon: Taxon) -> Branch:
        return branch_of(taxon, self._names)

    def first_branch(self, taxon: Taxon) -> Branch:
        """A first label is known by its lineage, whatever it is called."""
        return taxon.lineage or self.branch(taxon)

    def taxon(self, branch: Branch) -> Taxon:
        return self.taxa.get(branch) or self._names.get(branch) or group(branch)

    @cached_property
    def groups(self) -> list[Branch]:
        """The classes and all above them, narrowest first. The last is "animal"."""
        animals = {each[:depth] for each in self.taxa if _is_animal(each) for depth in range(len(each))}
        return sorted({(), *animals, *self.taxa}, key=lambda branch: (-len(branch), branch))

    @cached_property
    def membership(self) -> Floats:
        """One where a column's group holds a row's class."""
        return self.under(self.groups).T

    def under(self, groups: Iterable[Branch]) -> Floats:
        """A row for each of these, with one in the column of each class that it holds."""
        rows = [[holds(above, each) if above else _is_animal(each) for each in self.taxa] for above in groups]
        return np.array(rows, np.float32).reshape(-1, len(self))


def _is_animal(branch: Branch) -> bool:
    return not holds((_NO_ANIMAL,), branch)
