"""The bodies and faces of one clip, followed from frame to frame."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from panthoot_agent.analysis import zoom
from panthoot_agent.analysis.crops import (
    CROPS_PER_TRACK,
    Crop,
    crop_quality,
    embed,
    face_tracks,
    is_among_best,
    keep_best,
    vectors_of,
)
from panthoot_agent.analysis.face_owners import own_face_first, owners
from panthoot_agent.analysis.labelling import Resemblance, in_company, label_of, resemblance_of, top_five_of
from panthoot_agent.analysis.near_miss import NearMiss
from panthoot_agent.analysis.tracker import ByteTracker, Tracklet
from panthoot_core.inference.faces import (
    CROP_PIXELS,
    MIN_BODY_PIXELS,
    ZOOM,
    find_faces,
    head_region,
    stored_jpeg,
    with_ears,
)
from panthoot_core.inference.models import Models
from panthoot_core.media import Frame
from panthoot_core.protocol.findings import FaceTrack, Track
from panthoot_core.species.crops import BODY_PIXELS, body_region
from panthoot_core.species.taxonomy import Guess, Taxon
from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Box, Size, containment
from panthoot_core.vision.pictures import blur, cut, to_jpeg, to_jpeg_within

BODY_JPEG_BYTES = 5500
"""With its face's and its report, an ape stays under 15 KB."""

MINED_QUALITY = 92

SCORED_BOXES = 3
"""A track's score is the mean of its best few detections."""

GLINT_SCORE = 1.25
GLINT_INSIDE = 0.4

ENOUGH_FACES = 8
FACE_CHECK_SECONDS = 3.0
"""An ape whose face has been found this often is searched only now and then, for a better crop or an infant."""


@dataclass
class TrackWithCrops:
    """A track with what HQ is shown of it."""

    track: Track
    jpeg: bytes
    face_jpegs: list[bytes]
    every_face: dict[FaceTrack, dict[float, bytes]]
    """For mining: each face track's crops by their times. Otherwise there are none."""


class FrameResult(NamedTuple):
    found_new: bool
    zoomed: bool


@dataclass
class _Body:
    crops: list[Crop] = field(default_factory=list)
    looks: Resemblance | None = None
    top_five: list[Guess] = field(default_factory=list)
    vector: bytes | None = None
    jpeg: bytes = b""
    doubtful: bool = False
    """Only one zoom has shown it, or it may be a part of another."""
    faces_seen: int = 0
    faces: dict[FaceTrack, bytes] = field(default_factory=dict)
    every_face: dict[FaceTrack, dict[float, bytes]] = field(default_factory=dict)

    @property
    def is_ape(self) -> bool:
        return self.looks is not None and self.looks.is_ape


@dataclass
class _Face:
    crops: list[Crop] = field(default_factory=list)
    every: dict[float, bytes] = field(default_factory=dict)
    owners: Counter[Tracklet] = field(default_factory=Counter)

    @property
    def owner(self) -> Tracklet:
        return self.owners.most_common(1)[0][0]


