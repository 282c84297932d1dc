"""What analysing one file gives."""

import zlib
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, NaiveDatetime, field_serializer, field_validator, model_validator

from panthoot_core.media.capture_time import TimeSource
from panthoot_core.protocol.fields import Count, Name, Part, Score, Text, Vector, unpacked
from panthoot_core.species.taxonomy import Guess, Lineage
from panthoot_core.vision.boxes import Box

MAX_TRACKS = 1000
"""Tracks and face tracks in one report together, which keeps it under MAX_MESSAGE_BYTES."""

MAX_INFLATED_BYTES = 4_000_000

MAX_SECONDS = 1_000_000
"""Of a time in a clip."""


Kind = Literal["animal", "person", "vehicle"]
Status = Literal["ok", "partial", "unreadable"]


def _near_the_frame(box: Box) -> Box:
    if min(box) < -10 or max(box) > 10:
        raise ValueError("a box is given in fractions of the frame")
    return box


class Observation(NamedTuple):
    t: Annotated[float, Field(ge=0, le=MAX_SECONDS)]
    box: Annotated[Box, AfterValidator(_near_the_frame)]
    score: Score


class FaceTrack(Part, frozen=True):
    boxes: tuple[Observation, ...] = Field(min_length=1)
    quality: Score
    pixels: Count
    """The side of its largest crop in the original frame."""
    vector: Vector
    """Pooled from its best crops."""


class Track(Part, frozen=True):
    kind: Kind
    score: Score
    label: Name
    lineage: Lineage = ()
    label_score: Score
    top_five: tuple[Guess, ...] = Field((), max_length=5)
    """Before the site's list and the roll-up were applied."""
    boxes: tuple[Observation, ...] = Field(min_length=1)
    species_vector: Vector | None = None
    face_tracks: tuple[FaceTrack, ...] = ()

    @property
    def own_face(self) -> FaceTrack | None:
        """A message lists it first. The others may be fragments of it, or a carried infant's."""
        return next(iter(self.face_tracks), None)


class Findings(Part, frozen=True):
    status: Status
    error: Text | None = None
    width: Count | None = None
    height: Count | None = None
    duration: float = Field(0.0, ge=0, le=MAX_SECONDS)
    frame_rate: float | None = Field(None, gt=0, le=MAX_SECONDS)
    captured_at: NaiveDatetime | None = None
    time_source: TimeSource | None = None
    time_is_guess: bool = False
    bundle: Name
    face_space: Name | None = None
    species_space: Name | None = None
    tracks: tuple[Track, ...] = Field((), max_length=MAX_TRACKS)
    near_miss: Score | None = None
    """Of a file without tracks: the detector's best score in it."""
    has_faint_person: bool = False
    """Of such a file: the detector saw a person or a vehicle, too faintly to start a track."""

    @field_validator("tracks", mode="before")
    @classmethod
    def _inflated(cls, tracks: object) -> object:
        if not isinstance(tracks, bytes):
            return tracks
        inflater = zlib.decompressobj()
        try:
            packed = inflater.decompress(tracks, MAX_INFLATED_BYTES)
        except zlib.error as error:
            raise ValueError("is not compressed by zlib") from error
        if not inflater.eof:
            raise ValueError(f"is cut short, or inflates to over {MAX_INFLATED_BYTES} bytes")
        return unpacked(packed)

    @field_serializer("captured_at", when_used="unless-none")
    def _as_text(self, at: NaiveDatetime) -> str:
        return at.isoformat(timespec="seconds")

    @model_validator(mode="after")
    def _names_its_spaces(self) -> Self:
        faces = {len(face.vector) for track in self.tracks for face in track.face_tracks}
        species = {len(track.species_vector) for track in self.tracks if track.species_vector}
        if (faces and not self.face_space) or (species and not self.species_space) or max(len(faces), len(species)) > 1:
            raise ValueError("embeddings need the name of their space, and one length in it")
        return self
