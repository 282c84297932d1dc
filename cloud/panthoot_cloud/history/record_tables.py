"""A table with a row for each file or record, as camtrapR and Timelapse write them."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.history.statements import Entry, Reading, Statement, Vocabulary, count_in, rows_of
from panthoot_cloud.names import counted
from panthoot_cloud.survey.sheets.catalogue_reader import ANSWERS, spelled
from panthoot_cloud.survey.sheets.cells import is_empty
from panthoot_cloud.survey.sheets.columns import Columns, Sheet, at_row
from panthoot_cloud.survey.sheets.dates import DateOrder, Dates, order_in
from panthoot_core.tables import Cells, plain, read_table

_OF_AN_ANIMAL: Columns = {
    "species": ("species name", "espèce", "especie"),
    "count": ("metadata count", "number", "number of animals", "how many", "group size", "species count"),
    "sex": ("gender", "metadata sex"),
    "age_class": ("age", "life stage", "metadata age"),
    "behaviour": ("behavior", "activity", "metadata behaviour"),
    "individual": ("individual id", "individual name"),
}
_SETS = "", "1", "2", "3", "4", "5"
"""A Timelapse template repeats its fields for each further species in a picture."""

_SPECIES = "scientific name", "common name", "animal"
"""These stand in where a table has no `Species`."""

_PLACES = "station", "place", "site", "location"
_NOTES = "note", "comment", "remark"

COLUMNS: Columns = {
    "file": ("file name", "image", "image name"),
    "folder": ("relative path", "directory"),
    "root": ("root folder", "folder"),
    "moment": ("date time", "date time original", "timestamp"),
    "date": (),
    "time": (),
    "camera": ("camera id", "camera name"),
    **dict.fromkeys((*_SPECIES, *_PLACES), ()),
    **{column: (f"{column}s",) for column in _NOTES},
    **{
        column + number: [f"{each}{number}" for each in others]
        for column, others in _OF_AN_ANIMAL.items()
        for number in _SETS
    },
}

_TALLY = "tally of "


def read_records(name: str, content: bytes, words: Vocabulary, order: DateOrder | None) -> Reading:
    """A column that is named after a species holds its count, or a tick."""
    taken = {plain(each) for column, others in COLUMNS.items() for each in (column, *others)}
    tallies = {_TALLY + word: (word,) for word in words.taxa if plain(word) not in taken}
    table = read_table(name, content, {**tallies, **COLUMNS}, ("file",))
    sheet = Sheet(list(rows_of(name, table)), table.headings, table.unknown, table.other_sheets)
    if not sheet.headings.keys() & {"moment", "date"}:
        raise RefusedError(f"{name} needs a column `DateTime`, since cameras use each file name many times.")
    if not any(column.startswith(("species", *_SPECIES, _TALLY)) for column in sheet.headings):
        raise RefusedError(f"{name} needs a column `Species`, or one for each species with its count.")

    dates = Dates(sheet.cells("moment", "date"), order or order_in(sheet.headings.values()), by_camera=True)
    entries: dict[object, Entry] = {}
    silent = 0
    for where, cells in sheet.rows:
        with at_row(where):
            if not (said := [each for each in _statements(cells, sheet.headings, words) if each]):
                silent += 1
                continue
            parts = (cells[column].replace("\\", "/").strip("/") for column in ("root", "folder", "file"))
            new = Entry(
                where, "/".join(filter(None, parts)), _time(cells, dates), _first(cells, _PLACES), cells["camera"]
            )
        entries.setdefault((new.path, new.at, new.place, new.camera), new).statements += said
    notes = [f"Passing over {counted(silent, 'row')} with no species. Those files stay to be checked."] * bool(silent)
    return Reading(list(entries.values()), notes + [f"Ignoring {each}." for each in sheet.ignored([])])


def _statements(cells: Cells, headings: Mapping[str, str], words: Vocabulary) -> Iterator[Statement | None]:
    if not any(column.startswith("species") for column in headings):
        cells["species"] = _first(cells, _SPECIES)
    note = "; ".join(cells[column] for column in _NOTES if not is_empty(cells[column]))
    for number in _SETS:
        if cells["species" + number]:
            # A table may number its species and leave the first one's other fields bare.
            bare = number == "1" and "species" not in headings
            own = {each: cells[each + number] or (cells[each] if bare else "") for each in _OF_AN_ANIMAL}
            yield words.statement(own.pop("species"), own.pop("individual"), None, note=note, **own)
    for column in headings:
        if column.startswith(_TALLY) and (cell := cells[column]):
            is_ticked = None if cell.isdecimal() else spelled(cell, ANSWERS)
            if is_ticked or (is_ticked is None and count_in(cell)):
                count = "" if is_ticked else cell
                yield words.statement(column.removeprefix(_TALLY), count=count, note=note)


def _first(cells: Cells, columns: Iterable[str]) -> str:
    return next((cells[column] for column in columns if not is_empty(cells[column])), "")


def _time(cells: Cells, dates: Dates) -> datetime | None:
    moment = dates.read(cells["date"], cells["time"]) if is_empty(cells["moment"]) else dates.read(cells["moment"])
    return moment.at if moment else None
