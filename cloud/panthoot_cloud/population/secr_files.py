"""The capture and trap files of secr, as text or as a spreadsheet saves them."""

import csv
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.captures import Capture, Reals, Sex, Survey
from panthoot_core.tables import HEADER_WITHIN, WORKBOOK_SUFFIXES, decoded, plain, sheet_lines

MAX_BYTES = 50_000_000
MAX_OCCASIONS = 20_000
MAX_PLACES = 5000
MAX_SESSIONS = 100
MAX_NUMBER = 1e9

LEAST_SPAN = 30.0
"""In metres. Detectors that seem closer than this are given in degrees or kilometres."""

SAME_POSITION = 0.5
"""Metres between a capture's coordinates and its detector's."""

NOBODY = "NONE"
"""secr's individual for a session without captures. Its occasion is the session's last."""

_PLACE = "detector detectorid trap trapid trapname station stationid place site camera cameraid"
_X, _Y = "x easting east utmx utme xcoord", "y northing north utmy utmn ycoord"
_TRAP_COLUMNS = {"place": f"{_PLACE} id name", "x": _X, "y": _Y}
_CAPTURE_COLUMNS = {
    "session": "session sessionid sess period season year survey",
    "individual": "id individual individualid animal animalid name",
    "occasion": "occasion occ day",
    "place": _PLACE,
    "x": _X,
    "y": _Y,
}
_SEXES: dict[str, Sex] = {
    "f": "female",
    "female": "female",
    "femelle": "female",
    "m": "male",
    "male": "male",
}
_UNKNOWN = {"", "na", "u", "unk", "unknown", "inconnu"}


class _Line(NamedTuple):
    where: str
    cells: list[str]

    def refused(self, reason: str) -> RefusedError:
        return RefusedError(f"{self.where}: {reason}")

    def text(self, column: int, what: str) -> str:
        if column >= len(self.cells) or not self.cells[column]:
            raise self.refused(f"the {what} is missing. A line that is no data must start with #.")
        return self.cells[column]

    def number(self, cell: str, what: str) -> float:
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
            raise self.refused(f"the comma in the {what} {cell!r} may mark decimals or thousands. Use a point or none.")
        try:
            number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            number = math.nan
        if not abs(number) < MAX_NUMBER:
            raise self.refused(f"the {what} {cell!r} is not a number. A line that is no data must start with #.")
        return number

    def position(self, x: int, y: int) -> list[float]:
        return [self.number(self.text(column, axis), axis) for column, axis in ((x, "x"), (y, "y"))]


class _Traps(NamedTuple):
    path: Path
    rows: dict[str, int]
    positions: Reals
    usage: Reals | None


@dataclass
class _Session:
    name: str
    traps: _Traps
    occasions: int = 1
    captures: set[Capture] = field(default_factory=set)
    sexes: dict[str, Sex] = field(default_factory=dict)
    infants: set[str] = field(default_factory=set)

    def survey(self) -> Survey:
        _, rows, positions, usage = self.traps
        usage = np.ones((len(rows), self.occasions)) if usage is None else usage
        return Survey(list(rows), positions, usage, self.captures, self.sexes, self.infants, self.name)


def read_surveys(captures: Path, traps: Sequence[Path]) -> list[Survey]:
    """One for each session, in the order of their names. There is one trap file for all, or one for each."""
    layouts = [_read_traps(path) for path in traps]
    columns, lines = _under_header(_lines(captures), _CAPTURE_COLUMNS, ("individual", "occasion"))
    if not lines:
        raise RefusedError(f"{captures} has no captures. Each line is: session, individual, occasion, detector.")
    columns = columns or _capture_columns(lines, layouts)
    if "place" not in columns and not {"x", "y"} <= columns.keys():
        raise RefusedError(f"{captures}: the header names no detector. Call that column `detector`.")
    for what in columns.keys() & {"session", "individual"}:
        _require_one_spelling(lines, columns[what], what)
    by_session = defaultdict(list)
    for line in lines:
        by_session[line.text(columns["session"], "session") if "session" in columns else ""].append(line)
    if len(by_session) > MAX_SESSIONS:
        raise RefusedError(f"{captures} has over {MAX_SESSIONS} sessions. The first column must be the session.")
    if len(layouts) not in (1, len(by_session)):
        raise RefusedError(f"{captures} has {len(by_session)} session(s). Give one trap file, or one for each.")

    sex_column, surveys = _sex_column(lines, columns), []
    for number, name in enumerate(sorted(by_session, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))):
        session = _Session(name, layouts[number % len(layouts)])
        for line in by_session[name]:
            _add(session, line, columns, sex_column)
        surveys.append(session.survey())
    return surveys


