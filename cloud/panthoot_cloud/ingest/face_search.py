"""Finding the face of an animal that a person relabelled as an ape, in the picture that its station then sent."""

import threading
from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import Session

from panthoot_cloud.background import keep_doing
from panthoot_cloud.individuals.spaces import register_space
from panthoot_cloud.privacy.masking import shows_people
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Embedding, Face, Original, Sighting
from panthoot_cloud.survey.cameras.placement import encounter
from panthoot_core.inference.faces import CROP_PIXELS, find_faces, head_region, stored_jpeg, with_ears
from panthoot_core.inference.models import Models
from panthoot_core.protocol.findings import Observation
from panthoot_core.species.taxonomy import ape_species
from panthoot_core.vision import vectors
from panthoot_core.vision.pictures import ORIGINAL_MARGIN, Framing, cut, framing_of, from_jpeg, stamp

POLL_SECONDS = 2.0

_DUE = select(Original.sighting_id).where(Original.wants_face, Original.answered)


class FaceSearch:
    def __init__(self, store: Store, models: Callable[[], Models]) -> None:
        self._store = store
        self._models = models

    def run(self, stop: threading.Event) -> None:
        keep_doing(self.catch_up, POLL_SECONDS, stop)

    def catch_up(self) -> None:
        """The models run outside any transaction that writes."""
        with self._store.reading() as session:
            due = session.scalars(_DUE).all()
        for number in due:
            with self._store.reading() as session:
                sighting, original = session.get(Sighting, number), session.get(Original, number)
                jpeg = original and original.jpeg
                face = _face_in(jpeg, sighting, self._models()) if jpeg and sighting and _lacks_face(sighting) else None
            with self._store.writing() as session:
                _keep(session, number, face)


def _lacks_face(sighting: Sighting) -> bool:
    return sighting.taxon.is_ape and not sighting.faces and not shows_people(sighting.media)


def _face_in(jpeg: bytes, sighting: Sighting, models: Models) -> Face | None:
    """The largest, since a carried infant's is smaller."""
    picture, detector, embedder = from_jpeg(jpeg), models.face_detector, models.face_embedder
    seen = sighting.clearest
    t, region = framing_of(picture) or Framing(seen.t, seen.box.scaled(ORIGINAL_MARGIN).clipped())
    found = find_faces(picture, [seen.box.relative_to(region)], [], detector)
    if not (sure := [each for each in found if each.score >= detector.entry.start_score]):
        return None
    best = max(sure, key=lambda each: each.box.area)
    crop = cut(picture, head := head_region(best.box, picture.size, detector.entry), CROP_PIXELS)
    return Face(
        face_track=0,
        scene=sighting.media_id,
        boxes=[Observation(seen.t, with_ears(best.box, picture.size).placed_in(region), best.score)],
        encounter=encounter(sighting.media.assigned, sighting.taken_at),
        pixels=round(head.longer_side(picture.size)),
        jpeg=stored_jpeg(stamp(crop, Framing(t, head.clipped().placed_in(region)))),
        embeddings=[Embedding(space=embedder.entry.fingerprint, vector=vectors.pack(embedder.embed([crop])[0]))],
    )


def _keep(session: Session, number: int, face: Face | None) -> None:
    """Unless a person or a new analysis has changed the sighting meanwhile."""
    if original := session.get(Original, number):
        original.wants_face, sighting = False, session.get_one(Sighting, number)
        if face and _lacks_face(sighting):
            register_space(session, face.embeddings[0].space, len(face.embeddings[0].vector))
            face.species = ape_species(sighting.taxon)
            sighting.faces.append(face)
