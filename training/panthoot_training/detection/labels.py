"""Photos with their boxes, as a CSV table or in the YOLO layout."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from panthoot_core.boxes import Box, Detection
from panthoot_core.errors import PanthootError
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media
from panthoot_core.tables import table_rows

KINDS = ("animal", "person", "vehicle")
"""In the order of their YOLO class numbers."""

FACE = "face"
IGNORE = "ignore"
"""A region that training treats as neither a thing nor background."""
BLANK = "blank"
"""The row of a photo that shows nothing."""

COLUMNS = ("file", "kind", "x", "y", "width", "height")


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    labels: tuple[Detection, ...]
    weight: float = 1.0
    """How often training picks this photo, relative to others."""


def read_labels(source: Path, photos: Path | None = None) -> list[LabelledPhoto]:
    """Read a YOLO folder, or a table whose file names are relative to `photos` (default: its own folder)."""
    labelled = list(_read_yolo(source)) if source.is_dir() else _read_table(source, photos or source.parent)
    if not labelled:
        raise PanthootError(f"{source} lists no photos. Give a table of boxes, or a folder with images/ and labels/.")
    return labelled


def write_labels(labelled: Iterable[LabelledPhoto], table: Path, photos: Path) -> None:
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for photo in labelled:
            name = Path(os.path.relpath(photo.path, photos)).as_posix()
            # A spreadsheet would run a name that starts like a formula.
            name = f"./{name}" if name.startswith(("=", "+", "-", "@")) else name
            rows = [[name, kind, *(f"{value:.3f}" for value in box)] for kind, box, _ in photo.labels]
            writer.writerows(rows or [[name, BLANK, "", "", "", ""]])


def _read_table(table: Path, photos: Path) -> list[LabelledPhoto]:
    labels: dict[Path, list[Detection]] = defaultdict(list)
    for where, (name, kind, *numbers) in table_rows(table, COLUMNS):
        path, kind = photos / name.replace("\\", "/"), kind.lower()
        if not path.is_file():
            raise PanthootError(f"{where}: there is no photo {path}. Names are relative to --photos.")
        if kind not in (known := (*KINDS, FACE, IGNORE, BLANK)):
            raise PanthootError(f"{where}: the kind is {kind!r}, but must be one of {', '.join(known)}.")
        labels[path] += [] if kind == BLANK else [Detection(kind, _box(_numbers(numbers, where), where), 1.0)]
    return [LabelledPhoto(path, tuple(boxes)) for path, boxes in labels.items()]


def _read_yolo(folder: Path) -> Iterator[LabelledPhoto]:
    for path in find_media(folder / "images", PHOTO_SUFFIXES):
        text = (folder / "labels" / path.relative_to(folder / "images")).with_suffix(".txt")
        rows = text.read_text(encoding="utf-8-sig").splitlines() if text.exists() else []
        labels = (_yolo_label(row, f"{text}, line {line}") for line, row in enumerate(rows, 1) if row.strip())
        yield LabelledPhoto(path, tuple(labels))


def _yolo_label(row: str, where: str) -> Detection:
    number, *numbers = row.split()
    if number not in map(str, range(len(KINDS))):
        raise PanthootError(f"{where}: the class is {number}, but must be 0 (animal), 1 (person) or 2 (vehicle).")
    return Detection(KINDS[int(number)], _box(Box.from_centre(*_numbers(numbers, where)), where), 1.0)


def _numbers(cells: Sequence[str], where: str) -> Box:
    try:
        # The values are fractions, so a comma can only be a decimal comma.
        return Box(*(float(cell.replace(",", ".")) for cell in cells))
    except (ValueError, TypeError) as error:
        raise PanthootError(f"{where}: a box is four numbers, not {' '.join(cells)!r}.") from error


def _box(box: Box, where: str) -> Box:
    if not all(-0.1 <= edge <= 1.1 for edge in box.corners((1, 1))) or min(box.clipped()[2:]) <= 0:
        raise PanthootError(f"{where}: the box is empty or outside the photo. Give fractions from 0 to 1.")
    return box.clipped()
