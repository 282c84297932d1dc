"""What stations and HQ say to each other. docs/protocol.md describes every field."""

import hashlib
import zlib
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import msgpack
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    NaiveDatetime,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from panthoot_core.boxes import Box
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.media.capture_time import TimeSource
from panthoot_core.species.taxonomy import Guess, Lineage

MAX_MESSAGE_BYTES = 1_900_000
"""Mosquitto disconnects a client whose packet is over 2,000,000 bytes."""

MAX_TRACKS = 1000
"""Tracks and face tracks in one report together, which keeps it under MAX_MESSAGE_BYTES."""

MAX_INFLATED_BYTES = 4_000_000

MAX_ITEMS = 5000
"""In any one list or map."""

MAX_CHUNK_BYTES = 1 << 20

MAX_SECONDS = 1_000_000
"""Of a time in a clip."""


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # PostgreSQL refuses NUL


def _has_direction(vector: bytes) -> bytes:
    if not any(vector):
        raise ValueError("an embedding cannot be empty or zero")
    return vector


def _near_the_frame(box: Box) -> Box:
    if min(box) < -10 or max(box) > 10:
        raise ValueError("a box is given in fractions of the frame")
    return box


Name = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_storable)]
Text = Annotated[str, Field(max_length=20_000), AfterValidator(_storable)]
MediaId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
BundleId = MediaId
Count = Annotated[int, Field(ge=0, lt=2**31)]
Bytes = Annotated[int, Field(ge=0, lt=2**63)]
Score = Annotated[float, Field(ge=0, le=1)]
Vector = Annotated[bytes, Field(strict=True, max_length=4096), AfterValidator(_has_direction)]
Jpeg = Annotated[bytes, Field(strict=True, max_length=200_000)]

Kind = Literal["animal", "person", "vehicle"]
Status = Literal["ok", "partial", "unreadable"]


class BadMessageError(PanthootError):
    pass


def _packed(fields: object) -> bytes:
    return bytes(msgpack.packb(fields, use_single_float=True))


def _unpacked(packed: bytes) -> object:
    """msgpack itself refuses nesting past 1,024 levels."""
    return msgpack.unpackb(packed, max_array_len=MAX_ITEMS, max_map_len=MAX_ITEMS)


class _Part(BaseModel, frozen=True, allow_inf_nan=False):
    pass


class Message(_Part, frozen=True):
    channel: ClassVar[str]
    """The last level of the topic."""

    def encode(self) -> bytes:
        fields = self.model_dump(exclude_defaults=True)
        if "tracks" in (findings := fields.get("findings", {})):
            findings["tracks"] = zlib.compress(_packed(findings["tracks"]), 9)
        return _packed(fields)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise BadMessageError(f"a message of {len(payload)} bytes is over the limit of {MAX_MESSAGE_BYTES}")
        try:
            return cls.model_validate(_unpacked(payload))
        except ValidationError as error:
            raise BadMessageError(f"not a valid {cls.channel}: {summarise(error)}") from error
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise BadMessageError(f"not msgpack: {error}") from error


class Observation(NamedTuple):
    t: Annotated[float, Field(ge=0, le=MAX_SECONDS)]
    box: Annotated[Box, AfterValidator(_near_the_frame)]
    score: Score


class FaceTrack(_Part, frozen=True):
    boxes: tuple[Observation, ...] = Field(min_length=1)
    quality: Score
    pixels: Count
    """The side of its largest crop in the original frame."""
    vector: Vector
    """Pooled from its best crops."""


class Track(_Part, frozen=True):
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
    """The first is taken for the animal's own. Others may be fragments of it, or a carried infant's."""


class Findings(_Part, frozen=True):
    """What analysing one file gives."""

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
        return _unpacked(packed)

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


