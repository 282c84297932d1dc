"""The API that changes the catalogue. Each call answers with its entry in the log."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Form, HTTPException, UploadFile

from panthoot_cloud.individuals.catalogue import DEFAULT_SPECIES, Catalogue
from panthoot_cloud.individuals.portraits import NoPortraitError, Portrait, read_portrait, require_ape
from panthoot_cloud.store.tables import Action
from panthoot_cloud.web.context import Id, ThisHq, UserName
from panthoot_cloud.web.views import ActionView
from panthoot_core.models import Models

router = APIRouter()


def _catalogue(hq: ThisHq, user: UserName) -> Catalogue:
    return Catalogue(hq.store, user)


TheCatalogue = Annotated[Catalogue, Depends(_catalogue)]
Faces = Annotated[set[Id], Body(embed=True, min_length=1, max_length=20_000)]
BodyId = Annotated[Id, Body(embed=True)]
Name = Annotated[str, Body(embed=True)]


@router.post("/enrol", response_model=ActionView)
def enrol(
    catalogue: TheCatalogue,
    hq: ThisHq,
    photos: list[UploadFile],
    name: Annotated[str, Form()],
    species: Annotated[str, Form()] = DEFAULT_SPECIES,
    crops: Annotated[bool, Form()] = False,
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
    catalogue: TheCatalogue, faces: Faces, name: Name, species: Annotated[str | None, Body()] = None
) -> Action:
    return catalogue.name(faces, name, species and require_ape(species))


@router.post("/individuals/{individual}/rename", response_model=ActionView)
def rename(catalogue: TheCatalogue, individual: Id, name: Name) -> Action:
    return catalogue.rename(individual, name)


@router.post("/individuals/{individual}/merge", response_model=ActionView)
def merge(catalogue: TheCatalogue, individual: Id, into: BodyId) -> Action:
    return catalogue.merge(individual, into)


@router.post("/individuals/{individual}/split", response_model=ActionView)
def split(catalogue: TheCatalogue, individual: Id, faces: Faces, name: Name) -> Action:
    return catalogue.split(individual, faces, name)


@router.post("/actions/undo", response_model=ActionView)
def undo(catalogue: TheCatalogue, action: Annotated[Id | None, Body(embed=True)] = None) -> Action:
    return catalogue.undo(action)


def _portrait(upload: UploadFile, models: Models, is_crop: bool) -> Portrait:
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        try:
            return replace(read_portrait(path, models, is_crop=is_crop), source=upload.filename or "a photo")
        except NoPortraitError as error:
            raise HTTPException(422, f"{upload.filename}: {error}") from error
