"""HQ's results as flat rows, which a data frame takes. They hold what the exports hold, and no position."""

from collections.abc import Iterator
from datetime import datetime
from typing import TypedDict

from sqlalchemy.orm import Session

from panthoot_cloud.exports.options import Options
from panthoot_cloud.exports.source import ExportedFile, ExportSource
from panthoot_cloud.individuals.ages import latest_age_class
from panthoot_cloud.individuals.profiles import all_individuals, confirmed_faces
from panthoot_cloud.store.tables import Media, now


class _OfFile(TypedDict):
    media: str
    """The file's hash."""
    path: str
    station: str
    camera: str | None
    place: str | None
    """That of the deployment in which it falls."""
    taken_at: datetime | None
    """Local time, with any correction. None if it cannot be true."""
    time_is_guess: bool


class MediaRow(_OfFile):
    status: str
    error: str | None
    duration: float
    sightings: int


class SightingRow(_OfFile):
    id: int
    kind: str
    label: str
    score: float
    label_score: float | None
    """None for a person's label."""
    corrected_by: str | None
    individual: str | None
    confirmed_by: str | None
    """Who gave that name; None if the machine did."""


class IndividualRow(TypedDict):
    id: int
    name: str
    species: str
    sex: str | None
    age_class: str | None
    """Today's, or that at its death."""
    born: str | None
    died: str | None
    """These two are as exact as they are known: 2012, 2012-05 or 2012-05-31."""
    mother: str | None
    community: str | None
    notes: str
    confirmed_faces: int


def media_rows(session: Session, options: Options) -> list[MediaRow]:
    return [
        MediaRow(
            **_of_file(file),
            status=file.row.status,
            error=file.row.error,
            duration=file.row.duration,
            sightings=len(file.sightings),
        )
        for file in _files(session, options)
    ]


def sighting_rows(session: Session, options: Options) -> list[SightingRow]:
    return [row for file in _files(session, options) for row in _sightings_in(file)]


def individual_rows(session: Session) -> list[IndividualRow]:
    individuals, faces = all_individuals(session), confirmed_faces(session)
    names = {each.id: each.name for each in individuals}
    return [
        IndividualRow(
            id=each.id,
            name=each.name,
            species=each.species,
            sex=each.sex,
            age_class=latest_age_class(each, now().date()),
            born=each.born,
            died=each.died,
            mother=names.get(each.mother_id or 0),
            community=each.community,
            notes=each.notes,
            confirmed_faces=faces[each.id].number,
        )
        for each in individuals
    ]


def _files(session: Session, options: Options) -> Iterator[ExportedFile]:
    return ExportSource(session, options, actor="").period_files(Media.taken_at.nulls_last())


def _sightings_in(file: ExportedFile) -> Iterator[SightingRow]:
    for each in file.sightings:
        who, confirmed_by = next(iter(each.named.items())) if each.has_own_name else (None, None)
        yield SightingRow(
            id=each.row.id,
            kind=each.kind,
            label=each.taxon.name,
            score=each.row.score,
            label_score=each.label_score,
            corrected_by=each.row.corrected_by,
            individual=who.name if who else None,
            confirmed_by=confirmed_by,
            **_of_file(file),
        )


def _of_file(file: ExportedFile) -> _OfFile:
    return _OfFile(
        media=file.row.id,
        path=file.row.path,
        station=file.row.station,
        camera=file.camera.name or None,
        place=file.period.deployment.place if file.period else None,
        taken_at=file.row.taken_at,
        time_is_guess=file.time_is_guess,
    )