def _capture_columns(lines: list[_Line], layouts: list[_Traps]) -> dict[str, int]:
    """The fourth column is a detector, unless it and the fifth are a detector's coordinates."""
    columns = {"session": 0, "individual": 1, "occasion": 2}
    cells = [line.cells[3:5] for line in lines if line.cells[1:2] != [NOBODY]]
    named = sum(any(each[0] in layout.rows for layout in layouts) for each in cells if each)
    numeric = all(len(each) == 2 and re.fullmatch(r"[-+\d.,eE]+", "".join(each)) for each in cells)
    return columns | ({"x": 3, "y": 4} if numeric and 2 * named < len(cells) else {"place": 3})


def _require_one_spelling(lines: list[_Line], column: int, what: str) -> None:
    """A slip of the hand would otherwise add an animal or a period."""
    spellings: dict[str, str] = {}
    for line in lines:
        name = line.text(column, what)
        if (earlier := spellings.setdefault(re.sub(r"[\s\0]|[.,]$", "", name.casefold()), name)) != name:
            raise line.refused(f"is the {what} {name!r} the same as {earlier!r}? Spell them alike, or further apart.")


def _sex_column(lines: list[_Line], columns: Mapping[str, int]) -> int | None:
    """secr's covariates have no names, so it is the first that holds only sexes."""
    found = defaultdict(set)
    for line in lines:
        for column, cell in enumerate(line.cells):
            found[column].add(cell)
    words = {column: set(map(plain, cells)) - _UNKNOWN for column, cells in found.items()}
    return next((at for at, used in words.items() if at not in columns.values() and used and used <= set(_SEXES)), None)


def _add(session: _Session, line: _Line, columns: Mapping[str, int], sex_column: int | None) -> None:
    traps, individual = session.traps, line.text(columns["individual"], "individual")
    occasion = line.number(line.text(columns["occasion"], "occasion"), "occasion")
    last = MAX_OCCASIONS if traps.usage is None else traps.usage.shape[1]
    if not (occasion.is_integer() and 1 <= occasion <= last):
        usage = "" if traps.usage is None else f", for which {traps.path} has usage"
        raise line.refused(f"the occasion must be a whole number from 1 to {last}{usage}, not {occasion:g}.")
    session.occasions = max(session.occasions, int(occasion))
    if individual == NOBODY:
        return
    if individual == "NA":
        raise line.refused("NA names no individual. Leave out animals that were not identified.")
    capture = Capture(individual, _place(line, columns, traps), int(occasion) - 1)
    if traps.usage is not None and not traps.usage[traps.rows[capture.place], capture.occasion]:
        raise line.refused(f"{traps.path} says that {capture.place} did not work on occasion {occasion:g}.")
    session.captures.add(capture)

    covariates = {at: plain(cell) for at, cell in enumerate(line.cells) if at not in columns.values()}
    sex = next((_SEXES.get(word) for at, word in covariates.items() if at == sex_column), None)
    if sex and session.sexes.setdefault(individual, sex) != sex:
        raise line.refused(f"{individual} is {sex} here, and {session.sexes[individual]} on an earlier line.")
    if "infant" in covariates.values():
        session.infants.add(individual)


def _place(line: _Line, columns: Mapping[str, int], traps: _Traps) -> str:
    if "place" in columns:
        if (place := line.text(columns["place"], "detector")) not in traps.rows:
            raise line.refused(f"{traps.path} has no detector {place!r}. The order is: session ID occasion detector.")
        return place
    distances = np.hypot(*(traps.positions - line.position(columns["x"], columns["y"])).T)
    if distances.min() > SAME_POSITION:
        raise line.refused(f"{traps.path} has no detector of this name, or at these coordinates.")
    return list(traps.rows)[int(distances.argmin())]


