"""Which shipped lists fit a place."""

from collections.abc import Collection
from typing import NamedTuple

from panthoot_core.species.site_list import SHIPPED, SiteList, read_taxa
from panthoot_core.species.taxonomy import Lineage


class _Bounds(NamedTuple):
    """In degrees."""

    south: float
    north: float
    west: float
    east: float


_BOUNDS = {
    "african-forest": _Bounds(-9, 13, -17, 36),
    "african-savanna": _Bounds(-35, 18, -18, 42),
    "europe": _Bounds(35, 72, -11, 45),
    "neotropics": _Bounds(-35, 24, -106, -34),
    "north-america": _Bounds(17, 72, -169, -52),
    "south-east-asia": _Bounds(-11, 26, 92, 127),
}
"""They overlap where either list's animals may be met."""


def regions_at(latitude: float, longitude: float) -> set[str]:
    return {
        name
        for name, bounds in _BOUNDS.items()
        if bounds.south <= latitude <= bounds.north and bounds.west <= longitude <= bounds.east
    }


def foreign_to(regions: Collection[str]) -> frozenset[Lineage]:
    """The animals that only other regions' lists have. With no region, there are none."""
    site = SiteList(tuple(taxon for region in regions for taxon in read_taxa(SHIPPED[region])))
    return frozenset(taxon.lineage for taxon in site.outsiders()) if regions else frozenset()
