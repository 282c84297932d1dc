"""A Camtrap DP package. What a machine classified in it is nobody's decision, and is only passed on."""

import io
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.history.statements import Entry, Reading, Statement, Vocabulary, rows_of
from panthoot_cloud.names import counted
from panthoot_cloud.survey.sheets.catalogue_reader import as_word
from panthoot_cloud.survey.sheets.cells import is_empty
from panthoot_cloud.survey.sheets.columns import Sheet, at_row, deployment_rows
from panthoot_core.tables import Cells, Row, read_table
from panthoot_core.vision.boxes import Box

COLUMNS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty deploymentStart
        deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth cameraTilt cameraHeading
        detectionDistance timestampIssues baitUse featureType habitat deploymentGroups deploymentTags
        deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype exifData
        favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel observationType
        cameraSetupType scientificName count lifeStage sex behavior individualID individualPositionRadius
        individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight classificationMethod classifiedBy
        classificationTimestamp classificationProbability observationTags observationComments""",
}
BOX_COLUMNS = "bboxX", "bboxY", "bboxWidth", "bboxHeight"

_REQUIRED = {
    "deployments": ("deploymentID", "deploymentStart"),
    "media": ("mediaID", "deploymentID", "timestamp", "filePath"),
    "observations": ("observationID", "deploymentID", "eventStart", "eventEnd", "observationLevel", "observationType"),
}
_DETAILS = {
    "count": "count",
    "sex": "sex",
    "age_class": "lifeStage",
    "behaviour": "behavior",
    "note": "observationComments",
}

_KEYWORDS = {
    "observationLevel": ("media", "event"),
    "observationType": ("animal", "human", "vehicle", "blank", "unknown", "unclassified"),
    "classificationMethod": ("human", "machine", ""),
}

MAX_TABLE_BYTES = 500_000_000


def tables_in(package: Path | zipfile.Path) -> dict[str, bytes]:
    """Of a folder or a zip archive, which may hold the package in one folder."""
    folders = [package, *(each for each in package.iterdir() if each.is_dir())]
    folder = next((each for each in folders if (each / "observations.csv").is_file()), package)
    tables = {}
    for name in COLUMNS:
        if not (path := folder / f"{name}.csv").is_file():
            raise RefusedError(f"That is no Camtrap DP package: it has no {name}.csv.")
        with path.open("rb") as file:
            tables[name] = file.read(MAX_TABLE_BYTES + 1)
        if len(tables[name]) > MAX_TABLE_BYTES:
            raise RefusedError(f"{name}.csv has more than {MAX_TABLE_BYTES // 10**6} MB. Import the package in parts.")
    return tables


def tables_in_zip(name: str, content: bytes) -> dict[str, bytes]:
    try:
        return tables_in(zipfile.Path(io.BytesIO(content)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RefusedError(f"{name} is no readable zip archive ({error}).") from error


def read_package(tables: Mapping[str, bytes], words: Vocabulary) -> Reading:
    package = _Package(tables)
    events, unused = defaultdict(list), 0
    for where, cells in _rows(tables, "observations"):
        with at_row(where):
            cells |= {column: _keyword(column, cells[column]) for column in _KEYWORDS}
            said = _statement(cells, words)
            unused += said is None
            if cells["observationLevel"] == "event":
                key = cells["deploymentID"], _moment(cells["eventStart"]), _moment(cells["eventEnd"])
                events[key].append((where, cells, said))
                continue
            if (entry := package.by_id.get(cells["mediaID"])) is None:
                raise RefusedError(f"media.csv has no mediaID {cells['mediaID']!r}.")
        entry.statements += [said] if said else []
        entry.original.setdefault("observations", []).append(_filled(cells))
    for number, (key, rows) in enumerate(events.items()):
        with at_row(rows[0][0]):
            files = package.files_of_event(rows[0][0], *key)
        for entry in files:
            entry.event = entry.event or str(number)
            entry.event_statements += [said for _, _, said in rows if said]
        files[-1].ends_event = True
        files[-1].original.setdefault("observations", []).extend(_filled(cells) for _, cells, _ in rows)
    note = f"Passing over {counted(unused, 'observation')} by a machine, or of something unknown."
    deployments = deployment_rows("deployments.csv", tables["deployments"])
    package.include_last_files(deployments)
    return Reading(package.entries, [note] * bool(unused), deployments)


class _Package:
    """Its files, with their times by their deployment's clock."""

    def __init__(self, tables: Mapping[str, bytes]) -> None:
        self._deployments = {cells["deploymentID"]: cells for _, cells in _rows(tables, "deployments")}
        self._files: dict[str, list[Entry]] = defaultdict(list)
        self.entries: list[Entry] = []
        self.by_id: dict[str, Entry] = {}
        for where, cells in _rows(tables, "media"):
            with at_row(where):
                path = PurePosixPath("" if "://" in cells["filePath"] else cells["filePath"].replace("\\", "/"))
                name = cells["fileName"] or cells["filePath"].rpartition("/")[2]
                entry = self._add(where, str(path.parent / name), cells["deploymentID"], _moment(cells["timestamp"]))
            entry.original["media"] = _filled(cells)
            self.by_id[cells["mediaID"]] = entry
            self._files[cells["deploymentID"]].append(entry)
        for files in self._files.values():
            files.sort(key=_time_of)

    def files_of_event(self, where: str, deployment: str, start: datetime, end: datetime) -> Sequence[Entry]:
        """One with no file gets an entry that matches none."""
        files, (first, last) = self._files[deployment], (self._local(deployment, each) for each in (start, end))
        within = files[bisect_left(files, first, key=_time_of) : bisect_right(files, last, key=_time_of)]
        return within or [self._add(where, "", deployment, start)]

    def include_last_files(self, deployments: Sheet) -> None:
        """The standard's deployments include their end, which is often the time of a file. HQ's stop before it."""
        starts = set(deployments.cells("start"))
        for where, cells in deployments.rows:
            if (files := self._files[name := cells["deployment_id"]]) and cells["end"] and cells["end"] not in starts:
                with at_row(where):
                    if self._local(name, end := _moment(cells["end"])) == files[-1].at:
                        cells["end"] = (end + timedelta(seconds=1)).isoformat()

    def _add(self, where: str, path: str, deployment: str, at: datetime) -> Entry:
        local, cells = self._local(deployment, at), self._deployments[deployment]
        place = cells["locationName"] or cells["locationID"] or cells["cameraID"] or deployment
        entry = Entry(where, path, local, place, cells["cameraID"], original={"deployment": deployment})
        self.entries.append(entry)
        return entry

    def _local(self, deployment: str, at: datetime) -> datetime:
        if deployment not in self._deployments:
            raise RefusedError(f"deployments.csv has no deploymentID {deployment!r}.")
        return at.astimezone(_moment(self._deployments[deployment]["deploymentStart"]).tzinfo).replace(tzinfo=None)


