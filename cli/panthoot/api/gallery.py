"""Naming faces from a gallery of known individuals."""

import os
from collections.abc import Iterable, Iterator, Mapping

from panthoot.api.faces import Face, Faces, NoFace, faces_of, opened, require_faces
from panthoot.api.inputs import AnyPath, as_path
from panthoot.api.loading import models_for, settings_of
from panthoot.api.results import Candidate, Identification
from panthoot_cloud.individuals.folder import NamedFaces
from panthoot_cloud.matching import gallery as matching
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.vision.vectors import pack

Named = AnyPath | Mapping[str, Faces]


class Gallery:
    """The faces of known individuals of one species, embedded and fitted once."""

    def __init__(self, named: Named, *, crops: bool = False, **settings: object) -> None:
        """`named` is a folder laid out as `<individual>/*.jpg`, or a dictionary from each name to its faces.

        `crops` says that its photos are cropped to one head each. Other keywords are settings, such as `matcher`.
        """
        chosen = settings_of(settings)
        self._models, self._crops = models_for(chosen), crops
        if isinstance(named, str | os.PathLike):
            folder = NamedFaces.read(as_path(named), self._models, are_crops=crops)
            self.names, faces = folder.names, folder.enrolled()
        else:
            self.names, faces = _enrolled(named, self._models, crops)
        self._fitted = matching.Gallery(faces, chosen.matcher, self._models.face_embedder.entry)

    def __repr__(self) -> str:
        return f"<Gallery of {len(self._fitted.faces)} faces of {len(self.names)} individuals>"

    def identify(self, faces: Faces, *, crops: bool | None = None) -> list[Identification]:
        """Say who each photo, picture, face track or vector is. `crops` is as for the gallery's own, unless given."""
        return list(identify_each(faces, self, crops=crops))

    def _identify(self, face: Face | NoFace) -> Identification:
        if isinstance(face, NoFace):
            return Identification(face.path, "unsure", [], face.cause)
        outcome = self._fitted.match(matching.Query(face.vector, face.pixels))
        candidates = [Candidate(self.names[number], score) for number, score in outcome.candidates]
        return Identification(face.path, outcome.decision, candidates, None)


def identify(
    faces: Faces, gallery: Gallery | Named, *, crops: bool | None = None, **settings: object
) -> list[Identification]:
    """Say which individual of a gallery each photo, picture, face track or vector shows, if any.

    A photo that gives no face is `unsure`, with the cause as its `error`. To ask more than once, make a `Gallery`.
    """
    return list(identify_each(faces, gallery, crops=crops, **settings))


def identify_each(
    faces: Faces, gallery: Gallery | Named, *, crops: bool | None = None, **settings: object
) -> Iterator[Identification]:
    """As `identify`, but each answer comes as soon as it is ready, and none is kept."""
    with opened(faces) as given:
        if not isinstance(gallery, Gallery):
            gallery = Gallery(gallery, crops=bool(crops), **settings)
        elif settings:
            raise PanthootError(f"This gallery is fitted already. Give {min(settings)} to `Gallery` instead.")
        are_crops = gallery._crops if crops is None else crops
        yield from map(gallery._identify, faces_of(given, gallery._models, are_crops, "Identifying"))


def _enrolled(named: Mapping[str, Faces], models: Models, crops: bool) -> tuple[list[str], Enrolled]:
    if not isinstance(named, Mapping) or not named:
        raise PanthootError("A gallery is made of a folder, or of a dictionary from each name to its faces.")
    names = sorted(named)
    return names, Enrolled.from_rows(
        (pack(face.vector), number, face.encounter)
        for number, name in enumerate(names)
        for face in _faces_named(name, named[name], models, crops)
    )


def _faces_named(name: str, faces: Faces, models: Models, crops: bool) -> Iterable[Face]:
    try:
        with opened(faces) as given:
            if not given:
                raise PanthootError("there is no face to know it by")
            return list(require_faces(faces_of(given, models, crops, f"Reading {name}")))
    except PanthootError as error:
        raise PanthootError(f"{name}: {error}") from error
