"""The columns of the tables that people keep of their cameras, under all the names that they give them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from panthoot_cloud.errors import RefusedError
from panthoot_core.tables import Cells, Row, read_table

Columns = Mapping[str, Sequence[str]]

MAX_ROWS = 50_000

DOWNTIMES = [(f"down{number}_from", f"down{number}_until") for number in range(1, 10)]


def _with(words: str, *patterns: str) -> list[str]:
    return [pattern.format(word) for word in words.split(", ") for pattern in patterns]


def _downtime_names(number: int, ends: str) -> list[str]:
    return [
        name
        for each in {number, number if number > 1 else ""}
        for name in _with(ends, f"down{each} {{}}", f"problem{each} {{}}")
    ]


_STARTS = "start, deployment start, setup, deployed, deployment, deploy, set, installed, installation, début, inicio"
_ENDS = "end, deployment end, retrieval, retrieved, removed, removal, collected, pickup, stop, fin"
_DATES = "{} date", "date {}", "{} date time", "date time {}", "date de {}", "fecha {}", "fecha de {}"
_TIMES = "{} time", "time {}", "heure de {}", "hora {}", "hora de {}"
_UNITS = "{}", "{} dd", "decimal {}", "gps {}", "{} wgs84", "{} deg"

DEPLOYMENT_COLUMNS: Columns = {
    "station": (),
    "camera": ("camera name", "cam", "cámara"),
    "camera_id": ("cam id", "camera number", "camera no"),
    "deployment_id": (),
    "place": ("place name", "location", "location name", "lieu", "lugar"),
    "site": ("site name", "station name", "sitio"),
    "place_id": ("location id", "site id", "station id"),
    "latitude": _with("latitude, lat, latitud", *_UNITS, "{} n", "{} s", "{} north", "{} south"),
    "longitude": _with("longitude, lon, long, lng, longitud", *_UNITS, "{} e", "{} w", "{} east", "{} west"),
    "north_south": ("n/s", "lat hemisphere", "latitude hemisphere", "latitude ref"),
    "east_west": ("e/w", "lon hemisphere", "long hemisphere", "longitude hemisphere", "longitude ref"),
    "position": ("coordinates", "gps", "gps coordinates", "lat long", "lat lon"),
    "easting": ("utm x", "x utm", "utm e", "utm east", "utm easting", "x", "x coord"),
    "northing": ("utm y", "y utm", "utm n", "utm north", "utm northing", "y", "y coord"),
    "utm_zone": ("zone",),
    "start": ("from", "deployment start", "deployed", "setup", "début", "inicio", *_with(_STARTS, *_DATES)),
    "start_time": _with(_STARTS, *_TIMES),
    "end": ("until", "to", "deployment end", "retrieved", "retrieval", "fin", *_with(_ENDS, *_DATES)),
    "end_time": _with(_ENDS, *_TIMES),
    "utc_offset": ("offset", "time zone"),
    **{down: _downtime_names(number, "from, start") for number, (down, _) in enumerate(DOWNTIMES, 1)},
    **{up: _downtime_names(number, "until, to, end") for number, (_, up) in enumerate(DOWNTIMES, 1)},
}
"""With their other names, which include those of Camtrap DP, camtrapR and Wildlife Insights."""

CORRECTION_COLUMNS: Columns = {
    "station": (),
    "camera": ("camera name", "camera id"),
    "folder": ("directory", "relative path"),
    "file": ("path", "media", "file name", "file path", "media id", "image", "photo", "clip", "video"),
    "like": (),
    "from": ("start", "start date", "from date", "since"),
    "until": ("to", "end", "end date", "until date", "to date"),
    "shown": ("camera time",),
    "time": ("true time", "correct time", "actual time"),
    "hours": ("shift hours",),
    "new_camera": ("true camera",),
    "notes": ("note", "comment", "comments", "remarks", "reason"),
}


@dataclass(frozen=True)
class Sheet:
    """A table, or the one row of a form."""

    rows: list[Row]
    headings: dict[str, str]
    """By column, as the table spells each."""
    unknown: list[str] = field(default_factory=list)
    other_sheets: list[str] = field(default_factory=list)
    is_form: bool = False

    def cells(self, *columns: str) -> list[str]:
        return [cells[column] for _, cells in self.rows for column in columns]

    def ignored(self, unused: Iterable[str]) -> list[str]:
        """What is not read, with these columns that HQ knows but had no use for."""
        columns = [*self.unknown, *(self.headings[each] for each in unused if each in self.headings)]
        return [
            f"the {kind}{'s' * (len(names) > 1)} {', '.join(names)}"
            for kind, names in (("column", columns), ("sheet", self.other_sheets))
            if names
        ]


def form_row(cells: Mapping[str, str]) -> Sheet:
    return Sheet([("", Cells(cells))], {name: name for name in cells}, is_form=True)


def deployment_rows(name: str, content: bytes) -> Sheet:
    sheet = read_sheet(name, content, DEPLOYMENT_COLUMNS)
    if not sheet.headings.keys() & {"start", "start_time"}:
        others = f" These columns are not understood: {', '.join(sheet.unknown)}." if sheet.unknown else ""
        raise RefusedError(f"{name} needs a column `start`, for when each camera was set up.{others}")
    return sheet


def correction_rows(name: str, content: bytes) -> Sheet:
    """A column that is not understood may have been meant to narrow a correction, so it cannot be passed over."""
    sheet = read_sheet(name, content, CORRECTION_COLUMNS)
    if sheet.unknown:
        raise RefusedError(
            f"{name}: the column {sheet.unknown[0]!r} is not understood, and may say which files are meant. "
            f"Remove it, or give it one of these names: {', '.join(CORRECTION_COLUMNS)}. Nothing was changed."
        )
    return sheet


def read_sheet(name: str, content: bytes, columns: Columns) -> Sheet:
    table = read_table(name, content, columns, ())
    rows = list(islice(table.rows, MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        raise RefusedError(f"{name} needs 1 to {MAX_ROWS} rows under its header.")
    return Sheet(rows, table.headings, table.unknown, table.other_sheets)


@contextmanager
def at_row(where: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise RefusedError(f"{where}: {error} Nothing was changed." if where else str(error)) from error
