"""What a trail camera does to a scene: infrared, flash, dusk, fog, blur, noise and compression."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter

from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import Picture, from_jpeg, to_jpeg

_TOO_DARK_TO_DIM = 0.2
"""Mean brightness. Dimming a night photo further would leave a label on nothing."""


def degrade(picture: Picture, random: Generator, infrared_share: float = 0.35) -> Picture:
    picture = ImageEnhance.Color(picture).enhance(random.uniform(0.5, 1.3))
    light: Floats = np.divide(np.asarray(picture), 255, dtype=np.float32)
    bright = float(light.mean()) > _TOO_DARK_TO_DIM
    if random.random() < infrared_share:
        light = _infrared(light, random, falloff=bright)
    else:
        light = light * random.uniform(0.9, 1.1, 3).astype(np.float32)
    light = light ** random.uniform(0.65, 1.5 if bright else 1.0) * random.uniform(0.55 if bright else 0.9, 1.25)
    if random.random() < 0.25:
        fog = random.uniform(0.1, 0.45)
        light = light * (1 - fog) + fog * random.uniform(0.2, 0.8)
    if random.random() < 0.35:
        light = light + random.standard_normal((*light.shape[:2], 1), np.float32) * random.uniform(0.005, 0.025)

    picture = Image.fromarray((light.clip(0, 1) * 255).astype(np.uint8))
    if random.random() < 0.35:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.4, 1.4)))
    if random.random() < 0.4:
        picture = from_jpeg(to_jpeg(picture, int(random.integers(25, 80))))
    return picture


def _infrared(light: Floats, random: Generator, *, falloff: bool) -> Floats:
    """Grey from a random mix of channels, as colours do not predict infrared brightness; lit by one lamp."""
    grey = light @ random.dirichlet([2, 2, 1]).astype(np.float32)
    if falloff and random.random() < 0.6:
        y, x = np.indices(grey.shape, np.float32)
        lamp_x, lamp_y = random.uniform(0.3, 0.7), random.uniform(0.5, 0.9)
        distance = (x / grey.shape[1] - lamp_x) ** 2 + (y / grey.shape[0] - lamp_y) ** 2
        grey = grey * (0.25 + np.exp(-distance * random.uniform(2, 7)))
    return np.repeat(grey[..., None], 3, axis=2)
