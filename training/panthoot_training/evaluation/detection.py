"""A detector's findings against labelled boxes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from panthoot_core.boxes import Detection, containment, iou
from panthoot_core.faces import find_faces
from panthoot_core.media import read_picture
from panthoot_core.models import Models
from panthoot_core.progress import progress
from panthoot_training.detection.labels import FACE, IGNORE, KINDS, LabelledPhoto

MATCH_IOU = 0.5

Labels = Sequence[Detection]


class KindFigures(NamedTuple):
    kind: str
    photos: int
    found: float | None
    """Of the photos that show this kind, the share in which one is reported."""
    other_photos: int
    clean: float | None
    """Of the photos that do not, the share in which none is."""
    average_precision: float | None
    """Over boxes, down to the detector's `keep_score`."""


def evaluate_detectors(photos: Sequence[LabelledPhoto], models: Models) -> list[KindFigures]:
    """Faces are sought on the labelled animals, so that one detector's figures do not hang on the other's."""
    with_faces = any(label.kind == FACE for photo in photos for label in photo.labels)
    found = []
    for photo in progress(photos, "Detecting"):
        picture = read_picture(photo.path)
        animals = [box for kind, box, _ in photo.labels if kind == "animal" and with_faces]
        found.append(models.detector.detect([picture])[0] + find_faces(picture, animals, [], models.face_detector))
    starts = dict.fromkeys(KINDS, models.detector.entry.start_score)
    if with_faces:
        starts[FACE] = models.face_detector.entry.start_score
    return [kind_figures(kind, [photo.labels for photo in photos], found, start) for kind, start in starts.items()]


def kind_figures(kind: str, truths: Sequence[Labels], found: Sequence[Labels], start_score: float) -> KindFigures:
    with_kind, without = [], []
    guesses: list[tuple[float, bool]] = []
    for truth, detections in zip(truths, found, strict=True):
        own = [detection for detection in detections if detection.kind == kind]
        reported = any(detection.score >= start_score for detection in own)
        kinds = {label.kind for label in truth}
        if kind in kinds:
            with_kind.append(reported)
        elif IGNORE not in kinds:
            without.append(not reported)
        guesses += _judged(kind, truth, own)
    boxes = sum(label.kind == kind for truth in truths for label in truth)
    return KindFigures(
        kind,
        len(with_kind),
        float(np.mean(with_kind)) if with_kind else None,
        len(without),
        float(np.mean(without)) if without else None,
        _average_precision(guesses, boxes) if boxes else None,
    )


def _judged(kind: str, truth: Labels, detections: Labels) -> Iterator[tuple[float, bool]]:
    """Each detection's score and whether it is right. A box is found once, by its best detection."""
    unfound = [label.box for label in truth if label.kind == kind]
    ignored = [label.box for label in truth if label.kind == IGNORE]
    for _, box, score in sorted(detections, key=lambda detection: -detection.score):
        if (overlaps := iou([box], unfound)[0]).max(initial=0) >= MATCH_IOU:
            del unfound[overlaps.argmax()]
            yield score, True
        elif containment([box], ignored).max(initial=0) < MATCH_IOU:
            yield score, False


def _average_precision(guesses: list[tuple[float, bool]], boxes: int) -> float:
    right = np.array([is_right for _, is_right in sorted(guesses, key=lambda guess: -guess[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / boxes)
