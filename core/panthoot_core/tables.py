"""CSV tables as people save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from panthoot_core.errors import PanthootError


class Cells(dict[str, str]):
    """By column. One that the table lacks is not among them, but reads as empty."""

    def __missing__(self, _column: str) -> str:
        return ""


Row = tuple[str, Cells]
"""With its place, for errors."""


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def table_rows(table: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, and its cells in these columns."""
    for where, cells in read_table(str(table), table.read_bytes(), dict.fromkeys(columns, ()), columns):
        yield where, [cells[column] for column in columns]


def read_table(
    name: str, content: bytes, columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> Iterator[Row]:
    """`columns` gives each one's other names. The header is the first line that has the required ones.

    With none required, it is the first that has two of any.
    """
    try:
        lines = list(io.StringIO(content.decode("utf-8-sig"), newline=""))
    except UnicodeDecodeError as error:
        raise PanthootError(f"{name} is not UTF-8 text. Save it as CSV UTF-8.") from error
    known = {_plain(spelling): column for column, others in columns.items() for spelling in (column, *others)}
    try:
        for top, line in enumerate(lines):
            separator = max(",;\t|", key=line.count)
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [known.get(_plain(cell)) for cell in header]
            if set(required) <= set(names) and (required or len(set(names) - {None}) >= 2):
                if twice := next((each for each in names if each and names.count(each) > 1), None):
                    raise PanthootError(f"{name}, line {top + 1}: two columns give the {twice}. Remove one.")
                reader = csv.reader(lines[top + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
                for cells in reader:
                    where = f"{name}, line {top + 1 + reader.line_num}"
                    if any(map(str.strip, cells[len(header) :])):
                        raise PanthootError(
                            f"{where} has more cells than the header. Quote any that holds {separator!r}."
                        )
                    if any(map(str.strip, cells)) and cells != header:
                        given = zip_longest(names, cells, fillvalue="")
                        yield where, Cells((column, cell.strip()) for column, cell in given if column)
                return
    except csv.Error as error:
        raise PanthootError(f"{name} is not a CSV table: {error}. Check its quotation marks.") from error
    raise PanthootError(f"{name} has no header with the columns {', '.join(required or columns)}.")


def _plain(heading: str) -> str:
    """Without case, spacing, or a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", heading.casefold())
