"""Training views: many varied pictures from few labelled photos."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from panthoot_core.media import read_picture
from panthoot_core.vision.boxes import WHOLE_FRAME, Box, Detection, Size, containment, iou
from panthoot_core.vision.pictures import Picture, cut
from panthoot_training.detection.photos import IGNORE, LabelledPhoto
from panthoot_training.detection.recipes import Recipe
from panthoot_training.lighting import degrade

MIN_VISIBLE = 0.25
"""A thing cut by the view's edge is still to be found if this much shows; below that it is ignored."""

MIN_PIXELS = 8
MAX_ENLARGEMENT = 3.0
PASTE_MARGIN = 1.4
"""A thing is pasted with this much of its surroundings, which fade into the background."""

MAX_PASTE_OVERLAP = 0.3

ATTEMPTS = 30


class View(NamedTuple):
    picture: Picture
    labels: list[Detection]


class ViewMaker:
    def __init__(self, photos: Sequence[LabelledPhoto], recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self._random = np.random.default_rng(seed)
        self._photos = photos
        self._with_targets = [p for p in photos if any(label.kind in recipe.kinds for label in p.labels)]

    def make(self) -> View:
        recipe = self._recipe
        shares = np.cumsum([recipe.whole_share, recipe.empty_share, recipe.pasted_share])
        maker = (self._whole, self._empty, self._pasted, self._zoomed)[shares.searchsorted(self._random.random())]
        picture, labels = maker()
        if self._random.random() < 0.5:
            picture = ImageOps.mirror(picture)
            labels = [d._replace(box=d.box._replace(x=1 - d.box.x - d.box.width)) for d in labels]
        if self._random.random() < 0.8:
            picture = degrade(picture, self._random)
        return View(picture, labels)

    def _whole(self) -> View:
        photo = self._pick(self._photos)
        width, height = self._random.uniform(0.8, 1.0, 2) if self._random.random() < 0.6 else (1.0, 1.0)
        return self._view(read_picture(photo.path), photo.labels, self._anywhere(width, height), self._recipe.size)

    def _zoomed(self) -> View:
        """Boxes of kinds that the recipe does not learn are zoomed on too: they make the hard negatives."""
        photo, size = self._pick(self._photos), self._recipe.zoomed_size
        picture = read_picture(photo.path)
        subjects = [label.box for label in photo.labels if label.kind != IGNORE] or [WHOLE_FRAME]
        subject = subjects[self._random.integers(len(subjects))]
        scale = self._log_uniform(*self._recipe.zoomed_pixels) / subject.longer_side(picture.size)
        width, height = self._window(picture, size, min(scale, MAX_ENLARGEMENT))
        x, y = subject.centre
        window = Box(
            float(np.clip(x - self._random.uniform(0.05, 0.95) * width, 0, 1 - width)),
            float(np.clip(y - self._random.uniform(0.15, 0.85) * height, 0, 1 - height)),
            width,
            height,
        )
        return self._view(picture, photo.labels, window, size)

    def _empty(self) -> View:
        size = self._recipe.zoomed_size
        for _ in range(ATTEMPTS):
            photo = self._pick(self._photos)
            picture = read_picture(photo.path)
            taken = [label.box for label in photo.labels if label.kind in (*self._recipe.kinds, IGNORE)]
            for _ in range(ATTEMPTS):
                window = self._anywhere(*self._window(picture, size, self._log_uniform(0.5, 1.6)))
                if not iou([window], taken).any():
                    return self._view(picture, [], window, size)
        return View(Image.new("RGB", size, "grey"), [])

    def _pasted(self) -> View:
        """Empty patches are pasted too, so that a seam is no sign of an animal."""
        picture, labels = self._empty()
        for _ in range(self._random.integers(1, 3)):
            patch = self._empty().picture
            self._paste(
                picture,
                patch,
                self._somewhere(picture, patch, self._log_uniform(*self._recipe.pasted_pixels) * PASTE_MARGIN),
            )
        places = [label.box for label in labels]
        for _ in range(self._random.integers(1, 5)):
            photo = self._pick(self._with_targets)
            source = read_picture(photo.path)
            subjects = [label.box for label in photo.labels if label.kind in self._recipe.kinds]
            subject = subjects[self._random.integers(len(subjects))]
            window = subject.scaled(PASTE_MARGIN).clipped()
            patch = cut(source, window, max(picture.size))
            pixels = min(self._log_uniform(*self._recipe.pasted_pixels), subject.longer_side(source.size) * 1.5)
            enlargement = window.longer_side(source.size) / subject.longer_side(source.size)
            place = self._somewhere(picture, patch, pixels * enlargement)
            covered, covering = containment(places, [place]), containment([place], places)
            if max(covered.max(initial=0), covering.max(initial=0)) < MAX_PASTE_OVERLAP:
                self._paste(picture, patch, place)
                places.append(place)
                inside = self._visible(
                    photo.labels, window, (round(place.width * picture.width), round(place.height * picture.height))
                )
                labels += [label._replace(box=label.box.placed_in(place)) for label in inside]
        return View(picture, labels)

    def _paste(self, picture: Picture, patch: Picture, place: Box) -> None:
        """Blend a patch in, after moving its rim's colour most of the way to that of the background."""
        left, top, right, bottom = map(round, place.corners(picture.size))
        size = max(right - left, 2), max(bottom - top, 2)
        front = np.asarray(patch.resize(size), np.float32)
        back = np.asarray(picture.crop((left, top, left + size[0], top + size[1])), np.float32)
        fade = (1 - 1 / PASTE_MARGIN) / 2
        across, down = (((0.5 - np.abs(np.linspace(-0.5, 0.5, side))) / fade).clip(0, 1) for side in size)
        opacity = np.outer(down, across)[..., None]
        rim = 1 - opacity
        gain = ((back * rim).sum((0, 1)) / rim.sum() + 10) / ((front * rim).sum((0, 1)) / rim.sum() + 10)
        front = front * gain.clip(0.35, 2.0) ** 0.8
        if np.ptp(back, axis=2).mean() < 4:  # an infrared background
            front = front.mean(axis=2, keepdims=True)
        picture.paste(Image.fromarray((front * opacity + back * rim).clip(0, 255).astype(np.uint8)), (left, top))

    def _view(self, picture: Picture, labels: Sequence[Detection], window: Box, size: Size) -> View:
        return View(cut(picture, window, 2 * max(size)).resize(size), self._visible(labels, window, size))

    def _visible(self, labels: Sequence[Detection], window: Box, size: Size) -> list[Detection]:
        visible = []
        for label in labels:
            whole = label.box.relative_to(window)
            box = whole.clipped()
            if box.area > 0 and label.kind in (*self._recipe.kinds, IGNORE):
                clear = box.area / whole.area >= MIN_VISIBLE and box.longer_side(size) >= MIN_PIXELS
                visible.append(Detection(label.kind if clear else IGNORE, box, 1.0))
        return visible

    def _window(self, picture: Picture, size: Size, scale: float) -> tuple[float, float]:
        """The width and height of the part of a picture that fills a view at this scale, slightly stretched."""
        width = size[0] / scale / picture.width * self._log_uniform(0.85, 1.2)
        height = size[1] / scale / picture.height
        excess = max(width, height, 1.0)
        return width / excess, height / excess

    def _somewhere(self, picture: Picture, patch: Picture, pixels: float) -> Box:
        scale = min(pixels / max(patch.size), picture.width / patch.width, picture.height / patch.height)
        return self._anywhere(patch.width * scale / picture.width, patch.height * scale / picture.height)

    def _anywhere(self, width: float, height: float) -> Box:
        return Box(self._random.random() * (1 - width), self._random.random() * (1 - height), width, height)

    def _pick(self, photos: Sequence[LabelledPhoto]) -> LabelledPhoto:
        weights = np.array([photo.weight for photo in photos])
        return photos[self._random.choice(len(photos), p=weights / weights.sum())]

    def _log_uniform(self, low: float, high: float) -> float:
        return math.exp(self._random.uniform(math.log(low), math.log(high)))
