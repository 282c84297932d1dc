"""A face crop as the embedder gets it, and as another camera or another box might have given it."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageOps, ImageStat
from torch import Tensor

from panthoot_core.vision.pictures import Picture
from panthoot_export.networks.adapter import SIZE
from panthoot_training.device import DEVICE
from panthoot_training.lighting import degrade

INFRARED_SHARE = 0.15


def as_batch(pictures: Iterable[Picture]) -> Tensor:
    return torch.tensor(np.stack([np.asarray(picture.resize(SIZE)) for picture in pictures]), device=DEVICE)


def varied(crop: Picture, random: Generator) -> Picture:
    picture = _jittered(crop, random)
    if random.random() < 0.5:
        picture = ImageOps.mirror(picture)
    if random.random() < 0.25:  # a distant face
        side = int(random.integers(48, 128))
        picture = picture.resize((side, side)).resize(SIZE)
    return degrade(picture, random, INFRARED_SHARE) if random.random() < 0.7 else picture


def _jittered(crop: Picture, random: Generator) -> Picture:
    """Zoomed, stretched, tilted and shifted a little."""
    zoom, stretch, tilt = random.uniform(0.8, 1.12), math.exp(random.uniform(-0.1, 0.1)), random.normal(0, 0.17)
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    to_source = np.diag(crop.size) @ turn @ np.diag(zoom * np.array([stretch, 1 / stretch]) / SIZE)
    shift = random.normal(0.5, 0.04, 2) * crop.size - to_source @ SIZE / 2
    return crop.transform(
        SIZE,
        Image.Transform.AFFINE,
        np.column_stack([to_source, shift]).ravel().tolist(),
        Image.Resampling.BICUBIC,
        fillcolor=tuple(map(int, ImageStat.Stat(crop).mean)),
    )
