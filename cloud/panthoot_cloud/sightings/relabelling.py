"""What follows when a sighting's label, or the name of its face, changes."""

from sqlalchemy.orm import Session

from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Sighting, now
from panthoot_core.species.taxonomy import APE_TAXA, GREAT_APE, Taxon, ape_species, holds

BY_NAME = "named"
"""The stage of a label that follows from the individual that a person named."""

NO_APE = "no ape"
"""The species of the faces on what a person says is something else. Nobody need review them."""

HISTORY_LENGTH = 50


def follow_label(session: Session, sighting: Sighting) -> None:
    """A correction settles the label, or else a named face does.

    Other faces take their species from it, and a person's lose their vectors.
    """
    named = own if (own := sighting.own_face) and own.verdict == "confirmed" else None
    if sighting.correction:
        relabel(sighting, sighting.correction, None)
    elif named:
        agrees = ape_species(sighting.taxon) == named.species
        relabel(sighting, sighting.taxon if agrees else APE_TAXA[named.species], BY_NAME)
    elif sighting.stage in (BY_NAME, None):  # an undo may bring back the label of an earlier analysis
        relabel(sighting, sighting.first, None)
    sighting.held = bool(sighting.held and not sighting.is_judged)
    _remember(sighting, sighting.corrected_by or (named and named.decided_by) or sighting.stage)

    is_no_ape = sighting.is_private or (sighting.corrected_by and not may_be_ape(sighting.taxon))
    species = NO_APE if is_no_ape else ape_species(sighting.taxon)
    for face in sighting.faces:
        if face.verdict is None:
            face.species = species
        if sighting.is_private and face.individual_id is None and face.embeddings:
            face.embeddings, face.match = [], None
            state_of(session).catalogue_version += 1


def relabel(sighting: Sighting, taxon: Taxon, stage: str | None, score: float | None = None) -> None:
    sighting.label, sighting.lineage = taxon.name, list(taxon.lineage)
    sighting.stage, sighting.stage_score = stage, score


def species_of(taxon: Taxon) -> str:
    """As the catalogue names it, which takes an ape's subspecies for its species."""
    return ape_species(taxon) if taxon.is_ape else taxon.name


def may_be_ape(taxon: Taxon) -> bool:
    return taxon.is_ape or (taxon.is_animal and holds(taxon.lineage, GREAT_APE.lineage))


def _remember(sighting: Sighting, source: str | None) -> None:
    entry = [sighting.label, source or sighting.labelled_by]
    if entry != (sighting.history[-1][1:] if sighting.history else [sighting.first_label, sighting.labelled_by]):
        sighting.history = [*sighting.history, [now().isoformat(timespec="seconds"), *entry]][-HISTORY_LENGTH:]
