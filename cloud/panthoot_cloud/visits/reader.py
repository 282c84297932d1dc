"""Reading visits from the store."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from panthoot_cloud.errors import NotFoundError
from panthoot_cloud.individuals.appearances import CONFIRMED
from panthoot_cloud.sightings.relabelling import BY_NAME
from panthoot_cloud.store import AnyRow, Store, state_of
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Media, Sighting
from panthoot_cloud.visits.grouping import LONGEST_LINK, File, runs
from panthoot_cloud.visits.places import Place, Places
from panthoot_cloud.visits.voting import Observation, Vote, observations
from panthoot_core.species.taxonomy import Taxon

UNTIMED = datetime.min
"""The start of a file with no true time. Each is a visit of its own."""

FILES = select(
    Media.id, Media.camera_id, Media.taken_at, Media.duration, Media.starts_visit, Media.joined_to, Media.checked_by
).where(Media.status != "unreadable")

_ONE = FILES.where(Media.id == bindparam("id"))
_NEAR = FILES.where(
    Media.camera_id == bindparam("camera"), Media.taken_at >= bindparam("first"), Media.taken_at < bindparam("end")
)
_VOTES = select(
    Sighting.id,
    Sighting.media_id,
    Sighting.taken_at,
    Sighting.boxes,
    Sighting.label,
    Sighting.lineage,
    Sighting.label_score,
    Sighting.stage,
    Sighting.stage_score,
    Sighting.corrected_by,
    Sighting.details,
    (Media.time_is_guess & Media.shift.is_(None)).label("time_is_guess"),
).join(Media)


@dataclass(frozen=True)
class Visit:
    place: Place
    files: list[File]
    votes: list[Vote]
    """All its sightings, blank ones too, but for repeated detections that are held back."""

    @property
    def id(self) -> str:
        return self.files[0].id

    @property
    def start(self) -> datetime | None:
        return None if self.files[0].start == UNTIMED else self.files[0].start

    @property
    def end(self) -> datetime | None:
        return self.start and max(file.end for file in self.files)

    @cached_property
    def observations(self) -> list[Observation]:
        return observations(self.votes)

    @cached_property
    def taxa(self) -> dict[int, Taxon]:
        """By sighting, what the vote takes it for. Blank ones are left out."""
        return {vote.id: each.taxon for each in self.observations for vote in each.votes}

    @property
    def contents(self) -> str:
        return ", ".join(f"{each.count} {each.taxon.name}" for each in self.observations) or "empty"

    @property
    def digest(self) -> str:
        """It changes with what a person who checks the visit would vouch for."""
        shown = sorted(file.id for file in self.files), sorted(self.taxa.items())
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]

    @property
    def checked_by(self) -> str | None:
        """Nobody, once it has gained a file."""
        return self.files[-1].checked_by if all(file.checked_by for file in self.files) else None


class VisitReader:
    """For one transaction. It remembers what it has read, so make another after a change."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.places = Places(session)
        self.gap = timedelta(seconds=state_of(session).visit_seconds)
        self.reach = LONGEST_LINK + self.gap
        """A file that starts this long after all others of a visit cannot belong to it."""
        self._runs: dict[str, list[File]] = {}

    def visit(self, file: str) -> Visit:
        """The one that holds this file."""
        if (row := self.session.connection().execute(_ONE, {"id": file}).first()) is None:
            raise NotFoundError("There is no such visit.")
        return self.visits([self.run_of(as_file(row))])[0]

    def visits(self, found: Sequence[list[File]]) -> list[Visit]:
        votes = defaultdict(list)
        for vote in self.votes(Sighting.media_id, [file.id for run in found for file in run]):
            votes[vote.file].append(vote)
        return [Visit(self.place_of(run[0]), run, [vote for file in run for vote in votes[file.id]]) for run in found]

    def of_sightings(self, ids: Sequence[int], limit: int) -> tuple[list[Visit], int]:
        """Their first so many visits, and how many of the sightings lead up to the next."""
        sighted = FILES.add_columns(Sighting.id.label("sighting")).join(Sighting).where(Sighting.id.in_(ids))
        files = {row.sighting: as_file(row) for row in self.session.connection().execute(sighted)}
        found: dict[str, list[File]] = {}
        for taken, sighting in enumerate(ids):
            if file := files.get(sighting):
                run = self.run_of(file)
                if len(found) == limit and run[0].id not in found:
                    return self.visits(list(found.values())), taken
                found[run[0].id] = run
        return self.visits(list(found.values())), len(ids)

    def runs_holding(self, files: Collection[str]) -> dict[str, list[File]]:
        """For each of these files, those of its visit."""
        connection = self.session.connection()
        rows = (
            row for batch in in_batches(files) for row in connection.execute(FILES.where(Media.id.in_(batch))).all()
        )
        return {row.id: self.run_of(as_file(row)) for row in rows}

    def place_of(self, file: File) -> Place:
        return self.places.at(file.camera, file.start)

    def run_of(self, file: File) -> list[File]:
        """The files of its visit."""
        if file.start == UNTIMED:
            return [file]
        margin = 2 * self.reach
        while file.id not in self._runs:
            first, last = file.start - margin, file.start + margin
            found = runs({file, *self.files_at(self.place_of(file), first, last)}, self.gap)
            for run in found:
                if first + self.reach < run[0].start and run[-1].start < last - self.reach:
                    self._runs |= dict.fromkeys((each.id for each in run), run)
            margin *= 8
        return self._runs[file.id]

    def files_at(self, place: Place, first: datetime, end: datetime) -> Iterator[File]:
        for stay in self.places.stays(place):
            if (since := max(first, stay.start)) < (until := min(end, stay.end)):
                span = {"camera": stay.camera, "first": since, "end": until}
                yield from map(File._make, self.session.connection().execute(_NEAR, span))

    def runs_among(self, files: Iterable[File]) -> Iterator[list[File]]:
        there = defaultdict(list)
        for file in files:
            there[self.place_of(file)].append(file)
        return (run for own in there.values() for run in runs(own, self.gap))

    def votes(self, by: InstrumentedAttribute[Any], keys: Collection[object]) -> Iterator[Vote]:
        connection = self.session.connection()
        for batch in in_batches(keys):
            rows = connection.execute(_VOTES.where(by.in_(batch), ~Sighting.held)).all()
            named = defaultdict(set)
            for ids in in_batches(row.id for row in rows):
                for sighting, who in connection.execute(CONFIRMED.where(CONFIRMED.selected_columns[0].in_(ids))):
                    named[sighting].add(who)
            yield from (_vote(row, named[row.id]) for row in rows)


def use_gap(store: Store, seconds: int) -> None:
    if store.state().visit_seconds != seconds:
        with store.writing() as session:
            state_of(session).visit_seconds = seconds


def as_file(row: AnyRow) -> File:
    """From a row with the columns of `FILES`."""
    start = row.taken_at or UNTIMED
    return File(row.id, row.camera_id, start, row.duration, row.starts_visit, row.joined_to, row.checked_by)


def _vote(row: AnyRow, individuals: Iterable[int]) -> Vote:
    return Vote(
        id=row.id,
        file=row.media_id,
        at=row.taken_at or UNTIMED,
        span=(row.boxes[0].t, row.boxes[-1].t),
        taxon=Taxon(row.label, tuple(row.lineage)),
        score=1.0 if row.corrected_by else row.stage_score or row.label_score,
        decided_by=row.corrected_by,
        stands_alone=bool(row.time_is_guess) or row.stage == BY_NAME,
        individuals=frozenset(individuals),
        details=row.details,
    )
