"""Whether a quick analysis found what a thorough one did."""

from collections.abc import Iterator, Sequence

import numpy as np

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.fitted import FittedMetric
from panthoot_core.protocol.findings import Findings, Observation, Track
from panthoot_core.vision.boxes import iou
from panthoot_core.vision.vectors import unpack

SAME_THING_IOU = 0.3
NEAR_SECONDS = 0.25


def lasting(findings: Findings, frame_seconds: float) -> list[Track]:
    """Those of an every-frame analysis that were detected for a second or more in all."""
    return [track for track in findings.tracks if len(track.boxes) * frame_seconds >= 1 - 1e-6]


def is_kept(track: Track, ours: Findings) -> bool:
    return any(_meet(track.boxes, each.boxes) for each in ours.tracks)


def namings(theirs: Findings, ours: Findings, frame_seconds: float) -> Iterator[bool]:
    """The thorough analysis's apes are enrolled. For each whose face lasts a second: does one of ours name it?

    Every one of our face tracks on its face must have it as the first candidate.
    """
    apes = [
        faces
        for track in theirs.tracks
        if (faces := [face for face in track.face_tracks if len(face.boxes) * frame_seconds >= 1 - 1e-6])
    ]
    if apes:
        rows = [(face.vector, number, "") for number, faces in enumerate(apes) for face in faces]
        metric = FittedMetric(Enrolled.from_rows(rows))
    for number, faces in enumerate(apes):
        found = [
            each
            for track in ours.tracks
            for each in track.face_tracks
            if any(_meet(face.boxes, each.boxes) for face in faces)
        ]
        yield bool(found) and all(metric.scores(unpack(each.vector)[None]).argmax() == number for each in found)


def _meet(one: Sequence[Observation], other: Sequence[Observation]) -> bool:
    near = np.abs(np.subtract.outer([each.t for each in one], [each.t for each in other])) <= NEAR_SECONDS
    return bool((iou([each.box for each in one], [each.box for each in other])[near] >= SAME_THING_IOU).any())
