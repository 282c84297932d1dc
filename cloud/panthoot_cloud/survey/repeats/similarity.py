"""Whether two pictures from a fixed camera show the very same thing. No model is asked, so any bundle will do."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageFilter

from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import Picture, from_jpeg

SAME_LOOK = 0.6
"""Above what real animals in one place gave (docs/survey.md), and below what one leaf in two lights mostly did."""

_SIDE, _MIDDLE = 48, 32
_ZOOMED_SIDES = range(42, 55, 2)
"""A picture is cut to its detector's box, which is never quite the same. So one's middle is slid over the other."""


class PictureDetail:
    def __init__(self, jpeg: bytes) -> None:
        windows = sliding_window_view(_detail(from_jpeg(jpeg), _SIDE), (_MIDDLE, _MIDDLE))
        self._jpeg, self._windows = jpeg, vectors.unit(windows.reshape(-1, _MIDDLE**2))

    def is_of(self, jpegs: Mapping[int, bytes]) -> set[int]:
        """The keys of those whose fine detail correlates well enough with its own, where the two fit best."""
        if not jpegs:
            return set()
        fits = np.concatenate([_middles(each) for each in jpegs.values()]) @ self._windows.T
        best = fits.reshape(len(jpegs), -1).max(axis=1)
        return {key for key, fit in zip(jpegs, best, strict=True) if fit >= SAME_LOOK or jpegs[key] == self._jpeg}


@lru_cache(maxsize=256)
def _middles(jpeg: bytes) -> Floats:
    picture, margins = from_jpeg(jpeg), {side: (side - _MIDDLE) // 2 for side in _ZOOMED_SIDES}
    middles = [_detail(picture, side)[margin:-margin, margin:-margin].ravel() for side, margin in margins.items()]
    return vectors.unit(np.stack(middles))


def _detail(picture: Picture, side: int) -> Floats:
    """What is left without the broad light and shade, which change with the hour and which all animals share."""
    grey = picture.convert("L").resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(grey, np.float32) - np.asarray(grey.filter(ImageFilter.BoxBlur(2)), np.float32)
