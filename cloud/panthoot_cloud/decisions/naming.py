"""Giving a sighting an individual by its body or the context. That counts as a capture, and no face is enrolled."""

from sqlalchemy import select

from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.labelling import find_sightings, give_label
from panthoot_cloud.decisions.profiles import doubt_if_not_alive, find_individual, new_individual
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.names import key
from panthoot_cloud.sightings.relabelling import species_of
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, Individual, Sighting
from panthoot_core.species.taxonomy import APE_TAXA


def name(store: Store, actor: str, sighting: int, who: int | str) -> Action:
    """`who` is an individual's id or its name. A name that the catalogue lacks makes a new individual."""
    with changing(store, actor) as change:
        (found,) = find_sightings(change, [sighting])
        individual = find_individual(change, who) if isinstance(who, int) else _called(change, who, found)
        name_sighting(change, found, individual)
        return change.commit("name", f"named sighting {sighting} {individual.name}")


def unname(store: Store, actor: str, sighting: int) -> Action:
    with changing(store, actor) as change:
        (found,) = find_sightings(change, [sighting])
        change.rely_on(found)
        if (who := found.individual) is None:
            raise RefusedError(f"Sighting {sighting} has no name but its face's, if any.")
        change.set(found, individual_id=None, named_by=None)
        return change.commit("reject", f"took the name {who.name} from sighting {sighting}")


def name_sighting(change: Change, sighting: Sighting, individual: Individual) -> None:
    """That settles its species too."""
    agrees = species_of(sighting.taxon) == individual.species
    if not agrees and species_of(sighting.taxon) in APE_TAXA | {sighting.corrected_label: None}:
        change.doubt(f"That relabels it from {sighting.label} to {individual.species}.")
    if not (agrees and sighting.correction):
        give_label(change, [sighting], sighting.taxon if agrees else APE_TAXA[individual.species])
    change.set(sighting, individual_id=individual.id, named_by=change.actor)
    doubt_if_not_alive(change, individual, [sighting])


def _called(change: Change, name: str, sighting: Sighting) -> Individual:
    for individual in change.session.scalars(select(Individual).where(~Individual.retired)):
        if key(individual.name) == key(name):
            return individual
    if (species := species_of(sighting.taxon)) not in APE_TAXA:
        raise RefusedError(
            f"The catalogue has no {name}. For a new individual, first label the sighting {' or '.join(APE_TAXA)}."
        )
    change.doubt(f"The catalogue has no {name} yet, so that adds a new {species}.")
    return new_individual(change, name, species)
