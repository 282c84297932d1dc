"""Dates, coordinates and offsets as people type them and spreadsheets save them. Nothing ambiguous is guessed."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from dateutil import parser

from panthoot_cloud.errors import RefusedError

DateOrder = Literal["day-first", "month-first"]

_TWO_NUMBERS_FIRST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30)
_DEGREES = re.compile(
    r"([NSEW])?\s*([+-])?(\d+(?:\.\d+)?)\s*[°º]?(?:\s*(?<=[°º\s])(\d+(?:\.\d+)?)\s*['\u2032\u2019]?"
    r"(?:\s*(?<=['\u2032\u2019\s])(\d+(?:\.\d+)?)\s*(?:[\"\u2033\u201d]|'')?)?)?\s*([NSEW])?"
)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?\s*(?:([+-])?\s*(?:(\d\d?):(\d\d)(?::00)?|(\d\d)(\d\d)|(\d\d?(?:\.\d+)?))H?)?")
_EMPTY = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}


class Moment(NamedTuple):
    at: datetime
    """As written, without its zone."""
    has_time: bool
    utc_offset: int | None

    @property
    def as_end(self) -> datetime:
        """A bare date includes its day."""
        return self.at if self.has_time else self.at + timedelta(days=1)


class Dates:
    """Reads the dates of one table, which all have day and month in the same order."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None = None) -> None:
        found = [match for cell in cells if (match := _TWO_NUMBERS_FIRST.match(cell))]
        shown: set[DateOrder] = {"day-first" for each in found if int(each[1]) > 12 or each[2] == "."}
        shown |= {"month-first" for each in found if int(each[3]) > 12}
        self._order = order or (shown.pop() if len(shown) == 1 else None)

    def read(self, cell: str) -> Moment | None:
        if is_empty(cell):
            return None
        if _SERIAL.fullmatch(cell):
            days = float(cell.replace(",", "."))
            return Moment(_SERIAL_ZERO + timedelta(seconds=round(days * 86_400)), not days.is_integer(), None)
        text = re.sub(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", cell)  # EXIF's spelling
        text = re.sub(r"(UTC|GMT)\s*(?=[+-])", "", text)  # dateutil would take the sign for POSIX's, which is reversed
        day_first = self._is_day_first(text)
        try:
            # Whatever the cell does not give comes out differently under two defaults.
            one, other = (
                parser.parse(text, default=each, dayfirst=day_first, tzinfos=_zone)
                for each in (datetime(2000, 1, 1), datetime(2004, 3, 3, 1))
            )
            offset = one.utcoffset()
        except (ValueError, OverflowError) as error:
            raise RefusedError(f"{cell!r} is not a date. Write it like 2026-03-31 or 2026-03-31 14:30.") from error
        if one.date() != other.date() or not 1900 < one.year < 2200:
            raise RefusedError(f"{cell!r} is not a whole date. Write it like 2026-03-31.")
        minutes = None if offset is None else round(offset.total_seconds() / 60)
        return Moment(one.replace(tzinfo=None, microsecond=0), one.hour == other.hour, minutes)

    def _is_day_first(self, cell: str) -> bool:
        if not (found := _TWO_NUMBERS_FIRST.match(cell)):
            return False
        first, second = int(found[1]), int(found[3])
        if first != second and (self._order is None or (second if self._order == "day-first" else first) > 12):
            raise RefusedError(
                f"{cell!r} could have its day or its month first, or differs in that from other dates. "
                "Write dates like 2026-03-31, or choose the order of dates."
            )
        return self._order == "day-first"


def is_empty(cell: str) -> bool:
    return not cell or cell.casefold() in _EMPTY


def degrees(cell: str, axis: Literal["latitude", "longitude"]) -> float | None:
    """Decimal, or in degrees, minutes and seconds; with a sign or a hemisphere."""
    if is_empty(cell):
        return None
    hemispheres, most = ("NS", 90) if axis == "latitude" else ("EW", 180)
    if found := _DEGREES.fullmatch(_plain_number(cell)):
        before, sign, *parts, after = found.groups()
        whole, minutes, seconds = (float(part or 0) for part in parts)
        value, side = whole + minutes / 60 + seconds / 3600, (before or "") + (after or "")
        if side in ("", *hemispheres) and not (side and sign) and value <= most and max(minutes, seconds) < 60:
            return -value if sign == "-" or side == hemispheres[1] else value
    raise RefusedError(f"{cell!r} is not a {axis}. Write degrees like -7.3412, at most {most}.")


def utc_offset(cell: str) -> int | None:
    """In minutes."""
    if is_empty(cell):
        return None
    if found := _OFFSET.fullmatch(_plain_number(cell)):
        hours = float(found[2] or found[4] or found[6] or 0) + int(found[3] or found[5] or 0) / 60
        minutes = round(hours * 60) * (-1 if found[1] == "-" else 1)
        if -720 <= minutes <= 840 and minutes % 15 == 0:
            return minutes
    raise RefusedError(f"{cell!r} is not an offset from UTC. Write it like +1, -3 or +05:30.")


def _plain_number(cell: str) -> str:
    return cell.upper().lstrip("'").replace(",", ".").replace("\u2212", "-").replace("\u2013", "-")


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's name is ambiguous")
    return offset
