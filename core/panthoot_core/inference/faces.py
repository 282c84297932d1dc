"""Finding ape faces: a zoom on each body, since a face is too small to see in the whole frame."""

from collections.abc import Sequence

import numpy as np

from panthoot_core.bundles.manifest import FaceDetectorEntry
from panthoot_core.inference.models import Detector
from panthoot_core.vision.boxes import WHOLE_FRAME, Box, Detection, Size, containment
from panthoot_core.vision.pictures import Picture, cut, to_jpeg_within
from panthoot_core.vision.suppression import suppress

MIN_BODY_PIXELS = 56
MIN_FACE_PIXELS = 20
"""Longer sides. A smaller face cannot be told from a patch of fur, let alone identified."""

ZOOM = 1.2
"""The zoom's side over the body's longer side; the margin catches a head that the body's box cuts off."""

CROP_PIXELS = 224

STORED_PIXELS = 160
STORED_BYTES = 6500
"""HQ's copy of a face, which a later embedder has to work from. docs/individuals.md gives what it costs."""

WITHIN_BODY = 0.5
"""The share of a face that must lie inside a body to belong to it."""


def find_faces(
    picture: Picture, apes: Sequence[Box], people: Sequence[Box], detector: Detector[FaceDetectorEntry]
) -> list[Detection]:
    """The faces on these apes, best first, less any that could be a person's."""
    zooms = [box.squared(picture.size, ZOOM) for box in apes if box.longer_side(picture.size) >= MIN_BODY_PIXELS]
    if zooms and detector.entry.whole_frame:
        zooms = [WHOLE_FRAME]
    found = detector.detect([cut(picture, zoom, max(detector.entry.size)) for zoom in zooms])
    rows = [(*face.box.placed_in(zoom), face.score) for zoom, faces in zip(zooms, found, strict=True) for face in faces]
    # Zooms overlap, so one face can turn up in several.
    faces = suppress(np.array(rows, np.float32).reshape(-1, 5), detector.entry.kinds, detector.entry.keep_score)
    return [
        face
        for face in faces
        if face.box.longer_side(picture.size) >= MIN_FACE_PIXELS
        and _within(face.box, apes)
        and not _within(face.box, people)
    ]


def with_ears(face: Box, size: Size) -> Box:
    """The box that is reported. The detector's runs from cheek to cheek; the field's, as in C-Tai, are square."""
    return face.squared(size)


def head_region(face: Box, size: Size, found_by: FaceDetectorEntry) -> Box:
    return face.squared(size, found_by.head)


def head_crop(picture: Picture, face: Box, found_by: FaceDetectorEntry) -> Picture:
    return cut(picture, head_region(face, picture.size, found_by), CROP_PIXELS)


def stored_jpeg(crop: Picture) -> bytes:
    return to_jpeg_within(cut(crop, WHOLE_FRAME, STORED_PIXELS), STORED_BYTES)


def _within(face: Box, bodies: Sequence[Box]) -> bool:
    return bool((containment([face], bodies) >= WITHIN_BODY).any())
