"""When a file was recorded, by the camera's own clock.

Cameras do not know their time zone, even those that write a `Z`, so zones are dropped and never converted.
Phones do: their clips hold true UTC, and the offset in another tag.
"""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import ExifTags, Image

from panthoot_core.media.cards import photo_before

TimeSource = Literal["exif", "makernote", "container", "mtime"]

_YEAR_FIRST = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d)(?:[:.](\d\d))?")
_DAY = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)")
_ZONE = re.compile(r"([+-])(\d\d):?(\d\d)$")
_XMP_FIELD = re.compile(r"\b(\w{1,20}:\w{0,20}Date\w{0,20})(?:>|=[\"'])(\d[^<\"']*)")
_CONVERTERS = re.compile(r"handbrake|lavf|microsoft|windows|movie maker|clipchamp|media foundation", re.IGNORECASE)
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
    if at := _day(details.get(ExifTags.Base.DateTimeOriginal)):
        return CaptureTime(at, "exif", guessed=True)
    return of_file(path)


def of_clip(tags: Mapping[str, str], path: Path) -> CaptureTime:
    """FFmpeg gives an MP4's or ASF's time, and an AVI's IDIT chunk, as `creation_time`."""
    is_phones, tags = "com.android.version" in tags, _by_plain_name(tags)
    if at := _first_time(tags, "datetimeoriginal", "creationdate", "datecreated", "daterecorded"):
        return CaptureTime(at, "container", guessed=False)
    converted = _is_converted(tags)
    if (converted or _ZONE.search(tags.get("date", ""))) and (at := _first_time(tags, "date")):
        return CaptureTime(at, "container", guessed=converted)
    if at := _first_time(tags, "creationtime", "createdate", "date"):
        if zone := _ZONE.fullmatch(tags.get("utcoffset", "")):
            offset = timedelta(hours=int(zone[1] + zone[2]), minutes=int(zone[1] + zone[3]))
            return CaptureTime(at + offset, "container", guessed=converted)
        return CaptureTime(at, "container", guessed=converted or is_phones)

    days = (_day(tags.get(name)) for name in ("datetimeoriginal", "creationtime", "date"))
    day = next((each for each in days if each and not _is_unset(each)), None)
    if (photo := _of_photo_before(path)) and (day is None or day.date() == photo.at.date()):
        return photo._replace(guessed=True)
    return CaptureTime(day, "container", guessed=True) if day else of_file(path)


def of_file(path: Path) -> CaptureTime:
    """In UTC, so that the answer is the same under any `TZ`."""
    at = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    return CaptureTime(at.replace(tzinfo=None), "mtime", guessed=True)


def _of_photo_before(clip: Path) -> CaptureTime | None:
    if photo := photo_before(clip):
        with suppress(Exception), Image.open(photo) as image:  # Pillow raises errors of nearly every kind on damage
            if (captured := of_photo(image.getexif(), photo)).source != "mtime":
                return captured
    return None


def _by_plain_name(tags: Mapping[str, str]) -> dict[str, str]:
    """With those in XMP. Containers spell one tag in many ways, and makers put their own name before it."""
    named = [*_XMP_FIELD.findall(tags.get("xmp", "")), *tags.items()]
    return {re.sub(r".*[.:/]|[\W_]", "", name).lower(): value for name, value in named}


def _is_converted(tags: Mapping[str, str]) -> bool:
    """Windows does not name itself in what it converts, but only it writes this tag, or lists these brands."""
    by_windows = "wmfsdkversion" in tags or tags.get("compatiblebrands") == "mp41isom"
    return by_windows or any(_CONVERTERS.search(tags.get(name, "")) for name in ("encoder", "software", "toolname"))


def _first_time(tags: Mapping[str, str], *names: str) -> datetime | None:
    return next((at for name in names if (at := _parse(tags.get(name))) and not _is_unset(at)), None)


def _is_unset(at: datetime) -> bool:
    """Containers count from 1601, 1904 or 1970, and some add a zone to the zero."""
    since = at - datetime(1970, 1, 1)
    return not 1969 <= at.year < MAXYEAR or (abs(since) <= timedelta(hours=14) and not since % timedelta(minutes=15))


def _day(text: object) -> datetime | None:
    found = _DAY.match(text) if isinstance(text, str) else None
    return _valid(*map(int, found.groups())) if found else None


def _parse(text: object) -> datetime | None:
    found = _YEAR_FIRST.search(text) if isinstance(text, str) else None
    return _valid(*map(int, found.groups("0"))) if found else None


def _parse_hyperfire(note: object) -> datetime | None:
    if not isinstance(note, bytes) or len(note) < 34:
        return None
    version, second, minute, hour, month, day, year = struct.unpack_from("<H20x6H", note)
    return _valid(year, month, day, hour, minute, second) if version == _HYPERFIRE_VERSION else None


def _valid(year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0) -> datetime | None:
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:  # an unset clock writes zeros
        return None
