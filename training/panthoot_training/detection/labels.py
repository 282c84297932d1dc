"""Photos with their boxes, as a CSV table or in the layouts of other tools."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from panthoot_core.errors import PanthootError
from panthoot_core.tables import table_rows
from panthoot_core.vision.boxes import Detection
from panthoot_training.detection.layouts import read_coco, read_yolo
from panthoot_training.detection.photos import FACE, IGNORE, KINDS, LabelledPhoto, box_numbers, checked_box

BLANK = "blank"
"""The row of a photo that shows nothing."""

COLUMNS = ("file", "kind", "x", "y", "width", "height")


def read_labels(source: Path, photos: Path | None = None) -> list[LabelledPhoto]:
    """Read a YOLO folder, or a table or COCO file whose names are relative to `photos` (default: its own folder)."""
    read = read_coco if source.suffix.lower() == ".json" else _read_table
    labelled = list(read_yolo(source) if source.is_dir() else read(source, photos or source.parent))
    if not labelled:
        raise PanthootError(
            f"{source} lists no photos. Give a table, a COCO file, or a folder with images/ and labels/."
        )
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
        labels[path] += [] if kind == BLANK else [Detection(kind, checked_box(box_numbers(numbers, where), where), 1.0)]
    return [LabelledPhoto(path, tuple(boxes)) for path, boxes in labels.items()]
