"""Records as pages and the API show them."""

from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, joinedload, selectinload

from panthoot_cloud.store.tables import Face, Individual, Media, Sighting

FaceState = Literal["confirmed", "unidentifiable", "withdrawn", "known", "unsure", "new", "pending"]


class IndividualView(BaseModel):
    id: int
    name: str
    species: str


class IndividualSummary(IndividualView):
    confirmed_faces: int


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


class MediaView(BaseModel, from_attributes=True):
    id: str
    station: str
    camera: str | None
    path: str
    status: str
    error: str | None
    captured_at: datetime | None
    time_is_guess: bool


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
    picture: str | None
    faces: list[FaceView]
    """The first is the animal's own."""


class ActionView(BaseModel, from_attributes=True):
    id: int
    kind: str
    summary: str
    actor: str
    at: datetime
    undone: bool


class Viewer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._individuals = {
            individual.id: IndividualView(id=individual.id, name=individual.name, species=individual.species)
            for individual in session.scalars(select(Individual).where(~Individual.retired))
        }

    def individuals(self) -> list[IndividualSummary]:
        query = select(Face.individual_id, func.count()).group_by(Face.individual_id)
        faces = Counter(dict(self._session.execute(query).all()))
        by_name = sorted(self._individuals.values(), key=lambda individual: individual.name.casefold())
        return [IndividualSummary(**dict(individual), confirmed_faces=faces[individual.id]) for individual in by_name]

    def faces(self, query: Select[Face]) -> list[FaceView]:
        return self._face_views(list(self._session.scalars(query.options(selectinload(Face.match)))))

    def sightings(self, query: Select[Sighting]) -> list[SightingView]:
        loading = joinedload(Sighting.media), selectinload(Sighting.faces).selectinload(Face.match)
        sightings = self._session.scalars(query.options(*loading)).all()
        faces = {face.id: face for face in self._face_views([face for each in sightings for face in each.faces])}
        return [_sighting_view(sighting, [faces[face.id] for face in sighting.faces]) for sighting in sightings]

    def media(self, query: Select[Media]) -> list[MediaView]:
        return [MediaView.model_validate(media) for media in self._session.scalars(query)]

    def _face_views(self, faces: list[Face]) -> list[FaceView]:
        ids = [face.id for face in faces]
        pictured = set(self._session.scalars(select(Face.id).where(Face.id.in_(ids), Face.jpeg.is_not(None))))
        return [self._face_view(face, face.id in pictured) for face in faces]

    def _face_view(self, face: Face, pictured: bool) -> FaceView:
        match = face.match
        return FaceView(
            id=face.id,
            sighting=face.sighting_id,
            species=face.species,
            state=face.verdict or (match.decision if match else "pending"),
            individual=self._individuals.get(face.individual_id or (match and match.individual_id) or 0),
            decided_by=face.decided_by if face.verdict else None,
            candidates=[
                CandidateView(**dict(self._individuals[individual]), score=score)
                for individual, score in (match.candidates if match else ())
                if individual in self._individuals
            ],
            group=match.group if match else None,
            picture=f"/api/v1/faces/{face.id}/picture" if pictured else None,
        )


def _sighting_view(sighting: Sighting, faces: list[FaceView]) -> SightingView:
    confirmed = faces[0] if faces and faces[0].state == "confirmed" and not sighting.corrected_by else None
    return SightingView(
        id=sighting.id,
        media=MediaView.model_validate(sighting.media),
        kind=sighting.kind,
        score=sighting.score,
        label=confirmed.species if confirmed else sighting.label,
        label_score=None if confirmed or sighting.corrected_by or sighting.stage else sighting.label_score,
        first_label=sighting.first_label,
        corrected_by=confirmed.decided_by if confirmed else sighting.corrected_by,
        stage=None if confirmed else sighting.stage,
        stage_score=None if confirmed else sighting.stage_score,
        start=sighting.boxes[0][0],
        end=sighting.boxes[-1][0],
        picture=f"/api/v1/sightings/{sighting.id}/picture" if sighting.jpeg else None,
        faces=faces,
    )
