"""Making an entry a person's decision on its file. Nothing that somebody decided at HQ is replaced."""

from collections.abc import Sequence

from sqlalchemy import select

from panthoot_cloud.decisions.changes import Change
from panthoot_cloud.decisions.empty_files import add_sighting, mark_checked
from panthoot_cloud.decisions.naming import name_sighting
from panthoot_cloud.decisions.profiles import find_individual
from panthoot_cloud.decisions.visits import confirm, describe
from panthoot_cloud.history.statements import Statement, by_species
from panthoot_cloud.sightings.relabelling import species_of
from panthoot_cloud.store.tables import HistoryEntry, Media, Sighting
from panthoot_cloud.store.tables.sightings import may_hold_people
from panthoot_core.species.taxonomy import BLANK, PERSON, Taxon


def apply_entry(change: Change, entry: HistoryEntry, media: Media) -> str | None:
    """Gives the reason if it cannot be."""
    own, of_event = (
        by_species(map(Statement.model_validate, each)) for each in (entry.statements, entry.event_statements)
    )
    said = {_species(each.taxon): each for each in own or of_event if each.taxon != BLANK}
    sightings = [each for each in media.sightings if not each.held]
    if own or of_event:
        decided = {_species(each.taxon) for each in sightings if _is_decided(each)} - {BLANK.name}
        is_checked = media.checked_by or (media.empty_file and media.empty_file.checked)
        if decided - said.keys() or (is_checked and own and decided != said.keys()):
            return f"At HQ, a person has found {', '.join(sorted(decided)) or 'nothing'} in this file."
        if not is_checked:
            # An event's count is of all its files, as a visit's is.
            counts = {_species(each.taxon): each.details for each in of_event}
            said = {
                name: each.model_copy(update={"details": counts.get(name, each.details)}) for name, each in said.items()
            }
            _settle(change, media, sightings, said, is_of_file=bool(own))
    if entry.ends_event:
        _add_what_its_event_lacks(change, entry, media, of_event)
    return None


def _settle(
    change: Change, media: Media, sightings: Sequence[Sighting], said: dict[str, Statement], *, is_of_file: bool
) -> None:
    """A box that could be any of several species, or may be a person whom the table omits, is left to be checked."""
    found: dict[str, list[Sighting]] = {name: [] for name in said}
    others: list[Sighting] = []
    for each in sorted(sightings, key=lambda each: -each.score):
        if each.correction != BLANK:
            found.get(_species(each.taxon), others).append(each)
    if not said:
        confirm(change, others, BLANK)
        others = []
    elif len(said) == 1:
        ((name, only),) = said.items()
        found[name] += [each for each in others if may_hold_people(only.taxon) or not each.is_private]
        others = [each for each in others if each not in found[name]]
    for name, statement in said.items():
        if is_of_file:
            _state(change, media, found[name], statement)
        elif found[name]:
            _state(change, media, found[name], statement.model_copy(update={"individuals": []}))
    if not others:
        change.set(media, checked_by=change.actor)
    if media.empty_file and (is_of_file or not said):
        mark_checked(change, [media.id])


def _state(change: Change, media: Media, sightings: list[Sighting], said: Statement) -> None:
    """A name goes on a box only if that is the one animal that it can mean."""
    sightings = sightings or [add_sighting(change, media, said.taxon, said.box)]
    confirm(change, [each for each in sightings if not each.correction], said.taxon)
    details, named = said.details, _named(sightings)
    if missing := [int(each) for each in said.individuals if each not in named]:
        if len(sightings) == len(missing) == 1 and not named and details.get("count", 1) == 1:
            bearers = sightings
        else:
            bearers = [add_sighting(change, media, said.taxon) for _ in missing]
            details = {"count": max(len(sightings), len(named) + len(missing))} | details
        for sighting, who in zip(bearers, missing, strict=True):
            name_sighting(change, sighting, find_individual(change, who))
    if not any(each.details for each in sightings):
        describe(change, sightings, details)


def _add_what_its_event_lacks(change: Change, entry: HistoryEntry, media: Media, said: Sequence[Statement]) -> None:
    files = select(HistoryEntry.media_id).filter_by(history_id=entry.history_id, event=entry.event)
    seen = change.session.scalars(select(Sighting).where(Sighting.media_id.in_(files), ~Sighting.held)).all()
    for statement in said:
        same = [each for each in seen if _species(each.taxon) == _species(statement.taxon)]
        if statement.taxon != BLANK and (not same or set(statement.individuals) - _named(same)):
            _state(
                change,
                same[0].media if same else media,
                [each for each in same if each.media is same[0].media],
                statement,
            )


def _named(sightings: Sequence[Sighting]) -> set[int]:
    by_face = (face.individual_id for each in sightings for face in each.faces)
    return set(filter(None, (*by_face, *(each.individual_id for each in sightings))))


def _is_decided(sighting: Sighting) -> bool:
    return bool(sighting.correction or (sighting.own_face and sighting.own_face.individual_id))


def _species(taxon: Taxon) -> str:
    return PERSON.name if taxon.is_human else species_of(taxon)
