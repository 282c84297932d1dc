"""MegaDetector's batch format 1.6, which Timelapse reads."""

import json
from collections import defaultdict
from itertools import count, groupby
from pathlib import Path
from typing import Any

from panthoot_cloud.exports.source import ExportedFile, ExportedSighting, ExportSource
from panthoot_cloud.store.tables import Media
from panthoot_core import __version__

CATEGORIES = {"animal": "1", "person": "2", "vehicle": "3"}

ASSUMED_RATE = 30.0
"""For a clip whose report gives none. Timelapse only divides frame numbers by it, so the times come out right."""


def write(source: ExportSource, path: Path) -> None:
    """Paths start at the station's inbox; with several stations, at a folder that holds an inbox for each."""
    numbers = count(1)  # Timelapse keeps "0" for what is empty
    classes: dict[str, str] = defaultdict(lambda: str(next(numbers)))
    several = len({camera.station for camera in source.cameras.values()}) > 1
    files = source.period_files(Media.station, Media.path, Media.received_at.desc())
    with path.open("w", encoding="utf-8") as out:
        out.write('{"images": [')
        for number, ((station, name), alike) in enumerate(
            groupby(files, lambda file: (file.row.station, file.row.path))
        ):
            entry = {"file": f"{station}/{name}" if several else name, **_entry(next(alike), classes)}
            out.write(("," if number else "") + "\n" + json.dumps(entry))
            for older in alike:
                source.count("file(s) are left out because a later one has the same path", older)
        rest = {
            "info": {"format_version": "1.6", "detector": f"panthoot {__version__}"},
            "detection_categories": {number: kind for kind, number in CATEGORIES.items()},
            "classification_categories": {number: name for name, number in classes.items()},
        }
        out.write("\n],\n" + json.dumps(rest, indent=1)[1:] + "\n")


def _entry(file: ExportedFile, classes: dict[str, str]) -> dict[str, Any]:
    if file.row.status == "unreadable":
        return {"failure": file.row.error or "unreadable", "detections": None}
    rate = (file.row.frame_rate or ASSUMED_RATE) if file.row.duration else None
    detections = [
        {
            "category": CATEGORIES[seen.kind],
            "conf": round(score, 3),
            "bbox": [round(value, 4) for value in box.clipped()],
            **({"frame_number": round(t * rate)} if rate else {}),
            **_classifications(seen, classes),
        }
        for seen in file.sightings
        for t, box, score in seen.row.boxes
    ]
    if not rate:
        return {"detections": detections}
    frames = sorted({0, *(round(each.t * rate) for seen in file.sightings for each in seen.row.boxes)})
    return {"frame_rate": rate, "frames_processed": frames, "detections": detections}


def _classifications(seen: ExportedSighting, classes: dict[str, str]) -> dict[str, Any]:
    score = 1.0 if seen.label_score is None else round(seen.label_score, 3)
    return {"classifications": [[classes[seen.taxon.name], score]]} if seen.kind == "animal" else {}
