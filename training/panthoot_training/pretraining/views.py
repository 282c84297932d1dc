"""DINO's crops of one face, and the patches that the student is not shown."""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter, ImageOps

from panthoot_core.vision.pictures import Picture, Pixels
from panthoot_training.pretraining.recipes import GROUP

GLOBAL_AREA = (0.32, 1.0)
LOCAL_AREA = (0.05, 0.32)

MASKED_SHARES = (*[0.0] * GROUP, *np.linspace(0.1, 0.5, GROUP))
"""One for each global crop of a group: half of them are masked, by a tenth to a half."""

_LUMA = np.array([0.299, 0.587, 0.114])


def global_crops(face: Picture, pixels: int, random: Generator) -> Pixels:
    first = _blurred(_coloured(_cropped(face, pixels, GLOBAL_AREA, random), random), 1.0, random)
    second = _blurred(_coloured(_cropped(face, pixels, GLOBAL_AREA, random), random), 0.1, random)
    return np.array([first, ImageOps.solarize(second) if random.random() < 0.2 else second], np.uint8)


def local_crops(face: Picture, pixels: int, count: int, random: Generator) -> Pixels:
    crops = [_blurred(_coloured(_cropped(face, pixels, LOCAL_AREA, random), random), 0.5, random) for _ in range(count)]
    return np.array(crops, np.uint8).reshape(count, pixels, pixels, 3)


def group_masks(side: int, random: Generator) -> np.ndarray:
    """(GROUP, 2, side, side). Patches are hidden in blocks, and every group hides the same number."""
    masks = np.zeros((len(MASKED_SHARES), side, side), bool)
    for mask, share in zip(masks, random.permutation(MASKED_SHARES), strict=True):
        while (lacking := math.ceil(share * side * side) - mask.sum()) > 0:
            height, width = random.integers(1, max(2, round(math.sqrt(lacking) * 1.5)), 2, endpoint=True).clip(max=side)
            top, left = random.integers(side - height + 1), random.integers(side - width + 1)
            block = mask[top : top + height, left : left + width]
            block |= (~block).cumsum().reshape(block.shape) <= lacking
    return masks.reshape(GROUP, 2, side, side)


def _cropped(face: Picture, pixels: int, area: tuple[float, float], random: Generator) -> Picture:
    side, stretch = math.sqrt(random.uniform(*area)), math.sqrt(4 / 3) ** random.uniform(-1, 1)
    width, height = min(side * stretch, 1) * face.width, min(side / stretch, 1) * face.height
    left, top = random.random() * (face.width - width), random.random() * (face.height - height)
    region = left, top, min(left + width, face.width), min(top + height, face.height)
    crop = face.resize((pixels, pixels), Image.Resampling.BICUBIC, region)
    return ImageOps.mirror(crop) if random.random() < 0.5 else crop


def _coloured(crop: Picture, random: Generator) -> Picture:
    """Brightness, contrast, saturation, hue and greying are all linear, so one pass over the pixels does them."""
    matrix, offset = np.eye(3), 0.0
    if random.random() < 0.8:
        brightness, contrast, saturation = random.uniform([0.6, 0.6, 0.8], [1.4, 1.4, 1.2])
        turn, grey = random.uniform(-0.1, 0.1) * 2 * math.pi, np.full((3, 3), 1 / 3)
        around_grey = np.cross(np.eye(3), np.ones(3) / math.sqrt(3))
        hue = grey + math.cos(turn) * (np.eye(3) - grey) + math.sin(turn) * around_grey
        matrix = brightness * contrast * hue @ (saturation * np.eye(3) + (1 - saturation) * _LUMA)
        offset = brightness * (1 - contrast) * float(_LUMA @ np.array(crop.resize((1, 1), Image.Resampling.BOX))[0, 0])
    if random.random() < 0.2:
        matrix = np.tile(_LUMA @ matrix, (3, 1))
    return crop.convert("RGB", tuple(np.column_stack([matrix, np.full(3, offset)]).ravel().tolist()))


def _blurred(crop: Picture, chance: float, random: Generator) -> Picture:
    return crop.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0))) if random.random() < chance else crop
