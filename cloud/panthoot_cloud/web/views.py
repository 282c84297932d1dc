"""Records as pages and the API show them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, computed_field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, joinedload, selectinload, undefer

from panthoot_cloud.decisions.changes import FINAL
from panthoot_cloud.sightings.relabelling import BY_NAME, NO_APE
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action, AgeClass, Face, Individual, Media, Original, Sex, Sighting

PORTRAITS = 4
SUBJECTS = 4

_PAGES = {"deployments": "/stations/deployments", "corrections": "/stations/corrections", "spots": "/stations/repeats"}
"""By table, where its rows are listed."""

FaceState = Literal["confirmed", "unidentifiable", "withdrawn", "known", "unsure", "new", "pending"]


class IndividualView(BaseModel):
    id: int
    name: str
    species: str


class IndividualSummary(IndividualView):
    sex: Sex | None
    age_class: AgeClass | None
    confirmed_faces: int
    picture: str | None


class CandidateView(IndividualView):
    score: float


class FaceView(BaseModel):
    id: int
    sighting: int | None
    species: str
    state: FaceState
    """A person's verdict if there is one, else the machine's decision."""
    individual: IndividualView | None
    decided_by: str | None
    candidates: list[CandidateView]
    stale: bool
    """The machine's decision is from before the catalogue last changed. There are no candidates until the next."""
    rejected: list[IndividualView]
    """Those that a person said it is not."""
    group: int | None
    picture: str | None


class MediaView(BaseModel):
    id: str
    station: str
    camera_id: int
    camera: str | None
    path: str
    status: str
    error: str | None
    duration: float
    captured_at: datetime | None
    """By the camera's own clock."""
    taken_at: datetime | None
    """With any correction. None if it cannot be true."""
    clock: Literal["corrected", "guess", "impossible"] | None


class SightingView(BaseModel):
    id: int
    media: MediaView
    kind: str
    score: float
    label: str
    label_score: float | None
    """None if the label is a person's, or refined."""
    first_label: str
    corrected_by: str | None
    stage: str | None
    stage_score: float | None
    """With the stage, what refined the first label."""
    start: float
    end: float
    held: bool
    hidden: bool
    """It may be a person, or hold one, and so is blurred."""
    picture: str | None
    faces: list[FaceView]
    """The first is the animal's own."""


class Done(BaseModel):
    summary: str


class ActionView(Done, from_attributes=True):
    id: int
    kind: str
    actor: str
    at: datetime
    undone: bool

    @computed_field  # type: ignore[prop-decorator]
    @property
    def can_be_undone(self) -> bool:
        return not self.undone and self.kind not in FINAL


class Subject(BaseModel):
    name: str
    page: str
    picture: str | None


class LogEntry(ActionView):
    subjects: list[Subject]
    """The first few faces, sightings and individuals that it changed, or the list that it changed."""


