"""From a detector's many overlapping guesses to one box for each thing."""

from collections.abc import Sequence

import numpy as np

from panthoot_core.boxes import Box, Detection, Floats, containment, iou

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
    best = guesses[:, 4:].max(axis=1)
    order = np.argsort(-best, kind="stable")[:MAX_GUESSES]
    order = order[best[order] >= min_score]
    boxes, scores, classes = guesses[order, :4], best[order], guesses[order, 4:].argmax(axis=1)

    detections = []
    free = np.ones(len(order), bool)
    for index in range(len(order)):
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
