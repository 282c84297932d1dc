"""Faces as vectors, whether they come as photos, pictures, face tracks or vectors already."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from panthoot.api.inputs import File, Source, Sources, as_files, listed
from panthoot.api.loading import models_for, settings_of
from panthoot.api.results import FaceTrack
from panthoot_cloud.individuals.portraits import NoPortraitError, read_portrait
from panthoot_cloud.matching.gallery import MIN_PIXELS
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.media.files import PHOTO_SUFFIXES
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Floats

Faces = Source | FaceTrack | Iterable[Source | FaceTrack]


class Face(NamedTuple):
    path: str | None
    vector: Floats
    pixels: int
    encounter: str = ""


class NoFace(NamedTuple):
    path: str | None
    cause: str


def embed_faces(photos: Sources, *, crops: bool = False, **settings: object) -> Floats:
    """A matrix with one unit vector for each photo, Pillow picture or array. A folder stands for its photos.

    Each must show one main ape's face, or with `crops` be cropped to one head already. One that does not is an error.
    """
    chosen = settings_of(settings)
    with opened(photos) as given:
        models = models_for(chosen)
        vectors = [face.vector for face in require_faces(faces_of(given, models, crops, "Embedding"))]
    return np.array(vectors, np.float32).reshape(-1, models.face_embedder.entry.dimensions)


@contextmanager
def opened(faces: Faces) -> Iterator[Sequence[File | FaceTrack | Floats]]:
    """Either all are embedded already, or all are photos."""
    given = listed(faces)
    if all(isinstance(each, FaceTrack) or _is_vectors(each) for each in given):
        yield [one for each in given for one in ([each] if isinstance(each, FaceTrack) else np.atleast_2d(each))]
    else:
        with as_files(given, PHOTO_SUFFIXES) as files:
            yield files


def faces_of(
    given: Sequence[File | FaceTrack | Floats], models: Models, crops: bool, doing: str
) -> Iterator[Face | NoFace]:
    for each in progress(given, doing):
        if isinstance(each, File):
            yield _read(each, models, crops)
        elif isinstance(each, FaceTrack):
            if each.space != models.face_embedder.entry.fingerprint:
                raise PanthootError(f"Another embedder made this face's vector. Process its file with {models.name}.")
            yield Face(each.path, each.vector, each.pixels)
        else:
            yield Face(None, _checked(each, models), MIN_PIXELS)


def require_faces(faces: Iterable[Face | NoFace]) -> Iterator[Face]:
    for number, face in enumerate(faces):
        if isinstance(face, NoFace):
            raise PanthootError(f"{face.path or f'Picture {number}'}: {face.cause}")
        yield face


def _read(file: File, models: Models, is_crop: bool) -> Face | NoFace:
    try:
        portrait = read_portrait(file.path, models, is_crop=is_crop)
    except NoPortraitError as error:
        return NoFace(file.name, str(error))
    return Face(file.name, portrait.vector, portrait.pixels, portrait.encounter)


def _is_vectors(given: object) -> bool:
    """A matrix is told from a grey picture by its rows, which have length one."""
    if not isinstance(given, np.ndarray) or given.dtype.kind != "f":
        return False
    return given.ndim == 1 or (given.ndim == 2 and np.allclose(np.linalg.norm(given, axis=1), 1, atol=0.01))


def _checked(vector: Floats, models: Models) -> Floats:
    if len(vector) != (dimensions := models.face_embedder.entry.dimensions):
        raise PanthootError(f"A face's vector has {dimensions} values with {models.name}, not {len(vector)}.")
    if not np.isfinite(vector).all() or not vector.any():
        raise PanthootError("A face's vector must be finite and not zero.")
    return vector.astype(np.float32)
