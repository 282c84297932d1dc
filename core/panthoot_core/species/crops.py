"""What the species embedder is shown of an animal."""

from panthoot_core.vision.boxes import Box, Size
from panthoot_core.vision.pictures import Picture, cut

BODY_MARGIN = 1.1
BODY_PIXELS = 224


def body_region(box: Box, size: Size) -> Box:
    return box.squared(size, BODY_MARGIN)


def body_crop(picture: Picture, box: Box) -> Picture:
    return cut(picture, body_region(box, picture.size), BODY_PIXELS)
