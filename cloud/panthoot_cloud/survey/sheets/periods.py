"""Births and deaths as people write them: a year, a month or a day, and perhaps only about then."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import now
from panthoot_cloud.survey.sheets.cells import is_empty
from panthoot_cloud.survey.sheets.dates import Dates

EARLIEST_YEAR = 1900

_ABOUT = re.compile(r"^(~|≈|(about|approx|around|circa|ca|c|est)\b\.?)\s*|\s*(\?|\(?\b(est|estimated?)\b\.?\)?)$", re.I)
_YEAR = re.compile(r"(\d{4})([.,]0+)?")
_MONTHS = "%Y %m", "%m %Y", "%b %Y", "%B %Y"


class Period(NamedTuple):
    period: str
    """Like 2012, 2012-05 or 2012-05-31."""
    is_estimate: bool


def is_unknown(cell: str) -> bool:
    return is_empty(cell) or cell.casefold() in ("?", "u", "unk", "unknown")


def read_period(cell: str, dates: Dates) -> Period | None:
    if is_unknown(cell := cell.strip()):
        return None
    period = _period(text := _ABOUT.sub("", cell), dates)
    tomorrow = now().date() + timedelta(days=1)  # which it already is, east of Greenwich
    if not str(EARLIEST_YEAR) <= period <= tomorrow.isoformat():
        raise RefusedError(f"{cell!r} is not between {EARLIEST_YEAR} and today. Write it like 2012 or 2012-05-31.")
    return Period(period, text != cell)


def _period(text: str, dates: Dates) -> str:
    if year := _YEAR.fullmatch(text):
        return year[1]
    for pattern in _MONTHS:
        with suppress(ValueError):
            return f"{datetime.strptime(re.sub(r'[-/. ]+', ' ', text), pattern):%Y-%m}"
    moment = dates.read(text)
    return (moment.at.date() if moment else date.min).isoformat()
