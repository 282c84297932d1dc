"""Which ape it is, from what a body's looks cannot say: whose face it has, and which apes the site has."""

from typing import NamedTuple

from panthoot_cloud.reclassification.detections import Labelled, Refinement
from panthoot_core.species.taxonomy import APE_TAXA, GREAT_APE, Taxon, ape_species, holds, is_likeliest_ape

BY_FACE = "face"
BY_SITE = "site"


class Settled(NamedTuple):
    """A refinement that follows from a rule, and so has no score."""

    taxon: Taxon
    stage: str
    score: None = None


def settle_ape(
    first: Labelled, refined: Refinement | None, has_face: bool, matched: str | None, resident: Taxon | None
) -> Refinement | Settled | None:
    """`matched` is the species of the individual that its face is known for, and `resident` the site's only ape."""
    taxon = refined.taxon if refined else first.taxon
    if matched in APE_TAXA:
        return refined if ape_species(taxon) == matched else Settled(APE_TAXA[matched], BY_FACE)
    is_some_ape = taxon.is_animal and holds(taxon.lineage, GREAT_APE.lineage) and (has_face or taxon.is_ape)
    if resident and is_some_ape and is_likeliest_ape(resident, first.top_five):
        return Settled(resident, BY_SITE)
    return refined
