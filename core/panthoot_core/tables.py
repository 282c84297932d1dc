"""CSV tables as people save them."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from panthoot_core.errors import PanthootError


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def table_rows(table: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for errors, and its cells in these columns. The header is the first line that has them all."""
    try:
        lines = table.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError as error:
        raise PanthootError(f"{table} is not UTF-8 text. Save it as CSV UTF-8.") from error
    for top, line in enumerate(lines):
        separator = max(",;\t|", key=line.count)
        header = next(csv.reader([line], delimiter=separator), [])
        names = [name.strip().lower() for name in header]
        if set(columns) <= set(names):
            reader = csv.reader(lines[top + 1 :], delimiter=separator, skipinitialspace=True)
            for cells in reader:
                row = dict(zip(names, map(str.strip, cells), strict=False))
                if any(row.values()) and cells != header:
                    yield f"{table}, line {top + 1 + reader.line_num}", [row.get(column, "") for column in columns]
            return
    raise PanthootError(f"{table} has no header with the columns {', '.join(columns)}.")
