"""A detector's findings against labelled boxes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from panthoot_core.inference.faces import find_faces
from panthoot_core.inference.models import Models
from panthoot_core.media import read_picture
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Box, Detection, containment, iou
from panthoot_training.detection.photos import FACE, IGNORE, KINDS, LabelledPhoto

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


class Evaluation(NamedTuple):
    figures: list[KindFigures]
    mistakes: list[LabelledPhoto]
    """The photos in which a box is missed or a false one reported, with boxes of the kinds `missed` and `false`."""


def evaluate_detectors(photos: Sequence[LabelledPhoto], models: Models) -> Evaluation:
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
    marked = [LabelledPhoto(p.path, mistakes(p.labels, each, starts)) for p, each in zip(photos, found, strict=True)]
    return Evaluation(
        [kind_figures(kind, [photo.labels for photo in photos], found, start) for kind, start in starts.items()],
        [photo for photo in marked if photo.labels],
    )


def mistakes(truth: Labels, detections: Labels, start_scores: Mapping[str, float]) -> tuple[Detection, ...]:
    wrong: list[Detection] = []
    for kind, start in start_scores.items():
        judged, missed = _judged(
            kind, truth, [each for each in detections if each.kind == kind and each.score >= start]
        )
        wrong += [Detection("missed", box, 1.0) for box in missed]
        wrong += [detection._replace(kind="false") for detection, right in judged if not right]
    return tuple(wrong)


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
        guesses += [(detection.score, right) for detection, right in _judged(kind, truth, own)[0]]
    boxes = sum(label.kind == kind for truth in truths for label in truth)
    return KindFigures(
        kind,
        len(with_kind),
        float(np.mean(with_kind)) if with_kind else None,
        len(without),
        float(np.mean(without)) if without else None,
        _average_precision(guesses, boxes) if boxes else None,
    )


def _judged(kind: str, truth: Labels, detections: Labels) -> tuple[list[tuple[Detection, bool]], list[Box]]:
    """Whether each detection is right, and the boxes that none found. A box is found once, by its best detection."""
    judged = []
    unfound = [label.box for label in truth if label.kind == kind]
    ignored = [label.box for label in truth if label.kind == IGNORE]
    for detection in sorted(detections, key=lambda each: -each.score):
        if (overlaps := iou([detection.box], unfound)[0]).max(initial=0) >= MATCH_IOU:
            del unfound[overlaps.argmax()]
            judged.append((detection, True))
        elif containment([detection.box], ignored).max(initial=0) < MATCH_IOU:
            judged.append((detection, False))
    return judged, unfound


def _average_precision(guesses: list[tuple[float, bool]], boxes: int) -> float:
    right = np.array([is_right for _, is_right in sorted(guesses, key=lambda guess: -guess[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / boxes)
