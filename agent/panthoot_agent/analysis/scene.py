"""The bodies and faces of one clip, followed from frame to frame."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from panthoot_agent.analysis.crops import Crop, crop_quality, embed, face_tracks, keep_best, vectors_of
from panthoot_agent.analysis.labelling import Looks, label_of, looks_of, top_five_of
from panthoot_agent.analysis.ownership import own_face_first, owners
from panthoot_agent.analysis.tracker import ByteTracker, Tracklet
from panthoot_core import vectors
from panthoot_core.boxes import Size
from panthoot_core.faces import MIN_BODY_PIXELS, find_faces, head_crop, head_pixels, stored_jpeg, with_ears
from panthoot_core.media import Frame
from panthoot_core.messages import FaceTrack, Track
from panthoot_core.models import Models
from panthoot_core.pictures import Picture, blur, cut, to_jpeg
from panthoot_core.species.crops import body_crop
from panthoot_core.species.taxonomy import Guess, Taxon

PERSON_MARGIN = 1.2
"""People are blurred beyond their box, which may miss the top of a head."""

JPEG_QUALITY = 75

SCORED_BOXES = 3
"""A track's score is the mean of its best few detections."""


@dataclass
class Followed:
    """A track with what HQ is shown of it."""

    track: Track
    jpeg: bytes
    face_jpegs: list[bytes]


@dataclass
class _Body:
    crops: list[Crop] = field(default_factory=list)
    looks: Looks | None = None
    top_five: list[Guess] = field(default_factory=list)
    vector: bytes | None = None
    jpeg: bytes = b""
    faces: dict[FaceTrack, bytes] = field(default_factory=dict)

    @property
    def is_ape(self) -> bool:
        return self.looks is not None and self.looks.is_ape


@dataclass
class _Face:
    crops: list[Crop] = field(default_factory=list)
    owners: Counter[Tracklet] = field(default_factory=Counter)

    @property
    def owner(self) -> Tracklet:
        return self.owners.most_common(1)[0][0]