class Viewer:
    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def known(self) -> dict[int, IndividualView]:
        """The individuals, in the order of their names."""
        rows = self._session.execute(
            select(Individual.id, Individual.name, Individual.species).where(~Individual.retired)
        )
        return {row.id: IndividualView(**row._asdict()) for row in sorted(rows, key=lambda row: row.name.casefold())}

    @cached_property
    def _catalogue_version(self) -> int:
        return state_of(self._session).catalogue_version

    def individuals(self) -> list[IndividualSummary]:
        own = Face.individual_id == Individual.id
        count = select(func.count()).where(own).scalar_subquery()
        cover = select(Face.id).where(own, Face.has_picture).order_by(Face.id).limit(1).scalar_subquery()
        query = select(Individual.id, Individual.sex, Individual.age_class, count, cover).where(
            Individual.id.in_(self.known)
        )
        details = {
            number: {"sex": sex, "age_class": age, "confirmed_faces": faces, "picture": face and _face_picture(face)}
            for number, sex, age, faces, face in self._session.execute(query)
        }
        return [IndividualSummary(**dict(each), **details[number]) for number, each in self.known.items()]

    def portraits(self, individual: int) -> list[str]:
        """A few pictures of it, from different days where there are such."""
        query = select(Face.id, Face.encounter).where(Face.individual_id == individual, Face.has_picture)
        faces = self._session.execute(query.order_by(Face.id.desc()).limit(10 * PORTRAITS)).all()
        varied = dict.fromkeys(
            [
                *{day: face for face, day in faces}.values(),
                *(face for face, _ in faces[:: len(faces) // PORTRAITS + 1]),
                *(face for face, _ in faces),
            ]
        )
        return [_face_picture(face) for face in list(varied)[:PORTRAITS]]

    def candidates(self, scores: Iterable[Sequence[Any]]) -> list[CandidateView]:
        return [CandidateView(**dict(self.known[who]), score=score) for who, score in scores if who in self.known]

    def faces(self, query: Select[Face]) -> list[FaceView]:
        return [self._face(face) for face in self._session.scalars(query.options(selectinload(Face.match)))]

    def sightings(self, ids: Sequence[int]) -> list[SightingView]:
        """In this order."""
        loading = (
            joinedload(Sighting.media).joinedload(Media.assigned),
            selectinload(Sighting.faces).joinedload(Face.match),
        )
        found = {
            each.id: each
            for each in self._session.scalars(select(Sighting).where(Sighting.id.in_(ids)).options(*loading))
        }
        files = {each.media_id for each in found.values()}
        with_people = set(
            self._session.scalars(
                select(Sighting.media_id).where(Sighting.media_id.in_(files), Sighting.private.is_(True))
            )
        )
        return [
            self._sighting(found[number], found[number].media_id in with_people) for number in ids if number in found
        ]

    def log(self, query: Select[Action]) -> list[LogEntry]:
        return [
            LogEntry(**dict(ActionView.model_validate(action)), subjects=self._subjects(action.before))
            for action in self._session.scalars(query.options(undefer(Action.before)).execution_options(yield_per=10))
        ]

    def media(self, query: Select[Media]) -> list[MediaView]:
        return [_media(media) for media in self._session.scalars(query)]

    def _subjects(self, changed: dict[str, Any]) -> list[Subject]:
        faces, sightings, individuals = (
            sorted(map(int, changed.get(table.__tablename__, ())))[:SUBJECTS] for table in (Face, Sighting, Individual)
        )
        named = dict.fromkeys([*individuals, *map(int, changed.get("mentions", ())[:SUBJECTS])])
        return [
            *(Subject(name=f"Face {n}", page=f"/review?face={n}", picture=_face_picture(n)) for n in faces),
            *(Subject(name=f"Sighting {n}", page=f"/sightings/{n}", picture=_sighting_picture(n)) for n in sightings),
            *(
                Subject(name=self.known[n].name, page=f"/individuals/{n}", picture=None)
                for n in named
                if n in self.known
            ),
            *(
                Subject(name=table.title(), page=page, picture=None)
                for table, page in _PAGES.items()
                if changed.get(table)
            ),
        ]

    def _face(self, face: Face) -> FaceView:
        match = face.match
        current = match if match and match.catalogue_version >= self._catalogue_version else None
        who = face.individual_id or (match and match.individual_id)
        return FaceView(
            id=face.id,
            sighting=face.sighting_id,
            species=face.species,
            state=face.verdict or (match.decision if match else "pending"),
            individual=self.known.get(who) if who else None,
            decided_by=face.decided_by if face.verdict else None,
            candidates=self.candidates(current.candidates if current else ()),
            stale=match is not current,
            rejected=[self.known[other] for other in face.rejected or () if other in self.known],
            group=match.group if match else None,
            picture=_face_picture(face.id) if face.has_picture else None,
        )

    def _sighting(self, sighting: Sighting, is_beside_people: bool) -> SightingView:
        named = sighting.own_face if sighting.stage == BY_NAME else None
        return SightingView(
            **{name: getattr(sighting, name) for name in ("id", "kind", "score", "label", "first_label", "held")},
            hidden=sighting.is_private,
            media=_media(sighting.media),
            label_score=None if sighting.corrected_by or sighting.stage else sighting.label_score,
            corrected_by=named.decided_by if named else sighting.corrected_by,
            stage=None if named else sighting.stage,
            stage_score=sighting.stage_score,
            start=sighting.boxes[0].t,
            end=sighting.boxes[-1].t,
            picture=self._versioned_picture(sighting, is_beside_people) if sighting.has_picture else None,
            faces=[self._face(face) for face in sighting.faces if face.species != NO_APE],
        )

    def _versioned_picture(self, sighting: Sighting, is_beside_people: bool) -> str:
        """The address changes with the picture, so that a browser may keep it."""
        is_blurred_here = is_beside_people or (sighting.is_private and sighting.kind != "person")
        original = self._session.get(Original, sighting.id) if sighting.private is False else None
        marks = "b" * is_blurred_here + "o" * bool(original and original.answered)
        return f"{_sighting_picture(sighting.id)}?{sighting.media.id[:4]}{sighting.media.revision}{marks}"


def _media(media: Media) -> MediaView:
    doubt = "impossible" if media.taken_at is None else "guess" if media.time_is_guess else None
    return MediaView(
        **{
            name: getattr(media, name)
            for name in ("id", "station", "camera_id", "path", "status", "error", "duration", "captured_at", "taken_at")
        },
        camera=media.assigned.name or None,
        clock="corrected" if media.shift is not None else doubt if media.captured_at else None,
    )


def _sighting_picture(sighting: int) -> str:
    return f"/api/v1/sightings/{sighting}/picture"


def _face_picture(face: int) -> str:
    return f"/api/v1/faces/{face}/picture"