class Report(Message, frozen=True):
    channel = "report"

    media: MediaId
    revision: Count
    path: Text
    camera: Name | None = None
    replaces: MediaId | None = None
    """Media that turned out to be an unfinished copy of this file."""
    findings: Findings


class PictureMessage(Message, frozen=True):
    channel = "picture"

    media: MediaId
    revision: Count
    track: Count
    face_track: Count | None = None
    """Without it, the picture shows the whole animal, person or vehicle."""
    jpeg: Jpeg


class Receipt(Message, frozen=True):
    channel = "receipt"

    message: bytes = Field(strict=True)
    refusal: Text | None = None
    """Why HQ will never accept the message. Without it, the message is stored."""
    epoch: Count = 0
    change: Bytes = 0
    """With the epoch, where in the history of HQ's database it was stored."""


class Holdings(Message, frozen=True):
    """How much of its own history HQ's database holds. A station sends again what was stored outside that."""

    channel = "holdings"

    epoch: Count
    earlier: tuple[tuple[Count, Bytes], ...] = ()
    """Each epoch before a restore, and the last of its changes that survived."""


class OriginalRequest(Message, frozen=True):
    """An admin asks for a person's picture without the blur."""

    channel = "unblur"

    sighting: Count
    media: MediaId
    seen: Observation


class OriginalPicture(Message, frozen=True):
    channel = "original"

    sighting: Count
    media: MediaId
    jpeg: Jpeg | None = None
    refusal: Text | None = None


class PictureRequest(Message, frozen=True):
    """HQ lacks face pictures of these media."""

    channel = "request"

    media: tuple[MediaId, ...] = Field(max_length=1000)


class Assignment(Message, frozen=True):
    """The bundle that HQ wants a station to use. Without one, the station uses its own."""

    channel = "assignment"

    rollout: Count = 0
    bundle: BundleId | None = None


class Gauges(_Part, frozen=True):
    """A station's figures, which change all the time."""

    backlog: dict[Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")], Count] = Field({}, max_length=200)
    """By camera, the files that wait for analysis."""
    outbox: Count = 0
    ignored: Count = 0
    """Files in the inbox that are no clip or photo."""
    free_bytes: Bytes | None = None
    days_left: Count | None = None
    """Until the disk is full, at the rate of the last month."""


class StationStatus(Message, frozen=True):
    """Sent again and again, so it needs no receipt. HQ answers with the station's assignment."""

    channel = "status"

    bundle: Name
    backend: Name
    problems: tuple[Text, ...] = Field((), max_length=20)
    answered: Assignment = Assignment()
    """The last assignment that it carried out or gave up."""
    failure: Text | None = None
    """Why it gave that up."""
    activity: Text | None = None
    """What it is doing about a later one."""
    gauges: Gauges = Gauges()


class Fetch(Message, frozen=True):
    """A station asks for a piece of a file of its assigned bundle."""

    channel = "fetch"

    bundle: BundleId
    file: Name
    offset: Bytes
    length: int = Field(ge=1, le=MAX_CHUNK_BYTES)


class Chunk(Message, frozen=True):
    channel = "chunk"

    bundle: BundleId
    file: Name
    offset: Bytes
    content: bytes = Field(b"", strict=True)
    """Empty at the file's end."""
    refusal: Text | None = None


class Ping(Message, frozen=True):
    channel = "ping"


class Pong(Message, frozen=True):
    channel = "pong"

    clock: Bytes
    """HQ's, in seconds since 1970."""


FROM_STATIONS = (Report, PictureMessage, OriginalPicture, StationStatus, Fetch, Ping)
FROM_HQ = (Receipt, Holdings, PictureRequest, OriginalRequest, Assignment, Chunk, Pong)

ALERT_CHANNEL = "alert"
"""HQ's alerts, in JSON, for other programs."""


def message_id(payload: bytes) -> bytes:
    """Taken from the bytes, so that HQ can answer even a message that it cannot read."""
    return hashlib.sha256(payload).digest()[:16]
