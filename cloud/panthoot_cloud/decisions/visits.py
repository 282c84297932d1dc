"""A person's word on a visit. It is kept on the visit's files and sightings, and so outlasts any regrouping."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.empty_files import add_sighting, mark_checked
from panthoot_cloud.decisions.labelling import ask_for_faces, give_label
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import load
from panthoot_cloud.store.tables import Action, Media, Sighting
from panthoot_cloud.visits.grouping import LONGEST_LINK
from panthoot_cloud.visits.reader import Visit, VisitReader
from panthoot_core.species.taxonomy import BLANK, Taxon


class Entry(NamedTuple):
    """About one observation."""

    taxon: Taxon
    details: dict[str, Any]
    was: str | None = None
    """The label that it has now. Without one, it is an animal that the detector missed."""
    file: str | None = None
    """Where that animal is to be seen; by default, in the first file."""


class VisitEditor:
    def __init__(self, store: Store, actor: str, visit: str, shown: str | None = None) -> None:
        """`shown` is the visit's digest when its caller last looked."""
        self._store = store
        self._actor = actor
        self._visit = visit
        self._shown = shown

    def settle(self, entries: Sequence[Entry] = (), everything: Taxon | None = None, *, check: bool = True) -> Action:
        """`everything` labels the whole visit. Checking makes the labels that the vote gave a person's own."""
        with self._changing() as (change, visit):
            left = {each.taxon.name: each for each in visit.observations}
            if everything:
                missed = next((each for each in entries if each.was is None), Entry(everything, {}))
                entries = [Entry(everything, each.details, was) for was, each in left.items()]
                entries = entries or [missed._replace(taxon=everything)]
            for entry in entries:
                if entry.was is None:
                    _add(change, visit, entry)
                elif observation := left.pop(entry.was, None):
                    sightings = _in_order(change, [vote.id for vote in observation.votes])
                    if check or (entry.taxon, entry.details) != (observation.taxon, observation.details):
                        confirm(change, sightings, entry.taxon)
                    if entry.details != observation.details:
                        describe(change, sightings, entry.details)
                else:
                    raise RefusedError(f"This visit has no {entry.was} any more. Reload the page.")
            if check:
                for observation in left.values():
                    confirm(change, _in_order(change, [vote.id for vote in observation.votes]), observation.taxon)
                check_files(change, _files(change, visit))
            change.session.flush()
            now = VisitReader(change.session).visit(visit.id)
            return change.commit("visit", f"{'checked' if check else 'described'} {_title(visit)}: {now.contents}")

    def reopen(self) -> Action:
        with self._changing() as (change, visit):
            for media in _files(change, visit):
                change.set(media, checked_by=None)
            return change.commit("visit", f"marked {_title(visit)} as not checked")

    def split(self, file: str) -> Action:
        """A new visit starts with this file."""
        with self._changing() as (change, visit):
            first = next((each for each in visit.files if each.id == file), None)
            if first is None:
                raise NotFoundError("That file is not in this visit.")
            if first.start == visit.files[0].start:
                raise RefusedError("The visit starts in that second already. Step to a later file, and split there.")
            change.set(change.session.get_one(Media, file), starts_visit=True)
            return change.commit("visit", f"split {_title(visit)} at {first.start:%H:%M:%S}")

    def join(self) -> Action:
        """With the visit before it at its place."""
        with self._changing() as (change, visit):
            start = visit.start
            near = VisitReader(change.session).files_at(visit.place, start - LONGEST_LINK, start) if start else ()
            last = max(near, key=lambda each: each.start, default=None)
            if last is None:
                raise RefusedError(f"No file at {visit.place.name} starts in the hour before this visit.")
            for media in _files(change, visit):
                if media.taken_at == start:
                    change.set(media, starts_visit=None, joined_to=last.id)
            return change.commit("visit", f"joined {_title(visit)} to the one before")

    @contextmanager
    def _changing(self) -> Iterator[tuple[Change, Visit]]:
        with changing(self._store, self._actor) as change:
            visit = VisitReader(change.session).visit(self._visit)
            for row in (*_files(change, visit), *load(change.session, Sighting, [vote.id for vote in visit.votes])):
                change.rely_on(row)
            if self._shown not in (None, visit.digest) and not change.unseen():
                change.doubt("The visit's files or labels had changed since it was shown.")
            yield change, visit


def confirm(change: Change, sightings: Sequence[Sighting], taxon: Taxon) -> None:
    """Whoever gave one this label before keeps the credit."""
    give_label(change, relabelled := [each for each in sightings if each.correction != taxon], taxon)
    ask_for_faces(change, relabelled)


def describe(change: Change, sightings: Sequence[Sighting], details: dict[str, Any]) -> None:
    """The first sighting holds them, so that a count is not doubled when the visit is split."""
    for place, sighting in enumerate(sightings):
        if (own := details if details and place == 0 else None) != sighting.details:
            change.set(sighting, details=own)


def check_files(change: Change, files: Sequence[Media]) -> None:
    for media in files:
        change.set(media, checked_by=change.actor)
    mark_checked(change, [media.id for media in files])


def _add(change: Change, visit: Visit, entry: Entry) -> None:
    if entry.file not in (None, *(file.id for file in visit.files)):
        raise NotFoundError("That file is not in this visit.")
    if entry.taxon != BLANK:
        media = change.session.get_one(Media, entry.file or visit.id)
        describe(change, [add_sighting(change, media, entry.taxon)], entry.details)


def _files(change: Change, visit: Visit) -> list[Media]:
    return load(change.session, Media, [file.id for file in visit.files])


def _in_order(change: Change, ids: Sequence[int]) -> list[Sighting]:
    found = {each.id: each for each in load(change.session, Sighting, ids)}
    return [found[each] for each in ids]


def _title(visit: Visit) -> str:
    return f"the visit at {visit.place.name}" + (f" on {visit.start:%Y-%m-%d %H:%M}" if visit.start else "")
