"""What all exports read: files with their sightings and names, and an account of what is left out."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, exists, func, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports.options import Options
from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.tables import Camera, Deployment, Face, Individual, Match, Media, Sighting
from panthoot_cloud.survey.cameras.deployments import ALWAYS, Calendar, Period
from panthoot_cloud.survey.figures import within
from panthoot_cloud.survey.records import Records, read_records
from panthoot_core.runtime.progress import progress
from panthoot_core.species.taxonomy import BLANK, VEHICLE, Taxon
from panthoot_core.tables import as_text

UNREVIEWED = "sighting(s) have a face that nobody has reviewed, and so may lack an individual"

_UNCHECKED = "sighting(s) are left out because nobody has checked them"

FILES_PER_QUERY = 500
NAMED_IN_A_NOTE = 20

_UNREAD = {"jpeg", "species_vector", "top_five", "history", "first_lineage", "corrected_lineage"}
_SIGHTINGS = select(*(column for column in Sighting.__table__.c if column.key not in _UNREAD))
_FACES = select(
    Face.sighting_id,
    Face.is_own,
    Face.species,
    Face.verdict,
    Face.individual_id,
    Face.decided_by,
    Match.individual_id.label("matched"),
).outerjoin(Match)

_IS_CHECKED = (
    Sighting.corrected_by.is_not(None)
    | Sighting.individual_id.is_not(None)
    | exists().where(Face.sighting_id == Sighting.id, Face.individual_id.is_not(None))
    | exists().where(Media.id == Sighting.media_id, Media.checked_by.is_not(None))
)
"""A person has labelled it, named it or checked its visit."""


class Stint(NamedTuple):
    """The part of a deployment between two downtimes, whose length is therefore its effort."""

    deployment: Deployment
    start: datetime
    end: datetime

    @property
    def id(self) -> str:
        """The same in every export, also after an edit."""
        return f"c{self.deployment.camera_id}-{self.start:%Y%m%dT%H%M%S}"


@dataclass(frozen=True)
class ExportedSighting:
    row: AnyRow
    taxon: Taxon
    named: dict[Individual, str | None]
    """With who confirmed each. The animal's own comes first; others are carried, or beside it."""
    has_own_name: bool
    unreviewed: set[str]
    """The species of its faces that are still to be judged."""

    @property
    def kind(self) -> str:
        """The detector's, unless a person has said otherwise."""
        if self.taxon.is_human:
            return "person"
        return "vehicle" if self.taxon == VEHICLE else "animal" if self.row.corrected_by else str(self.row.kind)

    @property
    def label_score(self) -> float | None:
        """None for a person's label."""
        row = self.row
        return None if row.corrected_by else row.stage_score if row.stage else float(row.label_score)


@dataclass(frozen=True)
class ExportedFile:
    row: AnyRow
    camera: Camera
    period: Period | None
    sightings: list[ExportedSighting]
    """Without those that are held back or blank."""
    emptied_by: str | None
    """Who said that a sighting in it is blank."""
    is_wanted: bool
    """It is not if only what is checked is wanted, and nothing in it is."""

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.row.station, self.row.path.lstrip("/"))

    @property
    def time_is_guess(self) -> bool:
        return bool(self.row.time_is_guess) and self.row.shift is None


