"""From the chances of classes to labels that go only as deep as they are likely to be right."""

import numpy as np

from panthoot_cloud.reclassification.classes import Branch, Classes, is_narrow
from panthoot_cloud.reclassification.detections import Detections, Refinement
from panthoot_cloud.reclassification.paper import bird_overrides
from panthoot_core.species.taxonomy import BLANK, Taxon, holds
from panthoot_core.vision.boxes import Floats

KEPT_CHANCE = 0.45
"""A first label stays while it is this likely."""


class Labeller:
    def __init__(self, detections: Detections, precision: float) -> None:
        numbers: dict[Taxon, int] = {}
        self._numbers = np.array([numbers.setdefault(label.taxon, len(numbers)) for label in detections.labels])
        self._firsts = list(numbers)
        """The different first labels. Each detection has the number of one."""
        self._birds = bird_overrides(detections.labels)
        self._apes, self._foreign = detections.apes, detections.foreign
        self._precision = precision

    def labels(self, chances: Floats, classes: Classes, said: set[Taxon]) -> tuple[dict[int, Refinement], Floats]:
        """Those that differ from the first, and for each detection the chance that it now has its species."""
        groups, rows = classes.groups, np.arange(len(chances))
        taxa, columns = [classes.taxon(each) for each in groups], {each: at for at, each in enumerate(groups)}
        summed = (chances @ classes.membership).clip(max=1)
        first = np.array([columns.get(classes.first_branch(each), -1) for each in self._firsts])[self._numbers]
        may_give = np.array([self._may_give(each, classes, said) for each in groups])
        is_species = np.array([each in classes.taxa for each in groups]) & [is_narrow(t) or t in said for t in taxa]

        best = (summed * (is_species & may_give)).argmax(axis=1)
        bar = least_chance(summed[rows, best][best != first], self._precision)
        passes = (summed >= bar) & may_give
        is_kept = (first >= 0) & (summed[rows, first] >= min(bar, KEPT_CHANCE))
        passes[is_kept, first[is_kept]] = passes[:, -1] = True
        given = passes.argmax(axis=1)  # the narrowest, and at worst "animal"

        changes = np.array([[_changes(each, taxon, columns, said) for taxon in taxa] for each in self._firsts])
        chance, changed = summed[rows, given], np.flatnonzero(changes[self._numbers, given])
        refinements = {row: bird for row, bird in self._birds.items() if not taxa[given[row]].lineage}
        for row, column, score in zip(changed.tolist(), given[changed].tolist(), chance[changed].tolist(), strict=True):
            refinements[row] = Refinement(taxa[column], "neighbours", score)
        return refinements, chance * is_species[given]

    def _may_give(self, branch: Branch, classes: Classes, said: set[Taxon]) -> bool:
        """Guesses come before any geofence, so a label needs a first label or an answer at it or under it.

        A great ape needs a person's word, and so does "blank". Nothing is made a person.
        """
        taxon = classes.taxon(branch)
        if not taxon.is_animal or taxon.is_human:
            return taxon == BLANK and taxon in said
        firsts = (each.lineage for each in self._firsts if each.lineage not in self._foreign)
        witnesses = (*(classes.branch(each) for each in said if not each.is_human), *self._apes)
        return any(holds(branch, each) for each in (*witnesses, *(() if taxon.is_ape else firsts)))


def least_chance(chances: Floats, precision: float) -> float:
    """The lowest bar at which those that pass it are right that often, on average. It is always over a half."""
    ordered = np.sort(chances[chances > 0.5])[::-1]
    enough = np.cumsum(ordered, dtype=float) >= precision * np.arange(1, len(ordered) + 1)
    return min(float(ordered[enough].min(initial=1)), precision)


def _changes(first: Taxon, given: Taxon, columns: dict[Branch, int], said: set[Taxon]) -> bool:
    if first.is_human or not (first.is_animal or first == BLANK):
        return False
    if not first.lineage:
        return bool(given.lineage) or (given == BLANK and first != BLANK)
    if first.lineage == given.lineage:
        return given != first and given in said  # people's name for it
    return first.lineage in columns or is_narrow(given) or given in said  # one too rare to have a class keeps its own
