"""Small messages and faces to feed HQ with."""

import hashlib
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import select

from panthoot_cloud.individuals.portraits import Portrait
from panthoot_cloud.ingest.reports import Ingestion
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.reclassification.detections import Labelled
from panthoot_core.protocol.findings import FaceTrack, Findings, Observation, Track
from panthoot_core.protocol.messages import PictureMessage, Report
from panthoot_core.species.site_list import shipped_taxa
from panthoot_core.species.taxonomy import ANIMAL, GREAT_APE, Guess
from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import to_jpeg
from support.painted import TAXA, paint

BOX = Box(0.25, 0.25, 0.5, 0.5)


def jpeg(colour="face"):
    return to_jpeg(paint((colour, (0, 0, 1, 1)), size=(64, 64)), 90)


def media_id(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def ape(vector, times=(0.0,), label="chimpanzee", pixels=120):
    boxes = tuple(Observation(t, BOX, 0.75) for t in times)
    face = FaceTrack(boxes=boxes, quality=0.75, pixels=pixels, vector=vectors.pack(np.array(vector, np.float32)))
    lineage = {"chimpanzee": TAXA["ape"].lineage, "gorilla": (*GREAT_APE.lineage, "gorilla")}.get(label, ())
    return Track(
        kind="animal", score=0.75, label=label, lineage=lineage, label_score=0.75, boxes=boxes, face_tracks=(face,)
    )


def other(kind="animal", label="deer", box=BOX):
    return Track(kind=kind, score=0.75, label=label, label_score=0.75, boxes=(Observation(0.0, box, 0.75),))


def animal(vector, label):
    return other().model_copy(
        update={
            "label": label.taxon.name,
            "lineage": label.taxon.lineage,
            "label_score": label.score,
            "top_five": tuple(label.top_five),
            "species_vector": vectors.pack(np.array(vector, np.float32)),
        }
    )


def taxon(name):
    return next(each for each in shipped_taxa() if each.name == name)


def sure(name):
    return Labelled(taxon(name), 0.95, [Guess(taxon(name), 0.95)])


def unsure(label=ANIMAL, **scores):
    return Labelled(label, 0.9, [Guess(taxon(name), score) for name, score in scores.items()])


def report(number, *tracks, space="faces-1", at=None, found=None, **fields):
    at = datetime.fromisoformat(at) if at else datetime(2026, 1, 1) + timedelta(days=number % 300)
    findings = Findings(
        status="ok", bundle="painted 1", captured_at=at, face_space=space, species_space="species-1", tracks=tracks
    )
    defaults = {"media": media_id(number), "revision": 1, "path": f"ridge/{number}.mp4", "camera": "ridge"}
    return Report(**defaults | fields, findings=findings.model_copy(update=found))


def face_picture(number, colour="face", track=0, content=None):
    return PictureMessage(media=media_id(number), revision=1, track=track, face_track=0, jpeg=content or jpeg(colour))


def preview(number, picture=None, **fields):
    content = to_jpeg(picture or paint(), 95)
    return PictureMessage(**{"media": media_id(number), "revision": 1} | fields, track=0, jpeg=content, is_preview=True)


def deliver(store, *messages, station="north"):
    for message in messages:
        with store.writing() as session:
            ingestion = Ingestion(session, [message.media])
            (ingestion.store_report if isinstance(message, Report) else ingestion.store_picture)(station, message)
            ingestion.finish()


def column(store, attribute):
    with store.reading() as session:
        return session.scalars(select(attribute)).all()


def portrait(number, vector, colour="face", space="faces-1"):
    return Portrait(f"{number}.jpg", media_id(-number), "", 120, jpeg(colour), space, np.array(vector, np.float32))


class Population:
    """Faces that vary a little by individual and much more along a few shared directions, as with light and pose."""

    def __init__(self, individuals, dimensions=48, nuisance=1.0, seed=0):
        self._random = np.random.default_rng(seed)
        self._centres = self._random.normal(size=(individuals, dimensions))
        self._nuisance = nuisance * self._random.normal(size=(4, dimensions))

    def faces(self, individuals):
        centres = self._centres[individuals]
        shared = self._random.normal(size=(len(centres), 4)) @ self._nuisance
        return vectors.unit((centres + shared + 0.7 * self._random.normal(size=centres.shape)).astype(np.float32))

    def enrolled(self, individuals, each):
        who = np.repeat(individuals, each)
        return Enrolled.of([vectors.pack(face) for face in self.faces(who)], who, [""] * len(who))
