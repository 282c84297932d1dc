"""The starter's training photos, and how often each source is drawn."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from panthoot_core.media import read_picture
from panthoot_core.vision.boxes import Box, Detection
from panthoot_training.detection.labels import read_labels
from panthoot_training.detection.photos import FACE, LabelledPhoto

TRAINING_LABELS = Path(__file__).with_name("train.csv")
VALIDATION_LABELS = Path(__file__).with_name("validation.csv")
"""Both are model-labelled. Neither holds `photos/southwest`, which is kept for testing."""

BODY_SHARES = {
    "photos/woodland": 0.21,
    "photos/ranch": 0.15,
    "photos/savanna": 0.16,
    "photos/forest": 0.09,
    "photos/unlabelled": 0.09,
    "apes/wild-frames": 0.04,
    "apes": 0.11,
    "boxes": 0.15,
}

FACE_SHARES = {"faces/train": 0.25, "apes/wild-frames": 0.1, "apes": 0.45, "boxes": 0.06, "photos": 0.14}
"""Photos without apes teach that the faces of people and other animals are not wanted."""

# A face box from landmarks, in units of the distance from between the eyes to the mouth.
BROW = 0.6
CHIN = 0.4
CHEEK = 0.42


def body_photos(data: Path) -> list[LabelledPhoto]:
    bodies = [replace(p, labels=tuple(d for d in p.labels if d.kind != FACE)) for p in _whole_photos(data)]
    return _weigh(bodies, data, BODY_SHARES)


def face_photos(data: Path) -> list[LabelledPhoto]:
    return _weigh([*_whole_photos(data), *_landmarked_faces(data / "faces")], data, FACE_SHARES)


def animal_photos(data: Path) -> list[LabelledPhoto]:
    """Those whose folder says what they show. Of a trap's, every third, since they come in bursts."""
    photos = read_labels(TRAINING_LABELS, data)
    picked = [photo for photo in photos if {"apes", "forest", "savanna"} & {*photo.path.relative_to(data).parts}]
    return picked + [photo for photo in photos if {"woodland", "ranch"} & {*photo.path.relative_to(data).parts}][::3]


def _whole_photos(data: Path) -> list[LabelledPhoto]:
    return read_labels(TRAINING_LABELS, data) + read_labels(data / "boxes")


def _landmarked_faces(folder: Path) -> Iterator[LabelledPhoto]:
    """C-Tai's crops show the whole head; their annotators' eye and mouth points say where the face is."""
    with (folder / "attributes.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("train/")]
    for row in rows:
        cells = [row[f"{point}_{axis}"] for point in ("right_eye", "left_eye", "mouth") for axis in "xy"]
        if all(cells):
            points = np.array(cells, float).reshape(3, 2)
            eyes, mouth = points[:2].mean(axis=0), points[2]
            reach = np.linalg.norm(mouth - eyes)
            low, high = (
                points.min(axis=0) - reach * np.array([CHEEK, BROW]),
                points.max(axis=0) + reach * np.array([CHEEK, CHIN]),
            )
            size = read_picture(folder / row["file"]).size
            box = Box(*(low / size).tolist(), *((high - low) / size).tolist()).clipped()
            yield LabelledPhoto(folder / row["file"], (Detection(FACE, box, 1.0),))


def _weigh(photos: Sequence[LabelledPhoto], data: Path, shares: Mapping[str, float]) -> list[LabelledPhoto]:
    """Spread each source's share over its photos. A photo belongs to the first source that holds it."""
    weighed, left = [], list(photos)
    for source, share in shares.items():
        held = [photo for photo in left if photo.path.is_relative_to(data / source)]
        left = [photo for photo in left if not photo.path.is_relative_to(data / source)]
        weighed += [replace(photo, weight=share / len(held)) for photo in held]
    return weighed
