"""A person's word on what a sighting is, and on whether anyone is in it."""

from collections.abc import Collection, Sequence

from panthoot_cloud.decisions.changes import Change
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.names import clean, counted
from panthoot_cloud.privacy.masking import role_for_file, was_blurred_at_station
from panthoot_cloud.privacy.originals import ask_for_face, ask_station
from panthoot_cloud.sightings.relabelling import relabel
from panthoot_cloud.store.batches import load
from panthoot_cloud.store.tables import Action, Sighting
from panthoot_cloud.store.tables.sightings import may_hold_people
from panthoot_core.species.taxonomy import Taxon


def correct(change: Change, ids: Collection[int], taxon: Taxon) -> Action:
    hidden = give_label(change, sightings := find_sightings(change, ids), taxon)
    ask_for_faces(change, sightings)
    summary = f"labelled {counted(len(ids), 'sighting')} {taxon.name}"
    if hidden and not may_hold_people(taxon):
        summary += f", with {len(hidden):,} still hidden until an admin clears {'them' if hidden[1:] else 'it'}"
    return change.commit("correct", summary)


def give_label(change: Change, sightings: Sequence[Sighting], taxon: Taxon) -> list[Sighting]:
    """Gives those that are hidden now."""
    hidden = [sighting for sighting in sightings if sighting.is_private or may_hold_people(taxon)]
    _hide(change, hidden)
    _label(change, sightings, taxon)
    return hidden


def ask_for_faces(change: Change, sightings: Sequence[Sighting]) -> None:
    """Of the apes that their station took for something else, and so never searched.

    The picture comes without any blur, so none is asked of a file that may show a person.
    """
    for each in sightings:
        is_unsearched = each.taxon.is_ape and not (each.first.is_ape or each.faces or each.is_boxless)
        if is_unsearched and role_for_file(each.media) != "admin":
            ask_for_face(change.session, each)


def clear(change: Change, number: int, taxon: Taxon) -> Action:
    """A station that blurred it is asked for the original."""
    if may_hold_people(taxon):
        raise RefusedError(f"A {taxon.name} is always hidden. Give the animal's label, or blank.")
    (sighting,) = find_sightings(change, [number])
    change.set(sighting, private=False)
    _label(change, [sighting], taxon)
    if was_blurred_at_station(sighting):
        ask_station(change.session, sighting)
    return change.commit("clear", f"found nobody in sighting {number}, and labelled it {taxon.name}")


def _label(change: Change, sightings: Sequence[Sighting], taxon: Taxon) -> None:
    taxon = Taxon(clean(taxon.name), taxon.lineage)
    for sighting in sightings:
        change.set(
            sighting, corrected_label=taxon.name, corrected_lineage=list(taxon.lineage), corrected_by=change.actor
        )
        relabel(sighting, taxon, None)


def _hide(change: Change, sightings: Sequence[Sighting]) -> None:
    """No other label shows them again, or a reviewer could relabel their way to a person's picture."""
    judged = [face for sighting in sightings for face in sighting.faces if face.verdict]
    individuals = [face.individual for face in judged] + [sighting.individual for sighting in sightings]
    if named := sorted({each.name for each in individuals if each}):
        change.doubt(f"That takes its faces away from {', '.join(named)}.")
    for face in judged:
        change.set(face, verdict=None, individual_id=None)
    for sighting in sightings:
        change.set(sighting, private=True, individual_id=None, named_by=None)


def find_sightings(change: Change, ids: Collection[int]) -> list[Sighting]:
    sightings = load(change.session, Sighting, ids)
    if missing := set(ids) - {sighting.id for sighting in sightings}:
        raise NotFoundError(f"There is no sighting {min(missing)}.")
    return sightings
