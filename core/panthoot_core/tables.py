"""Tables as people save them, as CSV or in a workbook."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from panthoot_core.errors import PanthootError

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

HEADER_WITHIN = 100
"""Lines, from the top."""

MAX_WORKBOOK_CELLS = 5_000_000
"""In one sheet, from its first cell to its last."""

_Lines = Iterator[tuple[int, list[str]]]
"""Each with its number."""


class Cells(dict[str, str]):
    """By column. One that the table lacks is not among them, but reads as empty."""

    def __missing__(self, _column: str) -> str:
        return ""


Row = tuple[str, Cells]
"""With its place, for errors."""


@dataclass(frozen=True)
class Table:
    rows: Iterator[Row]
    headings: dict[str, str]
    """By column, as the table spells each."""
    unknown: list[str]
    """The headings of the columns that are not read."""
    other_sheets: list[str]


class _Grid(NamedTuple):
    """A sheet of a workbook, or a text as one separator divides it."""

    place: str
    lines: Callable[[], _Lines]
    sheet: str | None = None


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def table_rows(path: Path, columns: Sequence[str], spare: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, and its cells in these columns. Any other column but a spare one gets a warning."""
    table = read_table(str(path), path.read_bytes(), dict.fromkeys((*columns, *spare), ()), columns)
    if unread := [*table.unknown, *(f"the sheet {each}" for each in table.other_sheets)]:
        log.warning("%s: not reading %s", path, ", ".join(unread))
    for where, cells in table.rows:
        yield where, [cells[column] for column in columns]


def read_table(name: str, content: bytes, columns: Mapping[str, Sequence[str]], required: Collection[str]) -> Table:
    """`columns` gives each one's other names. The header is the line that names the most of them."""
    known = {plain(spelling): column for column, others in columns.items() for spelling in (column, *others)}
    grids = _sheets(name, content) if PurePath(name).suffix.lower() in WORKBOOK_SUFFIXES else _texts(name, content)
    headers = (
        (grid, top, cells, [known.get(plain(cell)) for cell in cells])
        for grid in grids
        for top, cells in _head(grid)
        if any(cells)
    )
    best = max(headers, key=lambda each: len(set(each[3]) - {None}), default=None)
    if best is None or not any(best[3]):
        raise PanthootError(f"{name} has no header with columns such as {', '.join(islice(required or columns, 8))}.")
    grid, top, header, names = best
    if lacking := [each for each in required if each not in names]:
        raise PanthootError(f"{name} has no header with all its columns: {', '.join(lacking)} cannot be found.")
    headings: dict[str, str] = {}
    for column, heading in zip(names, header, strict=True):
        if column in headings:
            raise PanthootError(
                f"{grid.place} {top}: two columns give the {column}, {headings[column]!r} and {heading!r}. Remove one."
            )
        headings |= {column: heading} if column else {}

    filled = {at for number, cells in _head(grid) if number >= top for at, cell in enumerate(cells) if cell}
    titles = [heading or f"column {at + 1}" * (at in filled) for at, heading in enumerate(header)]
    return Table(
        _rows(grid, top, header, names, titles),
        headings,
        [title for column, title in zip(names, titles, strict=True) if title and not column],
        [each.sheet for each in grids if each.sheet and each is not grid],
    )


def plain(heading: str) -> str:
    """Without case, accents, spacing, or a remark in brackets."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", unicodedata.normalize("NFD", heading.casefold()))


def _rows(grid: _Grid, top: int, header: list[str], names: list[str | None], titles: list[str]) -> Iterator[Row]:
    number = top
    try:
        for number, cells in grid.lines():
            if number > top and any(cells) and cells != header:
                if any(cell and not title for cell, title in zip_longest(cells, titles)):
                    raise PanthootError(
                        f"{grid.place} {number} has more cells than the header. Quote any that holds the separator."
                    )
                given = zip_longest(names, cells, fillvalue="")
                yield f"{grid.place} {number}", Cells((column, cell) for column, cell in given if column)
    except csv.Error as error:
        raise PanthootError(f"{grid.place} {number + 1} is not CSV: {error}. Check its quotation marks.") from error


def _head(grid: _Grid) -> _Lines:
    """It ends at the first fault, since most separators are wrong. The right one meets that fault again."""
    try:
        yield from islice(grid.lines(), HEADER_WITHIN)
    except csv.Error:
        return


def sheet_lines(name: str, content: bytes) -> list[tuple[str, list[str]]]:
    """The rows of a workbook's only sheet, each with its place, for tables that may have no header."""
    if len(sheets := _sheets(name, content)) != 1:
        raise PanthootError(f"{name} has {len(sheets)} sheets with cells. Save the table as a file of its own.")
    return [(f"{sheets[0].place} {number}", cells) for number, cells in sheets[0].lines()]


def decoded(name: str, content: bytes) -> str:
    # With more than a glance at the text, the library would judge its language, and take some UTF-8 for cp1252.
    text = charset_normalizer.from_bytes(content, steps=1, chunk_size=1, cp_isolation=_ENCODINGS).best()
    if text is None:
        raise PanthootError(f"{name} is not text. Save it as CSV UTF-8, or as a workbook whose name ends in .xlsx.")
    return str(text)


def _texts(name: str, content: bytes) -> list[_Grid]:
    text = decoded(name, content)
    return [_Grid(f"{name}, line", partial(_split, text, separator)) for separator in ",;\t|"]


def _split(text: str, separator: str) -> _Lines:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _sheets(name: str, content: bytes) -> list[_Grid]:
    merges = not name.lower().endswith(".ods")
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            titles = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            sheets = [book.get_sheet_by_name(title, load_merged_cells=merges) for title in titles]
    except CalamineError as error:
        raise PanthootError(f"{name} is no readable workbook ({error}). Save it again, or as CSV.") from error
    for sheet in sheets:
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_WORKBOOK_CELLS:
            raise PanthootError(f"{name}: the sheet {sheet.name} spans over {MAX_WORKBOOK_CELLS:,} cells.")
    return [
        _Grid(f"{name}, sheet {sheet.name}, row", partial(_sheet_lines, sheet, merges), sheet.name)
        for sheet in sheets
        if sheet.height
    ]


def _sheet_lines(sheet: CalamineSheet, merges: bool) -> _Lines:
    """A cell that is merged over several rows counts in each."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[first + 1 : last + 1]:
            row[column : column + 1] = rows[first][column : column + 1]
    return ((number, [_as_typed(cell) for cell in row]) for number, row in enumerate(rows, 1))


def _as_typed(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.10f}".rstrip("0").rstrip(".")
    return str(getattr(cell, "value", cell)).strip()  # an error, such as #REF!, has its text as its value
