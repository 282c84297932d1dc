"""What stations and HQ say to each other. docs/protocol.md describes every field."""

import hashlib
import zlib
from contextlib import suppress
from typing import ClassVar, NamedTuple, Self

import msgpack
from pydantic import Field, ValidationError

from panthoot_core.errors import PanthootError, summarise
from panthoot_core.protocol.fields import (
    BundleId,
    Bytes,
    Count,
    Jpeg,
    MediaId,
    Name,
    Part,
    Text,
    Words,
    packed,
    unpacked,
)
from panthoot_core.protocol.findings import Findings, Observation
from panthoot_core.protocol.identity import Key, Sender

MAX_MESSAGE_BYTES = 1_900_000
"""Mosquitto disconnects a client whose packet is over 2,000,000 bytes."""

MAX_CHUNK_BYTES = 1 << 20

MAX_REPLACED = 100


class BadMessageError(PanthootError):
    pass


class Message(Part, frozen=True):
    channel: ClassVar[str]
    """The last level of the topic."""

    sender: Sender | None = None
    """A station adds it as the message leaves."""

    def encode(self) -> bytes:
        fields = self.model_dump(exclude_defaults=True)
        if "tracks" in (findings := fields.get("findings", {})):
            findings["tracks"] = zlib.compress(packed(findings["tracks"]), 9)
        return packed(fields)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise BadMessageError(f"a message of {len(payload)} bytes is over the limit of {MAX_MESSAGE_BYTES}")
        try:
            return cls.model_validate(unpacked(payload))
        except ValidationError as error:
            raise BadMessageError(f"not a valid {cls.channel}: {summarise(error)}") from error
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise BadMessageError(f"not msgpack: {error}") from error


class Version(NamedTuple):
    """Tells a station's analyses of one file apart, and which is the later, even if it has lost its database."""

    run: int
    revision: int


class AboutAnalysis(Message, frozen=True):
    media: MediaId
    run: Bytes = 0
    revision: Count

    @property
    def version(self) -> Version:
        return Version(self.run, self.revision)


class Report(AboutAnalysis, frozen=True):
    channel = "report"

    path: Text
    camera: Name | None = None
    replaces: MediaId | None = None
    """Media that turned out to be this same recording: unfinished, or with other tags."""
    also_replaces: tuple[MediaId, ...] = Field((), max_length=MAX_REPLACED)
    """What was replaced before, in case HQ never heard of that."""
    findings: Findings

    @property
    def replaced(self) -> set[str]:
        return {*filter(None, [self.replaces]), *self.also_replaces} - {self.media}


class Move(AboutAnalysis, frozen=True):
    """A reported file now lies elsewhere. It shares the reports' channel, so that no access list needs a new line."""

    channel = "report"

    number: Count
    """Counts the file's moves since its report."""
    path: Text
    camera: Name | None = None
    renamed_from: Name | None = None
    """The camera's folder that held it, if that is no longer there."""


class PictureMessage(AboutAnalysis, frozen=True):
    channel = "picture"

    track: Count
    face_track: Count | None = None
    """Without it, the picture shows the whole animal, person or vehicle."""
    jpeg: Jpeg
    is_preview: bool = False
    """It shows a whole frame of a file that has no tracks, so `track` means nothing."""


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
    """Each earlier epoch, and the last of its changes that survived."""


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
    to: Key | None = None
    """Which station it is for, as two may share a name and so a topic."""


class Gauges(Part, frozen=True):
    """A station's figures, which change all the time."""

    backlog: dict[Words, Count] = Field({}, max_length=200)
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
    epoch: Count | None = None
    """That of the last holdings which it went through."""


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


def decode_on(kind: type[Message], payload: bytes) -> Message:
    """What travels on a kind's channel: that kind, or a move among the reports."""
    try:
        return kind.decode(payload)
    except BadMessageError:
        if kind is Report:
            with suppress(BadMessageError):
                return Move.decode(payload)
        raise


def with_sender(payload: bytes, sender: Sender | None) -> bytes:
    """Every message is a msgpack map of under 15 fields, whose first byte counts them."""
    return bytes([(payload[0] + 1) % 256]) + payload[1:] + packed("sender") + packed(sender) if sender else payload


def message_id(payload: bytes) -> bytes:
    """Taken from the bytes, so that HQ can answer even a message that it cannot read."""
    return hashlib.sha256(payload).digest()[:16]
