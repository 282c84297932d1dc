"""Dates and times as people type them and spreadsheets save them. Nothing ambiguous is guessed."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from dateutil import parser

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import now
from panthoot_cloud.survey.cameras.clocks import EARLIEST
from panthoot_cloud.survey.sheets.cells import is_empty

DateOrder = Literal["day-first", "month-first", "year-first"]

SURVEY = timedelta(days=730)
"""Two-digit years that lie further ahead than this, or spread wider where another order does not, were misread."""

_THREE_NUMBERS = re.compile(r"(?:[^\W\d]+\W+|\d\d?:[\d:]+\s+)?((\d\d?)([/. -])\s?(\d\d?)\3\s?(\d{4}|\d\d))(?![\d:])")
"""After the day of the week or the time, if those come first."""

_PLAIN = re.compile(r"20\d\d-\d\d-\d\d ([01]\d|2[0-3]):\d\d:\d\d")
_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30)
_DAY_FRACTION = re.compile(r"0[.,]\d{3,}|0[.,](5|25|75)")
_TIME_OF_DAY = re.compile(r"(\d\d?)(?:\s?[:.h]\s?)?(\d\d)?(?:[:.](\d\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?|h|hrs?)?")
_ORDERS_IN_HEADINGS: dict[DateOrder, str] = {
    "day-first": r"\b(dd?|jj)\W?mm?\W?(yy|aa)",
    "month-first": r"\bmm?\W?dd?\W?yy",
    "year-first": r"\byy\W?mm\W?dd",
}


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
    """Reads the dates of one table, which all have year, month and day in the same order."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None = None, *, by_camera: bool = False) -> None:
        """A camera's clock may show any year."""
        self._by_camera = by_camera
        self._orders = {order} if order else _possible_orders(cells)

    def read(self, cell: str, time_of_day: str = "") -> Moment | None:
        """With the time from a column of its own, if there is one."""
        if is_empty(cell):
            if is_empty(time_of_day):
                return None
            raise RefusedError(f"The time {time_of_day!r} has no date.")
        moment = self._moment(cell)
        if is_empty(time_of_day):
            return moment
        at = datetime.combine(moment.at, _time_of_day(time_of_day))
        if moment.at.time() not in (time.min, at.time()):
            raise RefusedError(f"{cell!r} and {time_of_day!r} give two times of day. Keep one.")
        return Moment(at, True, moment.utc_offset)

    def _moment(self, cell: str) -> Moment:
        if _PLAIN.fullmatch(cell):  # a table of files has many, and dateutil is slow
            with suppress(ValueError):
                return Moment(datetime.fromisoformat(cell), True, None)
        if _SERIAL.fullmatch(cell):
            days = float(cell.replace(",", "."))
            return Moment(_SERIAL_ZERO + timedelta(seconds=round(days * 86_400)), not days.is_integer(), None)
        text = re.sub(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", self._year_first(cell))  # EXIF's spelling
        text = re.sub(r"(UTC|GMT)\s*(?=[+-])", "", text)  # dateutil would take the sign for POSIX's, which is reversed
        try:
            # Whatever the cell does not give comes out differently under two defaults.
            one, other = (
                parser.parse(text, default=each, tzinfos=_zone)
                for each in (datetime(2000, 1, 1), datetime(2004, 3, 3, 1))
            )
            offset = one.utcoffset()
        except (ValueError, OverflowError) as error:
            raise RefusedError(f"{cell!r} is not a date. Write it like 2026-03-31 or 2026-03-31 14:30.") from error
        if one.date() != other.date() or not 1900 < one.year < 2200 or re.match(r"\d{6}\b", cell):
            raise RefusedError(f"{cell!r} is not a whole date. Write it like 2026-03-31.")
        if not (self._by_camera or str(one.year) in cell or _is_likely([one.date()])):
            raise RefusedError(f"{cell!r} would be {one:%Y-%m-%d}. Write its year in full, like 2026-03-31.")
        minutes = None if offset is None else round(offset.total_seconds() / 60)
        return Moment(one.replace(tzinfo=None, microsecond=0), one.hour == other.hour, minutes)

    def _year_first(self, cell: str) -> str:
        if not (found := _THREE_NUMBERS.match(cell)):
            return cell
        if not (readings := _readings(found)):
            raise RefusedError(f"{cell!r} is not a date. Write it like 2026-03-31.")
        if len(days := {day for order, day in readings.items() if order in self._orders}) != 1:
            first = "its day or its month" if "year-first" not in self._orders else "its year, its day or its month"
            raise RefusedError(
                f"{cell!r} could have {first} first, or differs in that from other dates. "
                "Write dates like 2026-03-31, or choose the order of dates."
            )
        return f"{days.pop()} {cell[: found.start(1)]} {cell[found.end(1) :]}"


def order_in(headings: Iterable[str]) -> DateOrder | None:
    """As in `Start (dd/mm/yyyy)`."""
    text = " ".join(headings).lower()
    named = [order for order, pattern in _ORDERS_IN_HEADINGS.items() if re.search(pattern, text)]
    return named[0] if len(named) == 1 else None


def _possible_orders(cells: Iterable[str]) -> set[DateOrder]:
    found = [match for cell in cells if (match := _THREE_NUMBERS.match(cell))]
    readings = [each for each in map(_readings, found) if each]
    days = {
        order: [each[order] for each in readings]
        for order in _ORDERS_IN_HEADINGS
        if all(order in each for each in readings)
    }
    if readings and "year-first" in days:
        days = {order: each for order, each in days.items() if _is_likely(each)} or days
        close = {order for order, each in days.items() if max(each) - min(each) <= SURVEY}
        if close == {"year-first"}:
            return close
        if close and "year-first" not in close:
            days.pop("year-first", None)
    if "day-first" in days and any(each[3] == "." for each in found):
        return {"day-first"}
    return set(days)


def _readings(found: re.Match[str]) -> dict[DateOrder, date]:
    first, second, third = found[2], found[4], found[5]
    parts: dict[DateOrder, tuple[str, str, str]] = {
        "day-first": (third, second, first),
        "month-first": (third, first, second),
        "year-first": (first, second, third),
    }
    readings = {}
    for order, (year, month, day) in parts.items():
        with suppress(ValueError):
            readings[order] = datetime.strptime(
                f"{year} {month} {day}", "%Y %m %d" if len(year) > 2 else "%y %m %d"
            ).date()
    return readings


def _is_likely(days: Collection[date]) -> bool:
    return EARLIEST.date() <= min(days) and max(days) <= (now() + SURVEY).date()


def _time_of_day(cell: str) -> time:
    if _DAY_FRACTION.fullmatch(cell):
        return (_SERIAL_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))).time()
    text = re.sub(r"^(1899-12-3[01]|1900-01-0[01])[ T]", "", cell)  # the date that spreadsheets give a bare time
    if found := _TIME_OF_DAY.fullmatch(f"0{text}" if re.fullmatch(r"\d{3}", text) else text.lower()):
        hour, minute, second = (int(part or 0) for part in found.groups()[:3])
        with suppress(ValueError):
            return time(hour % 12 + 12 * (found[4] == "p") if found[4] and hour <= 12 else hour, minute, second)
    raise RefusedError(f"{cell!r} is not a time of day. Write it like 14:30.")


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's name is ambiguous")
    return offset