class ExportSource:
    def __init__(self, session: Session, options: Options, actor: str) -> None:
        self.options = options
        self.actor = actor
        self.remarks: list[str] = []
        self.session = session
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.individuals = {each.id: each for each in session.scalars(select(Individual).where(~Individual.retired))}
        self.cameras = {
            each.id: each for each in session.scalars(select(Camera)) if options.station in (None, each.station)
        }
        if options.station and not self.cameras:
            raise RefusedError(f"HQ has nothing from a station called {options.station!r}. See its Stations page.")
        self._calendar = Calendar(session)
        start, end = options.span
        self.periods = [
            each
            for each in self._calendar.periods
            if each.deployment.camera_id in self.cameras and each.deployment.start < end and each.end > start
        ]
        """Those that the export covers."""
        self._chosen: ColumnElement[bool] = (
            Media.camera_id.in_(self.cameras) if options.station else Media.id.is_not(None)
        )
        if options.span != ALWAYS:
            self._chosen &= Media.taken_at.is_(None) | ((Media.taken_at >= start) & (Media.taken_at < end))

    def require_deployments(self, *fields: str) -> None:
        """Every camera with files needs one, and each needs these fields. If allowed, leave out those that lack any."""
        used = self.session.scalars(select(Media.camera_id).where(self._chosen, Media.taken_at.is_not(None)).distinct())
        lacks = [
            f"camera {self.cameras[each].title} has no deployment" for each in used if not self._calendar.covers(each)
        ]
        for period in list(self.periods):
            deployment = period.deployment
            if missing := [_FIELDS[field] for field in fields if getattr(deployment, field) is None]:
                lacks.append(
                    f"camera {deployment.camera.title} has no {' or '.join(missing)} from {deployment.start:%Y-%m-%d}"
                )
                self.periods.remove(period)
        if lacks and not (self.options.partial and self.periods):
            choice = ", or choose to leave out cameras that lack something" if self.periods else ""
            raise RefusedError(
                f"The export lacks something: {_listed(lacks, '; ')}. Add that under Deployments{choice}."
            )
        if not self.periods:
            raise RefusedError("No deployment falls in this period. Add them under Deployments, or choose other dates.")
        self.remarks += [f"Left out, as asked: {_listed(lacks, '; ')}."] if lacks else []

    def stints(self) -> list[Stint]:
        first, last = self.options.span
        every = (Stint(period.deployment, *span) for period in self.periods for span in period.working)
        return [each for each in every if each.start < last and each.end > first]

    def records(self) -> Records:
        """For the exports that count, as the pages do, and do not list files."""
        own = [Sighting.camera_id.in_(self.cameras)] if self.options.station else []
        return read_records(self.session, [*own, *[_IS_CHECKED] * self.options.checked], self.periods)

    def remark_on_the_uncounted(self, records: Records) -> None:
        found = records.detections
        chosen = within(found.time, self.options.span)
        counts = {
            "sighting(s) are left out because their clock cannot be right": records.untimed,
            "detection(s) are left out because they fall outside working time": (chosen & (found.period < 0)).sum(),
            "detection(s) have a time that is only a guess": (chosen & found.is_guess).sum(),
        }
        if self.options.checked:
            unchecked = select(func.count()).select_from(Sighting).where(~Sighting.held, ~_IS_CHECKED)
            own = Sighting.media_id.in_(select(Media.id).where(self._chosen))
            counts[f"{_UNCHECKED}, and count as absences"] = self.session.scalars(unchecked.where(own)).one()
        self.remarks += [f"{count} {what}." for what, count in counts.items() if count]

    def timed_files(self, *, undeployed_too: bool = False, only_working: bool = False) -> Iterator[ExportedFile]:
        """In the order of their times. Those with no true time, or outside the deployments, are counted instead.

        Unwanted files come too, since they hold their visits together.
        """
        covered = {period.deployment.id for period in self.periods}
        for file in self._files(Media.taken_at):
            if file.row.taken_at is None:
                self._count_untimed(file)
            elif (file.period and file.period.deployment.id in covered) or (
                undeployed_too and not self._calendar.covers(file.camera.id)
            ):
                if file.time_is_guess:
                    self.count("file(s) have a time that is only a guess", file)
                if file.period and not file.period.is_working(file.row.taken_at):
                    self.count(f"file(s) fall in a downtime, and are {'left out' if only_working else 'kept'}", file)
                    if only_working:
                        continue
                yield file
            else:
                self.count("file(s) are left out because they fall outside the deployments", file)

    def period_files(self, *order: ColumnElement[Any] | InstrumentedAttribute[Any]) -> Iterator[ExportedFile]:
        """Without a period, those with no true time too."""
        for file in filter(lambda file: file.is_wanted, self._files(*order)):
            if file.row.taken_at or self.options.span == ALWAYS:
                yield file
            else:
                self._count_untimed(file)

    def _count_untimed(self, file: ExportedFile) -> None:
        cause = "their clock cannot be right" if file.row.captured_at else "they are unreadable"
        self.count(f"file(s) are left out because {cause}", file)

    def _files(self, *order: ColumnElement[Any] | InstrumentedAttribute[Any]) -> Iterator[ExportedFile]:
        connection = self.session.connection()
        total = connection.scalar(select(func.count()).select_from(Media).where(self._chosen)) or 0
        query = select(Media.__table__).where(self._chosen).order_by(*order, Media.id)
        of_sightings = _SIGHTINGS.add_columns((_IS_CHECKED if self.options.checked else true()).label("is_wanted"))
        result = connection.execute(query.execution_options(yield_per=FILES_PER_QUERY))
        for _ in progress(range(0, total, FILES_PER_QUERY), "Exporting"):
            rows = result.fetchmany(FILES_PER_QUERY)
            sightings = connection.execute(
                of_sightings.where(Sighting.media_id.in_([row.id for row in rows])).order_by(Sighting.id)
            ).all()
            faces, by_file = defaultdict(list), defaultdict(list)
            for face in connection.execute(
                _FACES.where(Face.scene.in_([row.id for row in rows])).order_by(Face.face_track)
            ):
                faces[face.sighting_id].append(face)
            for sighting in sightings:
                by_file[sighting.media_id].append(sighting)
            for row in rows:
                yield self._file(row, by_file[row.id], faces)

    def _file(self, row: AnyRow, sightings: Sequence[AnyRow], faces: Mapping[int, Sequence[AnyRow]]) -> ExportedFile:
        found = [each for each in sightings if not each.held and each.label != BLANK.name]
        shown = [self._seen(each, faces[each.id]) for each in found if each.is_wanted]
        emptied_by = next(filter(None, (each.corrected_by for each in sightings if each.label == BLANK.name)), None)
        is_wanted = bool(not self.options.checked or shown or row.checked_by or (emptied_by and not found))
        period = self._calendar.at(row.camera_id, row.taken_at)
        file = ExportedFile(row, self.cameras[row.camera_id], period, shown, emptied_by, is_wanted)
        for _ in (each for each in sightings if each.held):
            self.count("repeated detection(s) are held back", file)
        for _ in range(len(found) - len(shown)):
            self.count(_UNCHECKED, file)
        if not is_wanted:
            self.count("file(s) are left out because nobody has checked them", file)
        return file

    def count(self, what: str, file: ExportedFile) -> None:
        self._counts[what][file.camera.title] += 1

    def counted(self, what: str) -> int:
        return self._counts[what].total() if what in self._counts else 0

    def notes(self) -> list[str]:
        notes = list(self.remarks)
        for what, cameras in self._counts.items():
            where = _listed([f"{count} at {name}" for name, count in cameras.most_common()], ", ")
            notes.append(f"{cameras.total()} {what}: {where}.")
        return notes

    def _seen(self, row: AnyRow, faces: Sequence[AnyRow]) -> ExportedSighting:
        named: dict[Individual, str | None] = {}
        if by_body := self.individuals.get(row.individual_id or 0):
            named[by_body] = row.named_by
        unreviewed, has_own_name = set(), bool(by_body)
        for face in faces:
            if by_body and face.is_own:
                continue
            matched = face.matched if self.options.identities == "automatic" else None
            if who := self.individuals.get(face.individual_id or matched or 0):
                named[who] = named.get(who) or (face.decided_by if face.individual_id else None)
                has_own_name |= face.is_own
            elif face.verdict is None and face.species != NO_APE:
                unreviewed.add(face.species)
        return ExportedSighting(row, Taxon(row.label, tuple(row.lineage)), named, has_own_name, unreviewed)


_FIELDS = {"latitude": "position", "utc_offset": "UTC offset"}


@contextmanager
def csv_table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[dict[str, Any]], object]]:
    """Gives the function that writes a row. No text in it can run as a formula."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield lambda row: writer.writerow(
            [as_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)]
        )


def _listed(items: Sequence[str], separator: str) -> str:
    more = f" and {len(items) - NAMED_IN_A_NOTE} more" if len(items) > NAMED_IN_A_NOTE else ""
    return separator.join(items[:NAMED_IN_A_NOTE]) + more