class Scene:
    """Holds pictures of open tracks only: an ended track is embedded at once and shrinks to a few kilobytes."""

    def __init__(self, models: Models, *, keep_every_face: bool = False) -> None:
        self.looks: list[float] = []
        self.near_miss = NearMiss()
        self._keep_every_face = keep_every_face
        self._models = models
        self._body_tracker = ByteTracker(models.detector.entry.start_score)
        self._face_tracker = ByteTracker(models.face_detector.entry.start_score)
        self._bodies: dict[Tracklet, _Body] = defaultdict(_Body)
        self._faces: dict[Tracklet, _Face] = defaultdict(_Face)
        self._ended_faces = 0
        self._next_face_check = 0.0
        self._size = (1, 1)

    @property
    def track_count(self) -> int:
        return len(self._bodies) + len(self._faces) + self._ended_faces

    @property
    def places(self) -> list[Box]:
        """Where each open track was last seen."""
        return [track.last.box for track in self._body_tracker.open]

    @property
    def is_curious(self) -> bool:
        """Whether a track is on the move, has only just been missed, or still lacks crops."""
        return any(
            len(track.boxes) < (ENOUGH_FACES if self._bodies[track].is_ape else CROPS_PER_TRACK) or track.is_travelling
            if track.missed_since is None
            else track.missed_since == self.looks[-1] and len(track.boxes) >= CROPS_PER_TRACK
            for track in self._body_tracker.open
        )

    def look(self, frame: Frame, spots: Sequence[Box] = (), *, thorough: bool = False) -> FrameResult:
        """`spots` are small changes, worth a zoom. A thorough look searches every ape for faces, and never zooms."""
        self.looks.append(frame.t)
        self._size, detector = frame.size, self._models.detector
        detections, peak = detector.detect_with_peak(frame.showing(max(detector.entry.size)))
        followed = [track.last.box for track in self._body_tracker.open if track.missed_since is None]
        suspects = [] if thorough else zoom.unexplained(spots, followed, detections, detector.entry)
        in_whole_frame = {each.box for each in detections}
        if suspects:
            detections = zoom.with_zoom(frame, detector, detections, suspects)
        bodies = self._body_tracker.update(frame.t, detections)

        # Someone too faint to start a track is still someone to hide, and a vehicle may hold someone.
        animals = [track for track in bodies.seen if track.kind == "animal"]
        people = {d.box for d in detections if d.kind != "animal"} - {track.last.box for track in animals}
        people |= {track.last.box for track in bodies.seen if track.kind != "animal"}
        for track in bodies.seen:
            self._keep_body(track, frame, list(people))
            body = self._bodies[track]
            body.doubtful = (len(track.boxes) == 1 and track.last.box not in in_whole_frame) or (
                (body.doubtful or len(track.boxes) == 1) and _is_a_glint(track, bodies.seen, detector.entry.start_score)
            )
        if all(body.doubtful for body in self._bodies.values()):
            self.near_miss.note(frame, detections, peak)
        ended_faces = self._follow_faces(frame, self._likely_apes(animals, frame.size), list(people), thorough)

        self._close_bodies(bodies.ended)
        self._close_faces(ended_faces)
        return FrameResult(found_new=any(len(track.boxes) == 1 for track in bodies.seen), zoomed=bool(suspects))

    def finish(self) -> list[TrackWithCrops]:
        """Every track, in order of appearance."""
        self._close_bodies(self._body_tracker.finish())
        self._close_faces(self._face_tracker.finish())
        bodies = {tracklet: body for tracklet, body in self._bodies.items() if not body.doubtful}
        for body, top_five in zip(
            bodies.values(), in_company([body.top_five for body in bodies.values()]), strict=True
        ):
            body.top_five = top_five
        return [_followed(tracklet, body, self._models) for tracklet, body in bodies.items()]

    def _follow_faces(self, frame: Frame, apes: list[Tracklet], people: list[Box], thorough: bool) -> list[Tracklet]:
        """Gives the face tracks that have ended."""
        if thorough or frame.t >= self._next_face_check - 1e-6:
            self._next_face_check = frame.t + FACE_CHECK_SECONDS
            searched = apes
        else:
            searched = [ape for ape in apes if self._bodies[ape].faces_seen < ENOUGH_FACES]
        if apes and not searched:  # a face that was not sought has not been missed
            return []
        detector, boxes, found = self._models.face_detector, [ape.last.box for ape in searched], []
        if boxes:
            smallest = min(box.squared(frame.size, ZOOM).longer_side(frame.size) for box in boxes)
            picture = frame.showing(CROP_PIXELS * max(frame.size) / smallest, max(detector.entry.size))
            found = find_faces(picture, boxes, people, detector)
        faces = self._face_tracker.update(frame.t, found)
        whose = owners([track.last.box for track in faces.seen], [ape.last.box for ape in apes])
        for track, owner in zip(faces.seen, whose, strict=True):
            self._keep_face(track, apes[owner], frame, people)
        return faces.ended

    def _keep_body(self, track: Tracklet, frame: Frame, people: list[Box]) -> None:
        t, box, score = track.last
        body, pixels = self._bodies[track], round(box.longer_side(frame.size))
        if is_among_best(body.crops, quality := crop_quality(score, pixels)):
            region = body_region(box, frame.size)
            # Half of the embedder's input tells a species, and saves decoding most large photos a second time.
            picture = frame.showing(BODY_PIXELS / 2 * max(frame.size) / region.longer_side(frame.size))
            crop = Crop(t, quality, pixels, cut(picture, region, BODY_PIXELS), region, people)
            if classifier := self._models.species_classifier:
                crop.tight = frame.cut(box, max(classifier.entry.size))
            body.crops = keep_best(body.crops, crop)

    def _keep_face(self, track: Tracklet, owner: Tracklet, frame: Frame, people: list[Box]) -> None:
        t, box, score = track.last
        face, region = self._faces[track], head_region(box, frame.size, self._models.face_detector.entry)
        face.owners[owner] += 1
        self._bodies[owner].faces_seen += 1
        pixels = round(region.longer_side(frame.size))
        if is_among_best(face.crops, quality := crop_quality(score, pixels)) or self._keep_every_face:
            crop = Crop(t, quality, pixels, frame.cut(region, CROP_PIXELS), region, people)
            face.crops = keep_best(face.crops, crop)
            if self._keep_every_face:
                face.every[t] = to_jpeg(crop.shown(), MINED_QUALITY)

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
            body.looks = resemblance_of(self._models.zero_shot.guesses(vectors_of(body.crops[:1])))
        return [track for track in large if self._bodies[track].is_ape]

    def _close_bodies(self, bodies: list[Tracklet]) -> None:
        animals = [self._bodies[track] for track in bodies if track.kind == "animal"]
        animals = [body for body in animals if not body.doubtful]
        embed([crop for body in animals for crop in body.crops], self._models.species_embedder)
        for body in animals:
            guesses = self._models.zero_shot.guesses(vectors_of(body.crops))
            body.looks = resemblance_of(guesses)
            body.top_five = top_five_of(body.crops, guesses, self._models, has_face=body.is_ape and body.faces_seen > 0)
            body.vector = vectors.pack(vectors_of(body.crops).mean(axis=0))
        for track in bodies:
            body = self._bodies[track]
            hidden = track.kind != "animal" or (body.looks is not None and body.looks.may_be_human)
            shown = body.crops[0].shown()
            body.jpeg, body.crops = to_jpeg_within(blur(shown) if hidden else shown, BODY_JPEG_BYTES), []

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
                self._bodies[face.owner].faces[face_track] = stored_jpeg(best.shown())
                self._bodies[face.owner].every_face[face_track] = face.every
                self._ended_faces += 1


def _is_a_glint(track: Tracklet, seen: Sequence[Tracklet], start_score: float) -> bool:
    """Brief, barely sure, and on an animal that has been followed for longer: its head or haunch, most likely."""
    hosts = [each.last.box for each in seen if each.kind == track.kind and len(each.boxes) > len(track.boxes)]
    faint = len(track.boxes) < CROPS_PER_TRACK and track.last.score < GLINT_SCORE * start_score
    return faint and bool((containment([track.last.box], hosts) >= GLINT_INSIDE).any())


def _followed(tracklet: Tracklet, body: _Body, models: Models) -> TrackWithCrops:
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
    return TrackWithCrops(track, body.jpeg, [body.faces[face_track] for face_track in faces], body.every_face)
