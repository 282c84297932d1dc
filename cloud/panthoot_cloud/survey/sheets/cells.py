"""Coordinates, offsets and hours as people type them and spreadsheets save them. Nothing ambiguous is guessed."""

import re
from decimal import Decimal
from typing import Literal

from panthoot_cloud.errors import RefusedError

_DEGREES = re.compile(
    r"([NSEW])?\s*([+-])?(\d+(?:\.\d+)?)\s*[°º]?(?:\s*(?<=[°º\s])(\d+(?:\.\d+)?)\s*['\u2032\u2019]?"
    r"(?:\s*(?<=['\u2032\u2019\s])(\d+(?:\.\d+)?)\s*(?:[\"\u2033\u201d]|'')?)?)?\s*([NSEW])?"
)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?\s*(?:([+-])?\s*(?:(\d\d?):(\d\d)(?::00)?|(\d\d)(\d\d)|(\d\d?(?:\.\d+)?))H?)?")
_METRES = re.compile(r"(\d{1,2}([\s,.']?)\d{3}\2\d{3}|\d{3}[\s,.']?\d{3}|\d{1,5})(?:[.,](\d+))?\s*m?\s*[EN]?")
_ZONE = re.compile(r"(?:UTM|ZONE|WGS ?84|[\s/])*(\d\d?)\s*(NORTH|SOUTH|[C-HJ-NP-X])|(?:EPSG:?\s*)?32([67])(\d\d)")
_SIDES = {"N": "north|nord|norte", "S": "south|sud|sur|sul", "E": "east|est|este|leste", "W": "west|ouest|oeste|o"}
_LOOK_ALIKES = {0x2212: "-", 0x2013: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
"""The minus sign, the dash, and the full-width forms that East Asian keyboards type."""

_EMPTY = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}


def is_empty(cell: str) -> bool:
    return not cell or cell.casefold() in _EMPTY


def degrees(cell: str, axis: Literal["latitude", "longitude"], usual_side: str = "") -> float | None:
    """Decimal, or in degrees, minutes and seconds; with a sign or a hemisphere, or else on the usual side."""
    if is_empty(cell):
        return None
    hemispheres, most = ("NS", 90) if axis == "latitude" else ("EW", 180)
    if found := _DEGREES.fullmatch(_plain_number(cell)):
        before, sign, *parts, after = found.groups()
        whole, minutes, seconds = (float(part or 0) for part in parts)
        value, side = whole + minutes / 60 + seconds / 3600, (before or "") + (after or "")
        side = side or ("" if sign else usual_side)
        if side in ("", *hemispheres) and not (side and sign) and value <= most and max(minutes, seconds) < 60:
            return -value if sign == "-" or side == hemispheres[1] else value
    raise RefusedError(f"{cell!r} is not a {axis}. Write degrees like -7.3412, at most {most}.")


def side_in(text: str) -> str:
    """The one hemisphere that a heading or a cell names, as in `Latitude (S)` or `lon_west`."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    named = [side for side, names in _SIDES.items() if {side.lower(), *names.split("|")} & set(words)]
    is_convention = re.search("[+=]|neg|pos", text.lower())  # as in "S is negative"
    return named[0] if len(named) == 1 and not is_convention else ""


def metres(cell: str) -> float:
    """An easting or a northing, whose thousands may be set apart."""
    if not (found := _METRES.fullmatch(_without_exponent(cell.translate(_LOOK_ALIKES)))):
        raise RefusedError(f"{cell!r} is not a UTM coordinate. Write metres like 684100.")
    return float(re.sub(r"\D", "", found[1]) + "." + (found[3] or "0"))


def utm_zone(cell: str) -> tuple[int, bool]:
    """Its number, and whether it is the northern half. S means south, as people write it, and not the band."""
    if (found := _ZONE.fullmatch(cell.upper().strip())) and 1 <= (number := int(found[1] or found[4])) <= 60:
        return number, found[3] == "6" if found[3] else found[2][0] >= "N" and found[2][0] != "S"
    raise RefusedError(f"{cell!r} is not a UTM zone. Write it with its hemisphere, like 29N or 36S.")


def utc_offset(cell: str) -> int | None:
    """In minutes."""
    if is_empty(cell):
        return None
    if found := _OFFSET.fullmatch(_plain_number(cell)):
        whole = float(found[2] or found[4] or found[6] or 0) + int(found[3] or found[5] or 0) / 60
        minutes = round(whole * 60) * (-1 if found[1] == "-" else 1)
        if -720 <= minutes <= 840 and minutes % 15 == 0:
            return minutes
    raise RefusedError(f"{cell!r} is not an offset from UTC. Write it like +1, -3 or +05:30.")


def hours(cell: str) -> float:
    if not re.fullmatch(r"[+-]?\d{1,6}(\.\d+)?", number := _plain_number(cell)):
        raise RefusedError(f"{cell!r} is not a number of `hours`. Write it like -12 or 0.5.")
    return float(number)


def _plain_number(cell: str) -> str:
    return _without_exponent(cell.translate(_LOOK_ALIKES).upper().lstrip("'").replace(",", "."))


def _without_exponent(cell: str) -> str:
    return f"{Decimal(cell.replace(',', '.')):f}" if re.fullmatch(r"[+-]?\d([.,]\d+)?[eE][+-]\d\d?", cell) else cell
