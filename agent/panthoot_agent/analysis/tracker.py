"""ByteTrack (Zhang et al., 2022), for looks that are up to seconds apart."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import lap
import numpy as np

from panthoot_agent.analysis.kalman import BoxFilter
from panthoot_core.protocol.findings import Observation
from panthoot_core.vision.boxes import Detection, Floats, iou

LOST_SECONDS = 3.5
"""How long a track waits after a look first missed it: long enough for an animal to pass behind a tree."""

# The overlap that a pair needs in each stage.
STRONG_OVERLAP = 0.2
WEAK_OVERLAP = 0.4
BUFFERED_OVERLAP = 0.1

OTHER_KIND_OVERLAP = 0.5
"""A detector that calls an ape a person for one frame still draws nearly the same box."""

TRAVELLING_SPEED = 0.25
"""In its own sizes a second."""

MAX_BUFFER = 2.0
"""In box sizes, each way."""


class Tracklet:
    """One thing, followed through a clip."""

    def __init__(self, t: float, detection: Detection) -> None:
        self.filter = BoxFilter(detection.box)
        self.boxes = [Observation(t, detection.box, detection.score)]
        self.missed_since: float | None = None
        self._votes: dict[str, float] = defaultdict(float, {detection.kind: detection.score})

    @property
    def kind(self) -> str:
        return max(self._votes, key=self._votes.__getitem__)

    @property
    def last(self) -> Observation:
        return self.boxes[-1]

    @property
    def is_travelling(self) -> bool:
        return self.filter.speed > TRAVELLING_SPEED

    def extend(self, t: float, detection: Detection) -> None:
        self.filter.update(detection.box)
        self.boxes.append(Observation(t, detection.box, detection.score))
        self.missed_since = None
        self._votes[detection.kind] += detection.score


class Step(NamedTuple):
    seen: list[Tracklet]
    ended: list[Tracklet]


class ByteTracker:
    """Strong detections are matched first, and weak ones may continue the tracks that are left.

    It departs from the paper in two ways, because a second is long. A track counts from its first detection,
    as there may be no second one. And a third stage matches leftover strong detections on enlarged boxes.
    """

    def __init__(self, start_score: float, lost_seconds: float = LOST_SECONDS) -> None:
        self._start_score = start_score
        self._patience = lost_seconds
        self.open: list[Tracklet] = []
        self._t = 0.0

    def update(self, t: float, detections: Sequence[Detection]) -> Step:
        ended = [each for each in self.open if each.missed_since is not None and t - each.missed_since > self._patience]
        self.open = [track for track in self.open if track not in ended]
        for track in self.open:
            track.filter.predict(t - self._t)
        self._t = t

        strong = [detection for detection in detections if detection.score >= self._start_score]
        weak = [detection for detection in detections if detection.score < self._start_score]
        waiting, strong = self._associate(self.open, strong, _overlap(self.open, strong), STRONG_OVERLAP)
        waiting, _ = self._associate(waiting, weak, _overlap(waiting, weak), WEAK_OVERLAP)
        waiting, strong = self._associate(waiting, strong, _buffered_overlap(waiting, strong), BUFFERED_OVERLAP)
        for track in waiting:
            track.missed_since = t if track.missed_since is None else track.missed_since
        self.open += [Tracklet(t, detection) for detection in strong]
        return Step([track for track in self.open if track.last.t == t], ended)

    def finish(self) -> list[Tracklet]:
        ended, self.open = self.open, []
        return ended

    def _associate(
        self, tracks: list[Tracklet], detections: list[Detection], overlap: Floats, least: float
    ) -> tuple[list[Tracklet], list[Detection]]:
        """Extend the tracks that find a detection; give the tracks and the detections that are left."""
        pairs = best_pairs(overlap, least)
        for row, column in pairs.items():
            tracks[row].extend(self._t, detections[column])
        return (
            [track for row, track in enumerate(tracks) if row not in pairs],
            [detection for column, detection in enumerate(detections) if column not in pairs.values()],
        )


def best_pairs(affinity: Floats, least: float) -> dict[int, int]:
    """The one-to-one choice of a column for each row with the most affinity, among pairs that have `least`."""
    if not affinity.size:
        return {}
    _, columns, _ = lap.lapjv(1 - affinity.astype(np.float64), extend_cost=True, cost_limit=1 - least)
    return {row: int(column) for row, column in enumerate(columns) if column >= 0}


def _overlap(tracks: list[Tracklet], detections: list[Detection]) -> Floats:
    overlap = iou([track.filter.box for track in tracks], [detection.box for detection in detections])
    overlap[~_same_kind(tracks, detections) & (overlap < OTHER_KIND_OVERLAP)] = 0
    return overlap


def _buffered_overlap(tracks: list[Tracklet], detections: list[Detection]) -> Floats:
    """Both boxes are enlarged by the filter's doubt, which is greatest while a track's speed is unknown."""
    overlap = np.zeros((len(tracks), len(detections)), np.float32)
    for row, track in enumerate(tracks):
        factor = 1 + 2 * min(track.filter.doubt, MAX_BUFFER)
        overlap[row] = iou([track.filter.box.scaled(factor)], [d.box.scaled(factor) for d in detections])[0]
    overlap[~_same_kind(tracks, detections)] = 0
    return overlap


def _same_kind(tracks: list[Tracklet], detections: list[Detection]) -> np.ndarray:
    same = [track.kind == detection.kind for track in tracks for detection in detections]
    return np.array(same, bool).reshape(len(tracks), len(detections))
