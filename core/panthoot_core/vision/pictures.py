"""Cutting, fitting, blurring, drawing and compressing RGB pictures."""

import io
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from panthoot_core.vision.boxes import WHOLE_FRAME, Box, Size

Picture = Image.Image
Pixels = NDArray[np.uint8]

PADDING = (114, 114, 114)

BLUR_CELLS = 6
"""A blurred region keeps this many cells of colour along its longer side: posture shows, a face does not."""

COVER = (32, 32, 32)

ORIGINAL_MARGIN = 1.3
"""The sides of a picture that an admin gets without the blur, over those of its box."""

JPEG_QUALITIES = (80, 70, 55, 40)

COLOURS = {"animal": "#ffd21f", "person": "#ff4f4f", "vehicle": "#4fb4ff", "face": "#3dff8b"}
COLOURS |= {"missed": "#ff3df2", "false": "#3df2ff"}

_STAMP = re.compile(rb"cut" + rb" (-?\d{1,7}\.\d{3})" * 5)


class Framing(NamedTuple):
    """Where a picture was cut from its file."""

    t: float
    region: Box


def cut(picture: Picture, box: Box, max_side: int) -> Picture:
    """A region of the picture, scaled down if its longer side is over `max_side` pixels."""
    box = box.clipped()
    scale = min(1.0, max_side / max(box.longer_side(picture.size), 1.0))
    left, top, right, bottom = box.corners(picture.size)
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    source = left, top, min(right, picture.width), min(bottom, picture.height)
    return picture.resize(size, Image.Resampling.BICUBIC, source, reducing_gap=3.0)


def fit(picture: Picture, size: Size, max_stretch: float) -> tuple[Pixels, Box]:
    """A model's input, and where in it the picture lies.

    The aspect ratio changes by `max_stretch` at most; what is still missing is padded right and below.
    """
    wider = (picture.width / picture.height) / (size[0] / size[1])
    width = max(1, round(size[0] * min(1.0, wider * max_stretch)))
    height = max(1, round(size[1] * min(1.0, max_stretch / wider)))
    canvas = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3.0)
    if canvas.size != size:
        canvas = ImageOps.expand(canvas, (0, 0, size[0] - width, size[1] - height), PADDING)
    return np.asarray(canvas), Box(0.0, 0.0, width / size[0], height / size[1])


def blur(picture: Picture, boxes: Iterable[Box] = (WHOLE_FRAME,)) -> Picture:
    """A copy in which the detail of these regions is discarded, so that no filter can bring it back."""
    blurred = picture.copy()
    for box in boxes:
        left, top, right, bottom = map(round, box.clipped().corners(picture.size))
        if right > left and bottom > top:
            cells = cut(picture, box, BLUR_CELLS)
            blurred.paste(cells.resize((right - left, bottom - top), Image.Resampling.BICUBIC), (left, top))
    return blurred


def cover(picture: Picture, boxes: Iterable[Box]) -> Picture:
    """A copy in which these regions are painted over."""
    covered = picture.copy()
    for box in boxes:
        left, top, right, bottom = box.clipped().corners(picture.size)
        covered.paste(COVER, (math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
    return covered


def stamp(picture: Picture, framing: Framing) -> Picture:
    """A copy whose JPEG will have this as its comment, and nothing that the camera wrote."""
    stamped = picture.copy()
    stamped.info = {"comment": b"cut %.3f %.3f %.3f %.3f %.3f" % (framing.t, *framing.region.clipped())}
    return stamped


def framing_of(picture: Picture) -> Framing | None:
    if stamped := _STAMP.fullmatch(picture.info.get("comment", b"")):
        t, *region = map(float, stamped.groups())
        return Framing(t, Box(*region))
    return None


def outline(picture: Picture, box: Box, kind: str, caption: str = "") -> None:
    """Draw a captioned box onto the picture, in its kind's colour."""
    pen = ImageDraw.Draw(picture)
    colour = COLOURS.get(kind, "#c8c8c8")
    corners = box.corners(picture.size)
    pen.rectangle(corners, outline=colour, width=max(1, round(picture.width / 480)))
    font_size = max(11, picture.width // 55)
    position = corners[0] + 2, max(0.0, corners[1] - font_size - 3)
    pen.text(position, caption, colour, font_size=font_size, stroke_width=1, stroke_fill="black")


def from_jpeg(jpeg: bytes) -> Picture:
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")


def to_jpeg(picture: Picture, quality: int) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality, optimize=True)
    return buffer.getvalue()


def to_jpeg_within(picture: Picture, most_bytes: int) -> bytes:
    """At the best quality that fits, and smaller too if no quality does."""
    for quality in JPEG_QUALITIES:
        if len(jpeg := to_jpeg(picture, quality)) <= most_bytes:
            return jpeg
    return to_jpeg_within(cut(picture, WHOLE_FRAME, max(picture.size) * 3 // 4), most_bytes)
