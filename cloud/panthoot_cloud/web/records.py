"""The API that reads. Lists come newest first; `before` takes the last id of the previous page."""

from collections import defaultdict
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel
from sqlalchemy import select

from panthoot_cloud import status
from panthoot_cloud.individuals.reembedding import individuals_lost_by
from panthoot_cloud.stations import StationView, station_views
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action, Face, Match, Sighting
from panthoot_cloud.web.context import Id, Reading, ThisHq
from panthoot_cloud.web.views import ActionView, FaceView, IndividualSummary, SightingView, Viewer

router = APIRouter()

Limit = Annotated[int, Query(ge=1, le=1000)]
NEWEST = 2**31 - 1


class Group(BaseModel):
    id: int
    species: str
    faces: list[int]


class EmbedderStatus(BaseModel):
    matching_in: str | None
    switching_to: str | None
    waiting_for: list[str]
    """Individuals with no face in the new space yet."""


@router.get("/status")
def read_status(session: Reading) -> dict[str, int]:
    return status.counts(session)


@router.get("/embedder")
def read_embedder(session: Reading, hq: ThisHq) -> EmbedderStatus:
    active, own = state_of(session).face_space, hq.models().face_embedder.entry.fingerprint
    waiting = individuals_lost_by(session, own)
    return EmbedderStatus(matching_in=active, switching_to=None if own == active else own, waiting_for=waiting)


@router.get("/stations")
def list_stations(session: Reading) -> list[StationView]:
    return station_views(session)


@router.get("/sightings")
def list_sightings(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[SightingView]:
    return Viewer(session).sightings(
        select(Sighting).where(Sighting.id < before).order_by(Sighting.id.desc()).limit(limit)
    )


@router.get("/faces")
def list_faces(
    session: Reading,
    state: Literal["confirmed", "unidentifiable", "known", "unsure", "new"] | None = None,
    individual: Id | None = None,
    group: Id | None = None,
    before: Id = NEWEST,
    limit: Limit = 100,
) -> list[FaceView]:
    query = select(Face).outerjoin(Match).where(Face.id < before, Face.verdict.is_distinct_from("withdrawn"))
    if state:
        query = query.where((Face.verdict == state) | (Match.decision == state))
    if individual is not None:
        query = query.where((Face.individual_id == individual) | (Match.individual_id == individual))
    if group is not None:
        query = query.where(Match.group == group)
    return Viewer(session).faces(query.order_by(Face.id.desc()).limit(limit))


@router.get("/groups")
def list_groups(session: Reading) -> list[Group]:
    """Unknown faces that seem to be one individual, largest group first."""
    members = defaultdict(list)
    query = select(Match.group, Face.species, Face.id).join(Face).where(Match.group.is_not(None)).order_by(Face.id)
    for group, species, face in session.execute(query):
        members[group, species].append(face)
    groups = [Group(id=group, species=species, faces=faces) for (group, species), faces in members.items()]
    return sorted(groups, key=lambda group: -len(group.faces))


@router.get("/individuals")
def list_individuals(session: Reading) -> list[IndividualSummary]:
    return Viewer(session).individuals()


@router.get("/actions")
def list_actions(session: Reading, before: Id = NEWEST, limit: Limit = 100) -> list[ActionView]:
    query = select(Action).where(Action.id < before).order_by(Action.id.desc()).limit(limit)
    return [ActionView.model_validate(action) for action in session.scalars(query)]


@router.get("/sightings/{sighting}/picture", response_class=Response)
def sighting_picture(session: Reading, sighting: Id) -> Response:
    return _picture(session.scalar(select(Sighting.jpeg).filter_by(id=sighting)))


@router.get("/faces/{face}/picture", response_class=Response)
def face_picture(session: Reading, face: Id) -> Response:
    return _picture(session.scalar(select(Face.jpeg).filter_by(id=face)))


def _picture(jpeg: bytes | None) -> Response:
    if jpeg is None:
        raise HTTPException(404, "There is no such picture, or it has not arrived yet.")
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})
