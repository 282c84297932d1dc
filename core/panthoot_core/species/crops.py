"""What the species embedder is shown of an animal."""

from panthoot_core.boxes import Box
from panthoot_core.pictures import Picture, cut

BODY_MARGIN = 1.1
BODY_PIXELS = 224


def body_crop(picture: Picture, box: Box) -> Picture:
    return cut(picture, box.squared(picture.size, BODY_MARGIN), BODY_PIXELS)
