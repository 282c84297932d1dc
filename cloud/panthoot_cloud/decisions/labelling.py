"""A person's word on what a sighting is, and on whether anyone is in it."""

from collections.abc import Collection, Sequence

from panthoot_cloud.decisions.changes import Change
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.names import clean, counted
from panthoot_cloud.privacy.masking import was_blurred_at_station
from panthoot_cloud.privacy.originals import ask_station
from panthoot_cloud.sightings.relabelling import relabel
from panthoot_cloud.store.batches import load
from panthoot_cloud.store.tables import Action, Sighting
from panthoot_cloud.store.tables.sightings import may_hold_people
from panthoot_core.species.taxonomy import Taxon


def correct(change: Change, ids: Collection[int], taxon: Taxon) -> Action:
    sightings = _sightings(change, ids)
    hidden = [sighting for sighting in sightings if sighting.is_private or may_hold_people(taxon)]
    _hide(change, hidden)
    _label(change, sightings, taxon)
    summary = f"labelled {counted(len(ids), 'sighting')} {taxon.name}"
    if hidden and not may_hold_people(taxon):
        summary += f", with {len(hidden):,} still hidden until an admin clears {'them' if hidden[1:] else 'it'}"
    return change.commit("correct", summary)


def clear(change: Change, number: int, taxon: Taxon) -> Action:
    """A station that blurred it is asked for the original."""
    if may_hold_people(taxon):
        raise RefusedError(f"A {taxon.name} is always hidden. Give the animal's label, or blank.")
    (sighting,) = _sightings(change, [number])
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
    if named := sorted({face.individual.name for face in judged if face.individual}):
        change.doubt(f"That takes its faces away from {', '.join(named)}.")
    for face in judged:
        change.set(face, verdict=None, individual_id=None)
    for sighting in sightings:
        change.set(sighting, private=True)


def _sightings(change: Change, ids: Collection[int]) -> list[Sighting]:
    sightings = load(change.session, Sighting, ids)
    if missing := set(ids) - {sighting.id for sighting in sightings}:
        raise NotFoundError(f"There is no sighting {min(missing)}.")
    return sightings
