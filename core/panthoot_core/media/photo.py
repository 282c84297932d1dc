"""Photos, through Pillow."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.Image import Transpose

from panthoot_core.errors import PanthootError
from panthoot_core.media import capture_time
from panthoot_core.media.files import printable
from panthoot_core.media.frames import (
    MAX_PIXELS,
    Frame,
    OpenMedia,
    UnreadableError,
    reduction_for,
    require_content,
    require_sane_size,
)
from panthoot_core.vision.pictures import Picture

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_JPEGS = ("JPEG", "MPO")

_SIDEWAYS = {5: Transpose.TRANSPOSE, 6: Transpose.ROTATE_270, 7: Transpose.TRANSVERSE, 8: Transpose.ROTATE_90}
_TURNS = {2: Transpose.FLIP_LEFT_RIGHT, 3: Transpose.ROTATE_180, 4: Transpose.FLIP_TOP_BOTTOM, **_SIDEWAYS}
"""By EXIF orientation. Pillow turns a TIFF itself; its function for the rest also rewrites the tags, and can fail."""

MAX_BYTES = 1_000_000_000

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # of odd tags, which many cameras write


def open_photo(path: Path) -> OpenMedia:
    """A JPEG is decoded at a reduced size, and again from the same bytes if more detail is asked for."""
    require_content(path)
    with _as_unreadable():
        if (length := path.stat().st_size) > MAX_BYTES:
            raise UnreadableError(f"{length // 10**6} MB is over the limit of {MAX_BYTES // 10**6} MB for a photo")
        content = path.read_bytes()
        image = _open(content)
        require_sane_size(*(stored := image.size))
        turn, captured = None, capture_time.of_file(path)
        with suppress(Exception):  # damaged tags must not cost the picture
            exif = image.getexif()
            turn = None if image.format == "TIFF" else _TURNS.get(exif.get(ExifTags.Base.Orientation, 1))
            captured = capture_time.of_photo(exif, path)
        reduced = reduction_for(stored) if image.format in _JPEGS else 1
        first, damage = _upright(image, reduced, turn)
        if not damage and image.format in _JPEGS and _lacks_rows(image, content):
            damage = "the picture is cut short: its last rows are missing"
    size = first.size if reduced == 1 else (stored[1], stored[0]) if turn in _SIDEWAYS.values() else stored

    def render(reduction: int) -> Picture:
        with _as_unreadable():
            return first if reduction >= reduced else _upright(_open(content), reduction, turn)[0]

    return OpenMedia(captured, [Frame(0.0, size, render)], damage=damage)


def read_picture(path: Path) -> Picture:
    """The upright picture alone, with the path in any error."""
    try:
        return next(iter(open_photo(path).frames)).picture
    except UnreadableError as error:
        raise PanthootError(f"{printable(path)}: {error}") from error


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise UnreadableError(f"not a picture in a known format ({', '.join(_FORMATS)})") from error
    except Exception as error:  # Pillow raises errors of nearly every kind on damage
        raise UnreadableError(f"damaged picture: {error}") from error


def _open(content: bytes) -> Picture:
    return Image.open(io.BytesIO(content), formats=_FORMATS)


def _upright(image: Picture, reduction: int, turn: Transpose | None) -> tuple[Picture, str | None]:
    """With what is wrong with it, if anything."""
    if reduction > 1:
        image.draft(None, (max(image.width // reduction, 1), max(image.height // reduction, 1)))
    image, damage = _decode(image)
    return _to_rgb(image if turn is None else image.transpose(turn)), damage


def _decode(image: Picture) -> tuple[Picture, str | None]:
    """A camera that loses power leaves a JPEG's first rows.

    Pillow's switch for keeping them is process-wide and hides the fault, so it decodes into our buffer instead.
    """
    if image.format not in _JPEGS:
        return image, None
    image.im = (decoded := Image.new(image.mode, image.size)).im
    try:
        image.load()
    except OSError as error:
        if decoded.getbbox() is None:
            raise
        return decoded, f"the picture is cut short or damaged: {error}"
    return image, None


def _lacks_rows(image: Picture, content: bytes) -> bool:
    """Pillow says nothing if the end marker comes early, and paints the rest mid-grey. FFmpeg can be made to object."""
    if np.abs(np.subtract(image.getpixel((-1, -1)) or 0, 128)).max() > 1:
        return False
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    try:
        decoder.decode(av.Packet(content))
    except av.InvalidDataError:
        return True
    return False


def _to_rgb(image: Picture) -> Picture:
    if image.mode.startswith("I;16"):  # Pillow would clip these to 255 instead of scaling them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    picture = image.convert("RGB")
    picture.info = {}  # a comment would otherwise be copied into every crop that leaves the station
    return picture
