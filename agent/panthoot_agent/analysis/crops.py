"""The best few crops of a track: all that is kept of its frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from panthoot_core.bundles.manifest import EmbedderEntry
from panthoot_core.inference.faces import CROP_PIXELS
from panthoot_core.inference.models import Embedder
from panthoot_core.protocol.findings import FaceTrack, Observation
from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Box, Floats, iou
from panthoot_core.vision.pictures import Framing, Picture, blur, stamp

CROPS_PER_TRACK = 3

PERSON_MARGIN = 1.2
"""People are blurred beyond their box, which may miss the top of a head."""


@dataclass
class Crop:
    t: float
    quality: float
    pixels: int
    picture: Picture
    """For the embedder."""
    region: Box
    people: Sequence[Box]
    """Where it and they are in the frame."""
    tight: Picture | None = None
    """For a classifier, which was trained on bare boxes."""
    vector: Floats | None = None

    def shown(self) -> Picture:
        """For HQ, with any person blurred. By its stamp HQ knows where the camera's info bar and its neighbours lie."""
        hidden = [box.scaled(PERSON_MARGIN) for box in self.people]
        blurred = blur(self.picture, [box.relative_to(self.region) for box in hidden if iou([box], [self.region])])
        return stamp(blurred, Framing(self.t, self.region))


def crop_quality(score: float, pixels: int) -> float:
    """From 0 to 1: how sure the detector is, and how much of an embedder's input it fills without enlarging."""
    return score * math.sqrt(min(1.0, pixels / CROP_PIXELS))


def is_among_best(crops: list[Crop], quality: float) -> bool:
    return len(crops) < CROPS_PER_TRACK or quality > crops[-1].quality


def keep_best(crops: list[Crop], crop: Crop) -> list[Crop]:
    """Best first."""
    return sorted([*crops, crop], key=lambda kept: -kept.quality)[:CROPS_PER_TRACK]


def embed(crops: Iterable[Crop], embedder: Embedder[EmbedderEntry]) -> None:
    """Give a vector to each crop that lacks one, in one batch."""
    lacking = [crop for crop in crops if crop.vector is None]
    for crop, vector in zip(lacking, embedder.embed([crop.picture for crop in lacking]), strict=True):
        crop.vector = vector


def vectors_of(crops: Sequence[Crop]) -> Floats:
    return np.array([crop.vector for crop in crops], np.float32)


def face_tracks(
    boxes: Sequence[Observation], crops: Sequence[Crop], different_below: float
) -> Iterator[tuple[FaceTrack, Crop]]:
    """One face track with its best crop, or several if the crops show that the tracker changed animals."""
    embedded = vectors_of(crops)
    agree = embedded @ embedded.T >= different_below
    parts: list[list[int]] = []
    for index in range(len(crops)):
        if part := next((part for part in parts if agree[index, part].all()), None):
            part.append(index)
        else:
            parts.append([index])

    nearest = np.abs(np.subtract.outer([box.t for box in boxes], [crop.t for crop in crops])).argmin(axis=1)
    for part in parts:
        qualities = [crops[index].quality for index in part]
        face_track = FaceTrack(
            boxes=tuple(box for box, index in zip(boxes, nearest, strict=True) if index in part),
            quality=sum(qualities) / CROPS_PER_TRACK,
            pixels=max(crops[index].pixels for index in part),
            vector=vectors.pack(vectors.pool(embedded[part], qualities)),
        )
        yield face_track, crops[part[0]]