def _rows(tables: Mapping[str, bytes], name: str) -> Iterator[Row]:
    """Without the files' EXIF, which may hold exact positions. R writes NA in an empty cell."""
    columns = dict.fromkeys((each for each in COLUMNS[name].split() if each != "exifData"), ())
    for where, cells in rows_of(f"{name}.csv", read_table(f"{name}.csv", tables[name], columns, _REQUIRED[name])):
        yield where, Cells((column, cell) for column, cell in cells.items() if not is_empty(cell))


def _statement(cells: Cells, words: Vocabulary) -> Statement | None:
    if cells["classificationMethod"] == "machine":
        return None
    kind = cells["observationType"]
    species = (cells["scientificName"] or kind) if kind == "animal" else kind
    details = {detail: cells[column] for detail, column in _DETAILS.items()}
    return words.statement(species, cells["individualID"], _box(cells), **details)


def _keyword(column: str, cell: str) -> str:
    if (word := as_word(cell)) not in _KEYWORDS[column]:
        raise RefusedError(f"{cell!r} is no {column}. Write {' or '.join(filter(None, _KEYWORDS[column]))}.")
    return word


def _box(cells: Cells) -> Box | None:
    if not all(sides := [cells[column] for column in BOX_COLUMNS]):
        return None
    try:
        box = Box(*map(float, sides))
    except ValueError:
        box = None
    if box is None or not all(0 <= side <= 1 for side in box):
        raise RefusedError(f"{', '.join(sides)} is not a box. Give four fractions of the frame.")
    return box.clipped() if box.area else None


def _moment(cell: str) -> datetime:
    try:
        at = datetime.fromisoformat(cell)
    except ValueError:
        at = None
    if at is None or at.tzinfo is None or not 1900 < at.year < 2200:
        raise RefusedError(f"{cell!r} is not a time of Camtrap DP. Write it like 2026-03-31T14:30:00+01:00.")
    return at


def _time_of(entry: Entry) -> datetime:
    return entry.at or datetime.min


def _filled(cells: Cells) -> dict[str, str]:
    return {column: cell for column, cell in cells.items() if cell}
