"""When a file was recorded, by the camera's own clock.

Cameras do not know their time zone, even those that write a `Z`, so zones are dropped and never converted.
"""

import re
import struct
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import ExifTags, Image

TimeSource = Literal["exif", "makernote", "container", "mtime"]

_YEAR_FIRST = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d)\D(\d\d)")
_CONVERTERS = re.compile(r"handbrake|lavf", re.IGNORECASE)
_HYPERFIRE_VERSION = 0xF101


class CaptureTime(NamedTuple):
    at: datetime
    source: TimeSource
    guessed: bool
    """The time may be that of a copy or a conversion instead."""


def of_photo(exif: Image.Exif, path: Path) -> CaptureTime:
    details = exif.get_ifd(ExifTags.IFD.Exif)
    if at := _parse(details.get(ExifTags.Base.DateTimeOriginal)) or _parse(
        details.get(ExifTags.Base.DateTimeDigitized)
    ):
        return CaptureTime(at, "exif", guessed=False)
    if at := _parse_hyperfire(details.get(ExifTags.Base.MakerNote)):
        return CaptureTime(at, "makernote", guessed=False)
    if at := _parse(exif.get(ExifTags.Base.DateTime)):  # editors overwrite this one
        return CaptureTime(at, "exif", guessed=True)
    return of_file(path)


def of_clip(tags: Mapping[str, str], path: Path) -> CaptureTime:
    """FFmpeg gives an MP4's or ASF's time, and an AVI's IDIT chunk, as `creation_time`."""
    if at := _parse(tags.get("creation_time")) or _parse(tags.get("date")):
        converted = _CONVERTERS.search(tags.get("encoder", "") + tags.get("software", ""))
        return CaptureTime(at, "container", guessed=bool(converted))
    return of_file(path)


def of_file(path: Path) -> CaptureTime:
    """In UTC, so that the answer is the same under any `TZ`."""
    at = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    return CaptureTime(at.replace(tzinfo=None), "mtime", guessed=True)


def _parse(text: object) -> datetime | None:
    found = _YEAR_FIRST.search(text) if isinstance(text, str) else None
    return _valid(*map(int, found.groups())) if found else None


def _parse_hyperfire(note: object) -> datetime | None:
    if not isinstance(note, bytes) or len(note) < 34:
        return None
    version, second, minute, hour, month, day, year = struct.unpack_from("<H20x6H", note)
    return _valid(year, month, day, hour, minute, second) if version == _HYPERFIRE_VERSION else None


def _valid(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime | None:
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:  # an unset clock writes zeros
        return None
