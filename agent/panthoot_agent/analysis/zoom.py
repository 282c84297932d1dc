"""A second look, close up, for animals that are too small for the detector to see in the whole frame."""

from collections.abc import Sequence

from panthoot_core.bundles.manifest import DetectorEntry
from panthoot_core.inference.models import Detector
from panthoot_core.media import Frame
from panthoot_core.vision.boxes import Box, Detection, iou

WINDOW = 1 / 3
"""Of the frame's sides."""

SMALL = 0.12
"""Of the frame's width or height. The whole frame shows anything larger well enough."""

SURE = 1.4
"""Leaves look more like animals from close up, so there it takes this many times the usual score to start a track."""


def is_small(box: Box) -> bool:
    return max(box.width, box.height * 9 / 16) <= SMALL


def unexplained(
    spots: Sequence[Box], followed: Sequence[Box], found: Sequence[Detection], entry: DetectorEntry
) -> list[Box]:
    """The spots without a sure detection, and the small animals that were being followed and now have none."""
    boxes = [detection.box for detection in found]
    sure = [detection.box for detection in found if detection.score >= entry.start_score]
    lost = [box for box in followed if is_small(box) and not iou([box], boxes).any()]
    return [*(spot for spot in spots if not iou([spot], sure).any()), *lost]


def with_zoom(
    frame: Frame, detector: Detector[DetectorEntry], found: Sequence[Detection], suspects: Sequence[Box]
) -> list[Detection]:
    """Add what a zoom on the first suspect shows at the suspects' places."""
    window = Box.from_centre(*suspects[0].centre, WINDOW, WINDOW).squared((1, 1))
    (close,) = detector.detect([frame.cut(window, max(detector.entry.size))])
    merged = list(found)
    for kind, inner, score in close:
        box, score = inner.placed_in(window), score / SURE
        rivals = [each for each in merged if iou([box], [each.box])]
        at_a_suspect = is_small(box) and iou([box], suspects).any()
        least = min(score, detector.entry.start_score)
        if at_a_suspect and score >= detector.entry.keep_score and all(each.score < least for each in rivals):
            merged = [*(each for each in merged if each not in rivals), Detection(kind, box, score)]
    return merged
