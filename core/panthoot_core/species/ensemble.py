"""SpeciesNet's rules for one label from a detection and a classifier's top five."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import ANIMAL, BLANK, HUMAN, RANKS, UNKNOWN, VEHICLE, Guess, Lineage, Taxon, group

# The thresholds are SpeciesNet's own.
SEEN = 0.2
SURE_DETECTION = 0.7
ANIMAL_DETECTION = 0.5
SURE_CLASS = 0.8
LIKELY_CLASS = 0.65


class FirstLabel(NamedTuple):
    taxon: Taxon
    score: float
    source: str
    """As SpeciesNet's `prediction_source`."""


def first_label(kind: str, detected: float, top_five: Sequence[Guess], site: SiteList | None = None) -> FirstLabel:
    """`kind` and `detected` are those of the best detection. Without a site, any animal is allowed."""
    top, score = top_five[0]
    seen = detected > SEEN
    if kind == "person" and detected > SURE_DETECTION:
        return FirstLabel(HUMAN, detected, "detector")
    if seen and score > 0.5 and ((kind != "animal" and top.is_human) or (kind == "person" and top == VEHICLE)):
        return FirstLabel(HUMAN, score, "classifier")
    if kind == "vehicle" and detected > SURE_DETECTION:
        return FirstLabel(VEHICLE, detected, "detector")
    if kind == "vehicle" and seen and top == VEHICLE and score > 0.4:
        return FirstLabel(VEHICLE, score, "classifier")
    if top == BLANK and score > (0.5 if detected < SEEN else 0.99):
        return FirstLabel(BLANK, score, "classifier")

    if top.is_animal and not top.is_human and score > (LIKELY_CLASS if kind == "animal" and seen else SURE_CLASS):
        if site is None or site.allows(top.lineage):
            return FirstLabel(top, score, "classifier")
        fenced = _rolled_up(top_five, "family", score - 1e-5, site, "classifier+geofence")
        return fenced or FirstLabel(UNKNOWN, score, "classifier+geofence+rollup_failed")
    if rolled := _rolled_up(top_five, "genus", LIKELY_CLASS, site, "classifier"):
        return rolled
    if kind == "animal" and detected > ANIMAL_DETECTION:
        return FirstLabel(ANIMAL, detected, "detector")
    return FirstLabel(UNKNOWN, score, "classifier")


def _rolled_up(
    top_five: Sequence[Guess], lowest: str, least: float, site: SiteList | None, by: str
) -> FirstLabel | None:
    """The narrowest group whose members together score more than `least`."""
    ranks = ("kingdom", *RANKS)
    for depth in range(ranks.index(lowest), -1, -1):
        sums: dict[Lineage, float] = defaultdict(float)
        for taxon, score in top_five:
            if taxon.is_animal and len(taxon.lineage) >= depth and (site is None or site.allows(taxon.lineage[:depth])):
                sums[taxon.lineage[:depth]] += score
        if sums[best := max(sums, key=sums.__getitem__, default=())] > least:
            taxon = site.names.get(best, group(best)) if site else group(best)
            return FirstLabel(taxon, min(sums[best], 1.0), f"{by}+rollup_to_{ranks[depth]}")
    return None
