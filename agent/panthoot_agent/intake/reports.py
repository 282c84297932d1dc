"""From a file's analysis to the messages that HQ gets."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations
from pathlib import PurePath

import numpy as np

from panthoot_agent.analysis import Analysis
from panthoot_agent.inbox.cameras import camera_of
from panthoot_core.media.files import printable
from panthoot_core.protocol.findings import FaceTrack, Findings, Observation
from panthoot_core.protocol.messages import MAX_REPLACED, PictureMessage, Report, Version
from panthoot_core.vision.boxes import Box

FIRST = Version(run=0, revision=1)

BODY_BOXES = 12
FACE_BOXES = 4
"""Of a path, evenly spread and with both ends. With more, a long clip's ape would not fit in 2.5 KB."""

STEP = 1 / 1024
"""Boxes and scores are rounded to this, which leaves bytes that compress."""


def messages_for(
    analysis: Analysis, media: str, relative: PurePath, version: Version = FIRST, replaced: Sequence[str] = ()
) -> list[Report | PictureMessage]:
    run, revision = version
    report = Report(
        media=media,
        run=run,
        revision=revision,
        path=reported_path(relative),
        camera=camera_of(relative),
        findings=_with_short_paths(analysis.findings),
    )
    picture = partial(PictureMessage, media=media, run=run, revision=revision)
    return [
        in_place_of(report, replaced),
        *([picture(track=0, jpeg=analysis.preview, is_preview=True)] if analysis.preview else []),
        *(
            picture(track=track, face_track=face_track, jpeg=jpeg)
            for track, followed in enumerate(analysis.followed)
            for face_track, jpeg in [*enumerate(followed.face_jpegs), (None, followed.jpeg)]
        ),
    ]


def reported_path(relative: PurePath) -> str:
    return printable(relative.as_posix())


def in_place_of(report: Report, replaced: Sequence[str]) -> Report:
    fields = {"replaces": next(iter(replaced), None), "also_replaces": tuple(replaced[1 : 1 + MAX_REPLACED])}
    return report.model_copy(update=fields)


def _with_short_paths(findings: Findings) -> Findings:
    shared = _shared_times([face for track in findings.tracks for face in track.face_tracks])
    tracks = []
    for track in findings.tracks:
        faces = tuple(
            face.model_copy(update={"boxes": _short(face.boxes, FACE_BOXES, shared[face])})
            for face in track.face_tracks
        )
        tracks.append(track.model_copy(update={"boxes": _short(track.boxes, BODY_BOXES), "face_tracks": faces}))
    return findings.model_copy(update={"tracks": tuple(tracks)})


def _shared_times(faces: Sequence[FaceTrack]) -> dict[FaceTrack, set[float]]:
    """One time for each two faces that were in a frame together, by which HQ knows them for two animals."""
    times = [{box.t for box in face.boxes} for face in faces]
    shared: list[set[float]] = [set() for _ in faces]
    for one, other in combinations(range(len(faces)), 2):
        if (together := times[one] & times[other]) and not shared[one] & shared[other]:
            shared[one].add(min(together))
            shared[other].add(min(together))
    return dict(zip(faces, shared, strict=True))


def _short(path: Sequence[Observation], count: int, times: Collection[float] = ()) -> tuple[Observation, ...]:
    even = set(np.linspace(0, len(path) - 1, count).round().tolist())
    return tuple(
        Observation(t, Box(*(value // STEP * STEP for value in box)), score // STEP * STEP)
        for index, (t, box, score) in enumerate(path)
        if index in even or t in times
    )