class Scene:
    """Holds pictures of open tracks only: an ended track is embedded at once and shrinks to a few kilobytes."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._body_tracker = ByteTracker(models.detector.entry.start_score)
        self._face_tracker = ByteTracker(models.face_detector.entry.start_score)
        self._bodies: dict[Tracklet, _Body] = defaultdict(_Body)
        self._faces: dict[Tracklet, _Face] = defaultdict(_Face)
        self._ended_faces = 0
        self._size = (1, 1)

    @property
    def track_count(self) -> int:
        return len(self._bodies) + len(self._faces) + self._ended_faces

    def look(self, frame: Frame) -> None:
        (t, picture), self._size = frame, frame.picture.size
        (detections,) = self._models.detector.detect([picture])
        bodies = self._body_tracker.update(t, detections)

        # Someone too faint to start a track is still someone to hide.
        animals = [track for track in bodies.seen if track.kind == "animal"]
        people = {d.box for d in detections if d.kind == "person"} - {track.last.box for track in animals}
        people |= {track.last.box for track in bodies.seen if track.kind == "person"}
        private = blur(picture, [box.scaled(PERSON_MARGIN) for box in people]) if people else picture
        for track in bodies.seen:
            self._keep_body(track, picture, private)

        apes = self._likely_apes(animals, picture.size)
        found = find_faces(picture, [ape.last.box for ape in apes], list(people), self._models.face_detector)
        faces = self._face_tracker.update(t, found)
        whose = owners([track.last.box for track in faces.seen], [ape.last.box for ape in apes])
        for track, owner in zip(faces.seen, whose, strict=True):
            self._keep_face(track, apes[owner], picture, private)

        self._close_bodies(bodies.ended)
        self._close_faces(faces.ended)

    def finish(self) -> list[Followed]:
        """Every track, in order of appearance."""
        self._close_bodies(self._body_tracker.finish())
        self._close_faces(self._face_tracker.finish())
        return [_followed(tracklet, body, self._models) for tracklet, body in self._bodies.items()]

    def _keep_body(self, track: Tracklet, picture: Picture, private: Picture) -> None:
        t, box, score = track.last
        body, pixels = self._bodies[track], round(box.longer_side(picture.size))
        crop = Crop(t, crop_quality(score, pixels), pixels, body_crop(picture, box), body_crop(private, box))
        if classifier := self._models.species_classifier:
            crop.tight = cut(picture, box, max(classifier.entry.size))
        body.crops = keep_best(body.crops, crop)

    def _keep_face(self, track: Tracklet, owner: Tracklet, picture: Picture, private: Picture) -> None:
        t, box, score = track.last
        face = self._faces[track]
        face.owners[owner] += 1
        entry = self._models.face_detector.entry
        pixels = head_pixels(box, picture.size, entry)
        crop = Crop(
            t, crop_quality(score, pixels), pixels, head_crop(picture, box, entry), head_crop(private, box, entry)
        )
        face.crops = keep_best(face.crops, crop)

    def _likely_apes(self, animals: list[Tracklet], size: Size) -> list[Tracklet]:
        """An animal is judged when first large enough to show a face, and again as its looks double."""
        large = [track for track in animals if track.last.box.longer_side(size) >= MIN_BODY_PIXELS]
        due = [
            body
            for track in large
            if (body := self._bodies[track]).looks is None or (not body.is_ape and len(track.boxes).bit_count() == 1)
        ]
        embed([body.crops[0] for body in due], self._models.species_embedder)
        for body in due:
            body.looks = looks_of(self._models.zero_shot.guesses(vectors_of(body.crops[:1])))
        return [track for track in large if self._bodies[track].is_ape]

    def _close_bodies(self, bodies: list[Tracklet]) -> None:
        animals = [self._bodies[track] for track in bodies if track.kind == "animal"]
        embed([crop for body in animals for crop in body.crops], self._models.species_embedder)
        for body in animals:
            guesses = self._models.zero_shot.guesses(vectors_of(body.crops))
            body.looks, body.top_five = looks_of(guesses), top_five_of(body.crops, guesses, self._models)
            body.vector = vectors.pack(vectors_of(body.crops).mean(axis=0))
        for track in bodies:
            body = self._bodies[track]
            hidden = track.kind == "person" or (body.looks is not None and body.looks.may_be_human)
            shown = body.crops[0].shown
            body.jpeg, body.crops = to_jpeg(blur(shown) if hidden else shown, JPEG_QUALITY), []

    def _close_faces(self, ended: list[Tracklet]) -> None:
        faces = [(track, self._faces.pop(track)) for track in ended]
        of_apes = [
            (track, face) for track, face in faces if face.owner.kind == "animal" and self._bodies[face.owner].is_ape
        ]
        embedder = self._models.face_embedder
        embed([crop for _, face in of_apes for crop in face.crops], embedder)
        for track, face in of_apes:
            boxes = [seen._replace(box=with_ears(seen.box, self._size)) for seen in track.boxes]
            for face_track, best in face_tracks(boxes, face.crops, embedder.entry.different_below):
                self._bodies[face.owner].faces[face_track] = stored_jpeg(best.shown)
                self._ended_faces += 1


def _followed(tracklet: Tracklet, body: _Body, models: Models) -> Followed:
    score = float(np.mean(sorted(box.score for box in tracklet.boxes)[-SCORED_BOXES:]))
    is_animal = tracklet.kind == "animal"
    taxon, label_score, _ = label_of(score, body.top_five, models) if is_animal else (Taxon(tracklet.kind), score, "")
    faces = own_face_first(list(body.faces)) if is_animal and body.is_ape else ()
    track = Track.model_validate(
        {
            "kind": tracklet.kind,
            "score": score,
            "label": taxon.name,
            "lineage": taxon.lineage,
            "label_score": label_score,
            "top_five": body.top_five,
            "boxes": tracklet.boxes,
            "species_vector": body.vector,
            "face_tracks": faces,
        }
    )
    return Followed(track, body.jpeg, [body.faces[face_track] for face_track in faces])
