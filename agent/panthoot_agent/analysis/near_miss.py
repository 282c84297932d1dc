"""What is kept of a file in which nothing is found: the frame in which the detector came closest."""

from collections.abc import Sequence

from panthoot_agent.analysis.crops import Crop
from panthoot_core.media import Frame
from panthoot_core.vision.boxes import WHOLE_FRAME, Detection
from panthoot_core.vision.pictures import to_jpeg_within

PREVIEW_PIXELS = 480
PREVIEW_BYTES = 12_000
"""Enough to show that an animal is there. A head at four metres is about 20 pixels wide."""


class NearMiss:
    def __init__(self) -> None:
        self.has_faint_person = False
        self._best: Crop | None = None

    @property
    def score(self) -> float:
        return self._best.quality if self._best else 0.0

    def note(self, frame: Frame, detections: Sequence[Detection], peak: float) -> None:
        """`peak` is the detector's best score in the whole frame."""
        people = [each.box for each in detections if each.kind != "animal"]
        self.has_faint_person |= bool(people)
        score = min(1.0, max([peak, *(each.score for each in detections)]))
        if self._best is None or score > self.score:
            picture = frame.cut(WHOLE_FRAME, PREVIEW_PIXELS)
            self._best = Crop(frame.t, score, PREVIEW_PIXELS, picture, WHOLE_FRAME, people)

    def preview(self) -> bytes | None:
        return to_jpeg_within(self._best.shown(), PREVIEW_BYTES) if self._best else None