def _read_traps(path: Path) -> _Traps:
    columns, lines = _under_header(_lines(path), _TRAP_COLUMNS, ("x", "y"))
    if not 1 < len(lines) <= MAX_PLACES:
        raise RefusedError(f"{path} must have 2 to {MAX_PLACES} detectors. Each line is: detector, x, y, usage.")
    x, y = columns.get("x", 1), columns.get("y", 2)
    if "place" not in columns and min(x, y) == 0:  # R writes no heading over the names of rows
        x, y = x + 1, y + 1
    positions = np.array([line.position(x, y) for line in lines])
    name = columns.get("place", 0)
    rows: dict[str, int] = {}
    for row, line in enumerate(lines):
        if rows.setdefault(place := line.text(name, "detector"), row) != row:
            raise line.refused(f"the detector {place} is listed twice.")
    distinct = np.unique(positions, axis=0)
    if np.ptp(positions, axis=0).max() < LEAST_SPAN or np.median(KDTree(distinct).query(distinct, [2])[0]) < 1:
        raise RefusedError(f"{path}: x and y look like degrees or kilometres. Give them in metres, such as UTM.")
    return _Traps(path, rows, positions, _usage(lines, max(name, x, y) + 1))


def _usage(lines: list[_Line], first: int) -> Reals | None:
    """A number for each occasion, or 0s and 1s run together. Covariates follow a slash, and are not used."""
    rows = [_usage_words(line, first) for line in lines]
    if not (words := [word for row in rows for word in row]):
        return None
    is_run = len(words) == len(rows) or any(re.fullmatch(r"0.+|.{4,}", word) for word in words)
    if is_run and not "".join(words).strip("01"):
        rows = [list("".join(row)) for row in rows]
    if (occasions := max(map(len, rows))) > MAX_OCCASIONS:
        raise lines[0].refused(f"a survey may have {MAX_OCCASIONS} occasions, not {occasions}.")
    usage = []
    for line, row in zip(lines, rows, strict=True):
        usage.append([line.number(word, "usage (put / before covariates)") for word in row])
        if len(row) != occasions:
            raise line.refused(f"this has usage for {len(row)} occasions, and another line for {occasions}.")
        if min(usage[-1]) < 0:
            raise line.refused("usage cannot be negative.")
    return np.array(usage)


def _usage_words(line: _Line, first: int) -> list[str]:
    text = "\n".join(line.cells[first:]).partition("/")[0].rstrip()
    if text and "" in text.split("\n"):
        raise line.refused("a cell of usage is empty. Write 0 where the detector did not work.")
    return text.split()


def _under_header(
    lines: list[_Line], columns: Mapping[str, str], required: Sequence[str]
) -> tuple[dict[str, int], list[_Line]]:
    """Where the header, if there is one, has each column; and the lines after it."""
    known = {spelling: column for column, spellings in columns.items() for spelling in spellings.split()}
    for top, header in enumerate(lines[:HEADER_WITHIN]):
        found = {known[word]: at for at, word in reversed(list(enumerate(map(plain, header.cells)))) if word in known}
        if all(column in found for column in required):
            if found.get("individual") == 1 and header.cells[0] and 0 not in found.values():
                found.setdefault("session", 0)  # secr's order, under a heading of the user's own
            return found, [line for line in lines[top + 1 :] if line.cells != header.cells]
    return {}, lines


def _lines(path: Path) -> list[_Line]:
    if path.stat().st_size > MAX_BYTES:
        raise RefusedError(f"{path} is over {MAX_BYTES // 10**6} MB, which is more than any survey.")
    read = sheet_lines if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_lines
    lines = (
        _Line(where, [unicodedata.normalize("NFKC", cell) for cell in cells])
        for where, cells in read(str(path), path.read_bytes())
    )
    return [line for line in lines if any(line.cells) and not line.cells[0].startswith("#")]


def _text_lines(name: str, content: bytes) -> Iterator[tuple[str, list[str]]]:
    for number, whole in enumerate(decoded(name, content).splitlines(), 1):
        line = re.split(r"(?:^|\s)#", whole, maxsplit=1)[0].strip()
        try:
            yield f"{name}, line {number}", _cells(line)
        except csv.Error as error:
            raise RefusedError(f"{name}, line {number} cannot be read: {error}.") from error


def _cells(line: str) -> list[str]:
    """Commas divide cells unless they are the decimal marks of a line that something else divides."""
    for separator in ";\t,":
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        is_decimal = separator == "," and re.search(r"\s-?\d+,\d+(\s|$)", line)
        is_mixed = separator == "\t" and any(re.fullmatch(r"-?[\d.]+ +\S.*", cell) for cell in cells[:3])
        if len(cells) >= 3 and not is_decimal and not is_mixed:
            return [cell for cell in cells if cell or separator != "\t"]
    return next(csv.reader([" ".join(line.split())], delimiter=" "))
