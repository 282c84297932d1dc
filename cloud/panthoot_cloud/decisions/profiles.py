"""An individual's own record: its name, sex, age and family."""

from collections.abc import Iterable, Mapping
from datetime import date
from textwrap import shorten
from typing import Any

from sqlalchemy import select

from panthoot_cloud.decisions.changes import Change
from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.individuals.ages import days_of, former_classes_once
from panthoot_cloud.individuals.appearances import last_confirmed
from panthoot_cloud.names import clean, plain
from panthoot_cloud.store.tables import Individual, Sighting, now

QUOTED_AT_MOST = 120
"""Characters of a profile's notes, in the log."""


def find_individual(change: Change, number: int) -> Individual:
    individual = change.session.get(Individual, number)
    if individual and individual.retired:
        change.rely_on(individual)
    if individual is None or individual.retired:
        raise NotFoundError(f"There is no individual {number}.")
    return individual


def new_individual(change: Change, name: str, species: str) -> Individual:
    wanted = plain(name)
    for other in change.session.scalars(select(Individual.name).where(~Individual.retired)):
        if plain(other) == wanted:
            change.doubt(f"The catalogue also has {other}, which differs from {clean(name)} only by accents.")
    return add_individual(change, name, species)


def add_individual(change: Change, name: str, species: str) -> Individual:
    blank = {"notes": "", "former_age_classes": [], "birth_is_estimate": False}
    individual = change.add(Individual(name=clean(name), species=species, retired=True, **blank))
    change.session.flush()
    return individual


def edit_profile(change: Change, who: Individual, profile: Mapping[str, Any], since: date | None = None) -> list[str]:
    """Sets these columns, and gives the edits in words. A new age class holds from `since`, or else from today."""
    change.rely_on(who)
    if who.born and not profile.get("age_class"):  # its pages offer none
        profile = {field: value for field, value in profile.items() if field != "age_class"}
    edits = {field: value for field, value in profile.items() if value != getattr(who, field)}
    told = [_in_words(change, field, value) for field, value in edits.items()]
    if "age_class" in edits or (since and "age_class" in profile):
        former = former_classes_once(who, since or now().date())
        edits["former_age_classes"] = former if profile["age_class"] else []
    change.set(who, **edits)
    if edits.get("died") and (last := last_confirmed(change.session, who.id)):
        _doubt_if_dead(change, who, last.date())
    return told


def join_profiles(change: Change, gone: Individual, kept: Individual) -> None:
    """Where the two disagree, the notes keep what the profile cannot."""
    notes = [kept.notes, gone.notes]
    if kept.age_class is None:
        change.set(kept, former_age_classes=gone.former_age_classes)
    if kept.born is None:
        change.set(kept, birth_is_estimate=gone.birth_is_estimate)
    for field in ("sex", "age_class", "born", "died", "community", "mother_id"):
        ours, theirs = getattr(kept, field), getattr(gone, field)
        change.set(kept, **{field: ours or theirs})
        if ours and theirs and ours != theirs:
            if field not in ("sex", "age_class"):
                ours, theirs = (_in_words(change, field, each) for each in (ours, theirs))
            change.doubt(f"{gone.name} is recorded as {theirs}, but {kept.name} stays {ours}.")
            notes.append(f"Recorded as {theirs} under the name {gone.name}.")
    change.set(kept, notes="\n".join(filter(None, notes)))
    for child in change.session.scalars(select(Individual).filter_by(mother_id=gone.id, retired=False)).all():
        change.set(child, mother_id=kept.id)


def doubt_if_not_alive(change: Change, who: Individual, sightings: Iterable[Sighting]) -> None:
    """One without a true time counts as of the day on which it arrived."""
    if (who.born or who.died) and (days := [(each.taken_at or each.media.received_at).date() for each in sightings]):
        _doubt_if_dead(change, who, max(days))
        if who.born and not who.birth_is_estimate and min(days) < days_of(who.born)[0]:
            change.doubt(f"{who.name} was born in {who.born}, but would have been seen on {min(days)}.")


def _doubt_if_dead(change: Change, who: Individual, seen: date) -> None:
    if who.died and seen > days_of(who.died)[1]:
        change.doubt(f"{who.name} is recorded as dead since {who.died}, but would have been seen on {seen}.")


def _in_words(change: Change, field: str, value: Any) -> str:  # noqa: ANN401
    if field == "mother_id":
        field, value = "mother", value and find_individual(change, value).name
    text = ("yes" if value else "no") if isinstance(value, bool) else value or ""
    return f"{field.replace('_', ' ')} “{shorten(text, QUOTED_AT_MOST, placeholder='…')}”"
