"""A top five without training: a crop's vector against the vectors of animals' names."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from panthoot_core.species.site_list import EVERYWHERE, SiteList
from panthoot_core.species.taxonomy import BLANK, RANKS, Guess, Taxon
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

TEMPERATURE = 100.0
"""CLIP's own. It also fits SigLIP 2 to trap photos better than its own 113 does."""

OUTSIDER_SHARE = 0.1
"""The prior chance of an animal that the site's list lacks. docs/species.md says how well scores calibrate."""

MOST_LIFT = 10.0
"""Of the probed animals' odds together. A probe has seen few monkeys, and would make an ape of a dim baboon."""

SCENERY = (
    "empty forest",
    "empty field of grass",
    "tree trunk",
    "rock",
    "bush",
    "dead leaves on the ground",
    "shadow",
    "blurry branch",
)
"""What a false detection shows."""

_GENUS = RANKS.index("genus")


class ZeroShot:
    """An animal may be none of the site's: outsiders and scenery compete too."""

    def __init__(
        self, site: SiteList, vectors_of: Callable[[Sequence[str]], Floats], probes: Mapping[str, Sequence[float]]
    ) -> None:
        """`probes` are those of `NamesEntry`."""
        listed, outsiders = (*EVERYWHERE, *site.taxa), site.outsiders()
        # Names with one lineage, such as a lion and a lioness, are one label.
        self._taxa = [*(site.names[taxon.lineage] for taxon in listed), *[BLANK] * len(SCENERY), *outsiders]
        names = vectors_of([*(taxon.name for taxon in listed), *SCENERY, *(taxon.name for taxon in outsiders)])
        each_outsider = OUTSIDER_SHARE / (1 - OUTSIDER_SHARE) * len(site.taxa) / max(len(outsiders), 1)
        priors = np.log([1.0] * (len(listed) + len(SCENERY)) + [min(each_outsider, 1.0)] * len(outsiders))
        self._weights = np.column_stack([TEMPERATURE * names, priors])
        genera = {row: taxon.lineage[_GENUS] for row, taxon in enumerate(self._taxa) if taxon.lineage[_GENUS:]}
        self._probed = [row for row, genus in genera.items() if genus in probes]
        self._probes = np.array([probes[genera[row]] for row in self._probed])

    def guesses(self, crops: Floats) -> list[Guess]:
        """Every label, best first, from the vectors of one or more crops of an animal."""
        logits = self._weights @ (crop := np.append(unit(crops.mean(axis=0)), 1))
        odds = np.exp(logits - logits.max())
        if self._probed:
            lifted = odds[self._probed] * np.exp(self._probes @ crop)
            odds[self._probed] = lifted * min(1, MOST_LIFT * odds[self._probed].sum() / lifted.sum())
        return ranked(self._taxa, odds / odds.sum())


def ranked(taxa: Sequence[Taxon], probabilities: Floats) -> list[Guess]:
    sums: dict[Taxon, float] = defaultdict(float)
    for taxon, probability in zip(taxa, probabilities.tolist(), strict=True):
        sums[taxon] += probability
    return sorted((Guess(taxon, min(score, 1.0)) for taxon, score in sums.items()), key=lambda guess: -guess.score)
