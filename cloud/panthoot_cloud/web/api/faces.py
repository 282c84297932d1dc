"""Reviewing faces. Each change answers with its entry in the log."""

import shutil
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Form, HTTPException, Response, UploadFile
from pydantic import BaseModel

from panthoot_cloud.decisions.catalogue import DEFAULT_SPECIES, Catalogue
from panthoot_cloud.individuals.faces import FaceFilter, Group, find_faces, get_face, largest_groups
from panthoot_cloud.individuals.portraits import (
    NoFaceError,
    NoPortraitError,
    Portrait,
    apparent_ape,
    read_portrait,
    require_ape,
)
from panthoot_cloud.individuals.reembedding import individuals_lost_by
from panthoot_cloud.matching import gallery
from panthoot_cloud.privacy.masking import picture_of_face
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.context import NEWEST, Anyone, Id, Limit, Reading, Reviewer, ThisHq
from panthoot_cloud.web.pictures import picture
from panthoot_cloud.web.views import ActionView, CandidateView, FaceView, Viewer
from panthoot_core.inference.models import Models
from panthoot_core.protocol.fields import Words

router = APIRouter(tags=["faces"])

FACES_AT_ONCE = 20_000


async def _catalogue(hq: ThisHq, reviewer: Reviewer) -> Catalogue:
    return Catalogue(hq.store, reviewer.name)


TheCatalogue = Annotated[Catalogue, Depends(_catalogue)]
Faces = Annotated[set[Id], Body(embed=True, min_length=1, max_length=FACES_AT_ONCE)]
BodyId = Annotated[Id, Body(embed=True)]
Name = Annotated[Words, Body(embed=True)]
Species = Annotated[str, Form(max_length=255)]
Crops = Annotated[bool, Form(description="The photos are already cropped to one head each.")]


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
    return Viewer(session).faces(find_faces(session, state, individual, group, before, limit))


@router.get("/faces/{face}")
def read_face(session: Reading, face: Id) -> FaceView:
    return Viewer(session).face(get_face(session, face))


@router.get("/faces/{face}/picture", response_class=Response)
def face_picture(session: Reading, person: Anyone, face: Id) -> Response:
    return picture(picture_of_face(get_face(session, face), with_bars=person.may("admin")))


@router.get("/groups")
def list_groups(session: Reading, offset: Id = 0, limit: Limit = 100) -> list[Group]:
    """Unknown faces that seem to be one individual, largest group first."""
    return largest_groups(session, offset, limit)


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
    decision, candidates, _confidence = hq.galleries.search(session, portrait, species, models.face_embedder.entry)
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
    portraits = [_portrait(photo, models, crops) for photo in photos]
    return catalogue.enrol([(name, each) for each in portraits], require_ape(species), apparent_ape(portraits, models))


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
        except NoFaceError as error:
            advice = "If the photo is already cropped to the head, tick the box that says so."
            raise HTTPException(422, f"{upload.filename}: no ape's face was found. {advice}") from error
        except NoPortraitError as error:
            raise HTTPException(422, f"{upload.filename}: {error}") from error
