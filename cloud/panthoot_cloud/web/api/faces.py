"""Reviewing faces. Each change answers with its entry in the log."""

import shutil
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Form, HTTPException, Response, UploadFile
from pydantic import BaseModel
from sqlalchemy import func, select

from panthoot_cloud.decisions.catalogue import DEFAULT_SPECIES, Catalogue
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.individuals.portraits import NoPortraitError, Portrait, read_portrait, require_ape
from panthoot_cloud.individuals.reembedding import individuals_lost_by
from panthoot_cloud.matching import gallery
from panthoot_cloud.privacy.masking import picture_of_face
from panthoot_cloud.sightings.relabelling import NO_APE
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action, Face, Match
from panthoot_cloud.web.api.sightings import picture
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.views import ActionView, CandidateView, FaceView, Viewer
from panthoot_core.inference.models import Models
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["faces"])

FACES_AT_ONCE = 20_000

FaceFilter = Literal["unreviewed", "confirmed", "unidentifiable", "known", "unsure", "new"]


async def _catalogue(hq: ThisHq, reviewer: Reviewer) -> Catalogue:
    return Catalogue(hq.store, reviewer.name)


TheCatalogue = Annotated[Catalogue, Depends(_catalogue)]
Faces = Annotated[set[Id], Body(embed=True, min_length=1, max_length=FACES_AT_ONCE)]
BodyId = Annotated[Id, Body(embed=True)]
Name = Annotated[Words, Body(embed=True)]
Species = Annotated[str, Form(max_length=255)]
Crops = Annotated[bool, Form(description="The photos are already cropped to one head each.")]


class Group(BaseModel):
    id: int
    species: str
    faces: list[int]


class Likeness(BaseModel):
    decision: gallery.Decision
    candidates: list[CandidateView]
    face: str
    """The JPEG that was compared, in Base64."""


class EmbedderStatus(BaseModel):
    matching_in: str | None
    switching_to: str | None
    waiting_for: list[str]
    """Individuals with no face in the new space yet."""


@router.get("/faces")
def list_faces(
    session: Reading,
    state: FaceFilter | None = None,
    individual: Id | None = None,
    group: Id | None = None,
    before: Id = NEWEST,
    limit: Limit = 100,
) -> list[FaceView]:
    """`unreviewed` is the review queue: all that the machine calls `known`, `unsure` or `new`."""
    query, order = select(Face.id), Face.id
    if state in ("confirmed", "unidentifiable"):
        query = query.where(Face.verdict == state)
    elif state:
        query = query.where(Face.verdict.is_(None), Face.species != NO_APE)
    else:
        query = query.where(Face.verdict.is_distinct_from("withdrawn"), Face.species != NO_APE)
    if state in ("known", "unsure", "new"):
        query, order = query.join(Match).where(Match.decision == state), Match.face_id
    if individual is not None:
        own = select(Face.id).filter_by(individual_id=individual).correlate(None)
        query = query.where(
            Face.id.in_(own.union_all(select(Match.face_id).filter_by(individual_id=individual).correlate(None)))
        )
    if group is not None:
        query = query.where(Face.id.in_(select(Match.face_id).filter_by(group=group).correlate(None)))
    ids = session.scalars(query.where(order < before).order_by(order.desc()).limit(limit)).all()
    return Viewer(session).faces(select(Face).where(Face.id.in_(ids)).order_by(Face.id.desc()))


@router.get("/faces/{face}")
def read_face(session: Reading, face: Id) -> FaceView:
    if not (found := Viewer(session).faces(select(Face).filter_by(id=face))):
        raise NotFoundError(f"There is no face {face}.")
    return found[0]


@router.get("/faces/{face}/picture", response_class=Response)
def face_picture(session: Reading, person: Anyone, face: Id) -> Response:
    if (found := session.get(Face, face)) is None:
        raise NotFoundError(f"There is no face {face}.")
    return picture(picture_of_face(found, with_bars=person.may("admin")))


@router.get("/groups")
def list_groups(session: Reading, offset: Id = 0, limit: Limit = 100) -> list[Group]:
    """Unknown faces that seem to be one individual, largest group first."""
    largest = (
        select(Match.group)
        .where(Match.group.is_not(None))
        .group_by(Match.group)
        .order_by(func.count().desc(), Match.group)
    )
    members: dict[int | None, list[int]] = {group: [] for group in session.scalars(largest.offset(offset).limit(limit))}
    species: dict[int | None, str] = {}
    query = select(Match.group, Face.species, Face.id).join(Face).where(Match.group.in_(members))
    for group, species[group], face in session.execute(query):
        members[group].append(face)
    return [Group(id=group, species=species[group], faces=sorted(faces)) for group, faces in members.items() if faces]


@router.post("/search")
def search(
    session: Reading,
    hq: ThisHq,
    _: Reviewer,
    photo: UploadFile,
    species: Species = DEFAULT_SPECIES,
    crops: Crops = False,
) -> Likeness:
    """Who a photo shows. Nothing is stored."""
    models = hq.models()
    portrait = _portrait(photo, models, crops)
    if state_of(session).face_space not in (None, portrait.space):
        raise RefusedError("HQ is changing to a new embedder. Search again once it has.")
    fitted = hq.galleries.of(session, require_ape(species), models.face_embedder.entry)
    decision, candidates, _confidence = fitted.match(gallery.Query(portrait.vector, portrait.pixels))
    return Likeness(
        decision=decision, candidates=Viewer(session).candidates(candidates), face=b64encode(portrait.jpeg).decode()
    )


@router.get("/embedder")
def read_embedder(session: Reading, hq: ThisHq) -> EmbedderStatus:
    active, own = state_of(session).face_space, hq.models().face_embedder.entry.fingerprint
    waiting = individuals_lost_by(session, own)
    return EmbedderStatus(matching_in=active, switching_to=None if own == active else own, waiting_for=waiting)


@router.post("/enrol", response_model=ActionView)
def enrol(
    catalogue: TheCatalogue,
    hq: ThisHq,
    photos: list[UploadFile],
    name: Annotated[str, Form()],
    species: Species = DEFAULT_SPECIES,
    crops: Crops = False,
) -> Action:
    models = hq.models()
    return catalogue.enrol([(name, _portrait(photo, models, crops)) for photo in photos], require_ape(species))


@router.post("/faces/confirm", response_model=ActionView)
def confirm(catalogue: TheCatalogue, faces: Faces, individual: BodyId) -> Action:
    return catalogue.confirm(faces, individual)


@router.post("/faces/reject", response_model=ActionView)
def reject(catalogue: TheCatalogue, faces: Faces, individual: BodyId) -> Action:
    return catalogue.reject(faces, individual)


@router.post("/faces/unidentifiable", response_model=ActionView)
def mark_unidentifiable(catalogue: TheCatalogue, faces: Faces) -> Action:
    return catalogue.mark_unidentifiable(faces)


@router.post("/faces/name", response_model=ActionView)
def name_faces(
    catalogue: TheCatalogue,
    faces: Faces,
    name: Annotated[Words | None, Body()] = None,
    species: Annotated[Words | None, Body()] = None,
) -> Action:
    """Make a new individual. Without a name it gets a number."""
    return catalogue.name(faces, name, species and require_ape(species))


def _portrait(upload: UploadFile, models: Models, is_crop: bool) -> Portrait:
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        try:
            return replace(read_portrait(path, models, is_crop=is_crop), source=upload.filename or "a photo")
        except NoPortraitError as error:
            raise HTTPException(422, f"{upload.filename}: {error}") from error
