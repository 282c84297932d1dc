"""What the API gives back. Attributes are named as the keys that the commands print with `--json`."""

import json
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

import numpy as np

from panthoot_core.media.capture_time import TimeSource
from panthoot_core.protocol.findings import Kind, Status
from panthoot_core.vision.boxes import Box, Floats


@dataclass(frozen=True)
class Result:
    """Embeddings are too long to show, so their fields are left out of its `repr` and, unless asked for, its JSON."""

    def to_dict(self, *, vectors: bool = False) -> dict[str, Any]:
        """Plain values, as the command prints them with `--json`. `vectors` adds any embeddings, as lists."""
        record: dict[str, Any] = _plain(self, vectors)
        return record

    def to_json(self, *, vectors: bool = False) -> str:
        """The same on one line of text."""
        return json.dumps(self.to_dict(vectors=vectors))


def _plain(value: Any, vectors: bool) -> Any:  # noqa: ANN401  (it takes and gives whatever JSON holds)
    match value:
        case Result():
            shown = [each.name for each in fields(value) if each.repr or vectors]
            return {name: _plain(getattr(value, name), vectors) for name in shown}
        case list() | tuple():
            return [_plain(each, vectors) for each in value]
        case np.ndarray():
            return value.tolist()
        case datetime():
            return value.isoformat(timespec="seconds")
    return value


@dataclass(frozen=True)
class Observation(Result):
    t: float
    """Seconds into the clip."""
    box: Box
    """In fractions of the upright frame."""
    score: float


@dataclass(frozen=True)
class FaceObservation(Observation):
    face_track: int
    """Its place in the track's `face_tracks`."""


@dataclass(frozen=True)
class FaceTrack(Result):
    """One face, followed through a file. A gallery takes it as it is."""

    path: str | None
    pixels: int
    """The side of its largest crop. A small face gets candidates, but no name."""
    space: str
    """The fingerprint of the model that made the vector."""
    vector: Floats = field(repr=False, compare=False)


@dataclass(frozen=True)
class Guess(Result):
    label: str
    score: float


@dataclass(frozen=True)
class Track(Result):
    """One animal, person or vehicle, followed through a file."""

    kind: Kind
    label: str
    score: float
    """The detector's."""
    label_score: float
    lineage: list[str]
    """From the class down, as far as is known."""
    top_five: list[Guess]
    boxes: list[Observation]
    faces: list[FaceObservation]
    face_tracks: list[FaceTrack] = field(repr=False, compare=False)
    """The first is the animal's own. The others may be fragments of it, or a carried infant's."""
    species_vector: Floats | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class Report(Result):
    """What one clip, photo or picture shows."""

    path: str | None
    """None for a picture that was given in memory."""
    status: Status
    error: str | None
    width: int | None
    height: int | None
    duration: float
    frame_rate: float | None
    captured_at: datetime | None
    """By the camera's clock."""
    time_source: TimeSource | None
    time_is_guess: bool
    bundle: str
    tracks: list[Track]

    @property
    def face_tracks(self) -> list[FaceTrack]:
        """Each animal's own face, for those that showed one."""
        return [track.face_tracks[0] for track in self.tracks if track.face_tracks]


@dataclass(frozen=True)
class Candidate(Result):
    individual: str
    score: float


@dataclass(frozen=True)
class Identification(Result):
    """Who one face is."""

    path: str | None
    decision: Literal["known", "unsure", "new"]
    candidates: list[Candidate]
    """Best first."""
    error: str | None
    """Why the photo gave no face."""

    @property
    def individual(self) -> str | None:
        """The name, only if the decision is `known`."""
        return self.candidates[0].individual if self.decision == "known" else None
