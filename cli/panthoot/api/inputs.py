"""Paths, Pillow pictures and arrays, one or many, as files to read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from panthoot_core.errors import PanthootError
from panthoot_core.media.files import expand, printable

AnyPath = str | os.PathLike[str]
Array = NDArray[Any]
Source = AnyPath | Image.Image | Array
Sources = Source | Iterable[Source]

_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B"}


class File(NamedTuple):
    path: Path
    name: str | None
    """None for a picture that was given in memory."""


def as_path(path: AnyPath) -> Path:
    """Text may start with `~`, as it would in a shell."""
    return Path(path).expanduser() if isinstance(path, str) else Path(path)


def listed(given: object) -> list[Any]:
    """One thing, or many. An array with four axes is a stack of pictures."""
    is_one = given.ndim != 4 and given.dtype.kind not in "OU" if isinstance(given, np.ndarray) else False
    return [given] if is_one or isinstance(given, str | bytes) or not isinstance(given, Iterable) else list(given)


@contextmanager
def as_files(sources: object, suffixes: frozenset[str]) -> Iterator[list[File]]:
    """A folder stands for its files with these suffixes.

    A picture in memory becomes a lossless file for the while, so that it is read exactly as a photo is.
    """
    with TemporaryDirectory(prefix="panthoot-") as folder:
        paths = [
            as_path(each) if isinstance(each, str | os.PathLike) else _saved(each, Path(folder, f"picture-{n}.png"))
            for n, each in enumerate(listed(sources))
        ]
        files = expand(paths, suffixes) if paths else []
        yield [File(path, None if path.parent == Path(folder) else printable(path)) for path in files]


def _saved(source: object, path: Path) -> Path:
    if isinstance(source, np.ndarray):
        picture, exif = _picture_of(source), b""
    elif isinstance(source, Image.Image):
        picture = _picture_of(np.asarray(source)) if source.mode in ("F", "I") else source
        picture.load()  # Pillow turns a TIFF as it loads it, and only then drops the tag that says to
        exif = source.info.get("exif") or source.getexif().tobytes()
    else:
        raise PanthootError(f"Give a path, a Pillow picture or a NumPy array, not a {type(source).__name__}.")
    if not picture.width * picture.height:
        raise PanthootError(f"A picture of {picture.width}x{picture.height} pixels shows nothing. Check the crop.")
    (picture if picture.mode in _PNG_MODES else picture.convert("RGB")).save(path, exif=exif, compress_level=0)
    return path


def _picture_of(array: Array) -> Image.Image:
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise PanthootError(
            f"An array of shape {array.shape} is no picture. Give height, width and then 1, 3 (RGB) or 4 channels."
        )
    pixels = _as_bytes(array)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _as_bytes(array: Array) -> NDArray[np.uint8]:
    if array.dtype == np.uint16:
        return (array >> 8).astype(np.uint8)
    if array.dtype.kind not in "biuf" or not 0 <= array.min() <= array.max() <= 255:
        raise PanthootError("A picture's values must lie from 0 to 255, or as floats from 0 to 1. Do not normalise it.")
    is_fractions = array.dtype.kind in "bf" and array.max() <= 1
    return (np.rint(array * 255.0) if is_fractions else array.round()).astype(np.uint8)
