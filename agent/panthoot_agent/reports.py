"""From a file's analysis to the messages that HQ gets."""

import math
import re
from collections.abc import Callable
from pathlib import PurePath

from panthoot_agent.analysis import Analysis
from panthoot_core.media.files import printable
from panthoot_core.messages import (
    MAX_BOXES,
    MAX_MESSAGE_BYTES,
    MAX_TRACKS,
    FaceTrack,
    Findings,
    PictureMessage,
    Report,
    Track,
)

FIRST_REVISION = 1

Fields = dict[str, object]

_CARD_FOLDER = re.compile(r"DCIM|PRIVATE|AVCHD|[1-9]\d\d[0-9A-Z_]{5}", re.IGNORECASE)
"""What cameras create: by the DCF standard, three digits and five more characters, as in 100MEDIA."""


def camera_of(relative: PurePath) -> str | None:
    """The first folder under the inbox names the camera, unless the card itself made that folder."""
    if len(relative.parts) < 2:
        return None
    folder = relative.parts[0]
    return None if _CARD_FOLDER.fullmatch(folder) and not folder.isdigit() else printable(folder)[:255]


def messages_for(
    analysis: Analysis, media: str, relative: PurePath, replaces: str | None = None, revision: int = FIRST_REVISION
) -> list[Report | PictureMessage]:
    report = Report(
        media=media,
        revision=revision,
        path=printable(relative.as_posix()),
        camera=camera_of(relative),
        replaces=replaces,
        findings=_with_fewer_boxes(analysis.findings),
    )
    if len(report.encode()) > MAX_MESSAGE_BYTES:
        report = report.model_copy(update={"findings": _with_only_the_best(report.findings)})
    return [
        report,
        *(
            PictureMessage(media=media, revision=revision, track=track, face_track=face_track, jpeg=jpeg)
            for track, followed in enumerate(analysis.followed)
            for face_track, jpeg in [*enumerate(followed.face_jpegs), (None, followed.jpeg)]
        ),
    ]


def _with_only_the_best(findings: Findings) -> Findings:
    """One guess for each animal, and one crop for each face."""
    return _updated(findings, lambda track: {"top_five": track.top_five[:1]}, lambda face: {"crops": face.crops[:1]})


def _with_fewer_boxes(findings: Findings) -> Findings:
    """Thin every path evenly, keeping its ends, until the report is within its limit."""
    total = sum(len(track.boxes) + sum(len(face.boxes) for face in track.face_tracks) for track in findings.tracks)
    if total <= MAX_BOXES:
        return findings
    step = math.ceil(total / (MAX_BOXES - 2 * MAX_TRACKS))

    def thinned(part: Track | FaceTrack) -> Fields:
        return {"boxes": (*part.boxes[:-1:step], part.boxes[-1])}

    return _updated(findings, thinned, thinned)


def _updated(
    findings: Findings, of_track: Callable[[Track], Fields], of_face: Callable[[FaceTrack], Fields]
) -> Findings:
    """A copy in which every track and face track has the fields that these give it."""
    tracks = []
    for track in findings.tracks:
        faces = tuple(face.model_copy(update=of_face(face)) for face in track.face_tracks)
        tracks.append(track.model_copy(update=of_track(track) | {"face_tracks": faces}))
    return findings.model_copy(update={"tracks": tuple(tracks)})
