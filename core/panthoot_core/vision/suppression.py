"""From a detector's many overlapping guesses to one box for each thing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from panthoot_core.vision.boxes import Box, Detection, Floats, containment, iou

SAME_THING_IOU = 0.5
"""Guesses that overlap this much are one thing, whatever kind each names."""

PART_CONTAINMENT = 0.8
"""A weaker guess is a part of a stronger one of its kind, or a box around it, if they nest this well..."""

PART_AREA_RATIO = 0.2
"""...unless the inner one is this much smaller: a calf before its mother, a bird on a buffalo."""

MAX_GUESSES = 1000


def suppress(guesses: Floats, kinds: Sequence[str], min_score: float) -> list[Detection]:
    """Merge rows of x, y, width, height and one score per kind into detections, best first.

    Each box is the score-weighted mean of the guesses that it absorbs, which steadies it from frame to frame.
    """
    boxes, scores, classes = _best_first(guesses, min_score)
    detections = []
    free = np.ones(len(boxes), bool)
    for index in range(len(boxes)):
        if not free[index]:
            continue
        same = free & (iou(boxes[index], boxes)[0] >= SAME_THING_IOU)
        same[index] = True
        box = Box(*np.average(boxes[same], axis=0, weights=scores[same] ** 2).tolist()).clipped()
        nested = np.maximum(containment([box], boxes)[0], containment(boxes, [box])[:, 0]) >= PART_CONTAINMENT
        parts = nested & (iou([box], boxes)[0] >= PART_AREA_RATIO) & (classes == classes[index])
        free &= ~(same | parts)
        if box.area > 0:
            detections.append(Detection(kinds[classes[index]], box, float(scores[index])))
    return detections


def plain_suppress(guesses: Floats, kinds: Sequence[str], min_score: float, most_iou: float) -> list[Detection]:
    """The usual kind: a guess stands unchanged unless a better one of its kind overlaps it by more than this."""
    boxes, scores, classes = _best_first(guesses, min_score)
    detections = []
    free = np.ones(len(boxes), bool)
    for index in range(len(boxes)):
        if free[index]:
            free &= (iou(boxes[index], boxes)[0] <= most_iou) | (classes != classes[index])
            if (box := Box(*boxes[index].tolist()).clipped()).area > 0:
                detections.append(Detection(kinds[classes[index]], box, float(scores[index])))
    return detections


def _best_first(guesses: Floats, min_score: float) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """The boxes, scores and classes of the guesses that are good enough."""
    good = guesses[np.unique(np.nonzero(guesses[:, 4:] >= min_score)[0])]
    good = good[np.argsort(-good[:, 4:].max(axis=1), kind="stable")[:MAX_GUESSES]]
    return good[:, :4], good[:, 4:].max(axis=1), good[:, 4:].argmax(axis=1)
