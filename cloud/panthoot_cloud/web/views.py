"""Records as pages and the API show them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, computed_field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, joinedload, selectinload

from panthoot_cloud.changes import FINAL
from panthoot_cloud.species.relabelling import BY_NAME, NO_APE
from panthoot_cloud.store.tables import AgeClass, Face, Individual, Media, Sex, Sighting

PORTRAITS = 4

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
        return [self._sighting(found[number]) for number in ids if number in found]

    def media(self, query: Select[Media]) -> list[MediaView]:
        return [_media(media) for media in self._session.scalars(query)]

    def _face(self, face: Face) -> FaceView:
        match = face.match
        who = face.individual_id or (match and match.individual_id)
        return FaceView(
            id=face.id,
            sighting=face.sighting_id,
            species=face.species,
            state=face.verdict or (match.decision if match else "pending"),
            individual=self.known.get(who) if who else None,
            decided_by=face.decided_by if face.verdict else None,
            candidates=self.candidates(match.candidates if match else ()),
            group=match.group if match else None,
            picture=_face_picture(face.id) if face.has_picture else None,
        )

    def _sighting(self, sighting: Sighting) -> SightingView:
        named = sighting.faces[0] if sighting.stage == BY_NAME and sighting.faces else None
        # The address changes with the picture, so that a browser may keep it.
        version = f"{sighting.media.id[:4]}{sighting.media.revision}{'b' * sighting.taxon.is_human}"
        return SightingView(
            **{name: getattr(sighting, name) for name in ("id", "kind", "score", "label", "first_label", "held")},
            media=_media(sighting.media),
            label_score=None if sighting.corrected_by or sighting.stage else sighting.label_score,
            corrected_by=named.decided_by if named else sighting.corrected_by,
            stage=None if named else sighting.stage,
            stage_score=sighting.stage_score,
            start=sighting.boxes[0][0],
            end=sighting.boxes[-1][0],
            picture=f"/api/v1/sightings/{sighting.id}/picture?{version}" if sighting.has_picture else None,
            faces=[self._face(face) for face in sighting.faces if face.species != NO_APE],
        )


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


def _face_picture(face: int) -> str:
    return f"/api/v1/faces/{face}/picture"
