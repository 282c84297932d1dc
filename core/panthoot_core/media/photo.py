"""Photos, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from panthoot_core.errors import PanthootError
from panthoot_core.media import capture_time
from panthoot_core.media.files import printable
from panthoot_core.media.frames import MAX_PIXELS, Frame, Media, UnreadableError, require_content, require_sane_size
from panthoot_core.pictures import Picture

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")

Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def open_photo(path: Path) -> Media:
    require_content(path)
    try:
        with path.open("rb") as file:
            image: Picture = Image.open(file, formats=_FORMATS)
            require_sane_size(*image.size)
            captured = capture_time.of_photo(image.getexif(), path)
            image, damage = _decode(image)
            picture = _to_rgb(ImageOps.exif_transpose(image))
    except UnidentifiedImageError as error:
        raise UnreadableError(f"not a picture in a known format ({', '.join(_FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableError(f"damaged picture: {error}") from error
    return Media(captured, [Frame(0.0, picture)], damage=damage)


def read_picture(path: Path) -> Picture:
    """The upright picture alone, with the path in any error."""
    try:
        return next(iter(open_photo(path).frames)).picture
    except UnreadableError as error:
        raise PanthootError(f"{printable(path)}: {error}") from error


def _decode(image: Picture) -> tuple[Picture, str | None]:
    """A camera that loses power leaves a JPEG's first rows.

    Pillow's switch for keeping them is process-wide and hides the fault, so it decodes into our buffer instead.
    """
    if image.format not in ("JPEG", "MPO"):
        return image, None
    decoded = Image.new(image.mode, image.size)
    image.im, decoded.info = decoded.im, image.info
    try:
        image.load()
    except OSError as error:
        if decoded.getbbox() is None:
            raise
        return decoded, f"the picture is cut short or damaged: {error}"
    return image, None


def _to_rgb(image: Picture) -> Picture:
    if image.mode.startswith("I;16"):  # Pillow would clip these to 255 instead of scaling them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    picture = image.convert("RGB")
    picture.info = {}  # a comment would otherwise be copied into every crop that leaves the station
    return picture
