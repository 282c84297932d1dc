"""The best few crops of a track: all that is kept of its frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from panthoot_core import vectors
from panthoot_core.boxes import Floats
from panthoot_core.bundle import EmbedderEntry
from panthoot_core.faces import CROP_PIXELS
from panthoot_core.messages import FaceCrop, FaceTrack, Observation
from panthoot_core.models import Embedder
from panthoot_core.pictures import Picture

CROPS_PER_TRACK = 3


@dataclass
class Crop:
    t: float
    quality: float
    pixels: int
    picture: Picture
    """For the embedder."""
    shown: Picture
    """For HQ, with any person blurred."""
    tight: Picture | None = None
    """For a classifier, which was trained on bare boxes."""
    vector: Floats | None = None


def crop_quality(score: float, pixels: int) -> float:
    """From 0 to 1: how sure the detector is, and how much of an embedder's input it fills without enlarging."""
    return score * math.sqrt(min(1.0, pixels / CROP_PIXELS))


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
        own_boxes = [box for box, index in zip(boxes, nearest, strict=True) if index in part]
        own_crops = [
            FaceCrop(t=crops[i].t, quality=crops[i].quality, pixels=crops[i].pixels, vector=vectors.pack(embedded[i]))
            for i in part
        ]
        yield FaceTrack(boxes=tuple(own_boxes), crops=tuple(own_crops)), crops[part[0]]
