"""A mined corpus: `faces.csv`, the tar shards that it points into, a summary and a contact sheet."""

import csv
import io
import logging
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from panthoot_core.durable import replacing
from panthoot_core.media.files import CLIP_SUFFIXES
from panthoot_core.tables import as_text
from panthoot_core.vision.pictures import from_jpeg
from panthoot_training.mining.harvest import FoundFace, Harvest

log = logging.getLogger(__name__)

TABLE = "faces.csv"
COLUMNS = (
    *("shard", "offset", "length", "media", "clip", "camera", "captured_at"),
    *("t", "track", "confidence", "time_is_guess", "species", "pixels"),
)

FACES_PER_SHARD = 10_000

SHEET_COLUMNS, SHEET_ROWS, TILE = 12, 8, 112


class Filter(NamedTuple):
    confident: float = 1.0
    """The share of the faces, by confidence, that is kept..."""
    sample: float = 1.0
    """...and the random share of those."""
    species: frozenset[str] = frozenset()
    min_pixels: int = 0
    """These two are applied first. No species stands for all."""

    def admits(self, face: FoundFace) -> bool:
        return face.pixels >= self.min_pixels and (not self.species or face.species in self.species)

    def kept(self, confidences: NDArray[np.float64]) -> NDArray[np.bool_]:
        best = np.argsort(-confidences, kind="stable")[: round(len(confidences) * self.confident)]
        kept = np.zeros(len(confidences), bool)
        kept[np.random.default_rng(0).permutation(np.sort(best))[: round(len(best) * self.sample)]] = True
        return kept


class Summary(NamedTuple):
    """The first six are a row of the paper's Table 1."""

    source: str
    videos: int
    frames: int
    resolution: str
    raw_detections: int
    filtered_detections: int
    unreadable: int
    duplicates: int
    photos: int


def write_corpus(folder: Path, source: str, harvests: Iterable[Harvest], keep: Filter) -> Summary:
    """`harvests` is gone through twice, so that the crops need not fit in memory."""
    confidences, heights, counts, species = [], Counter[int](), Counter[str](), Counter[str]()
    for each in _distinct(harvests, counts):
        confidences += [face.confidence for face in filter(keep.admits, each.faces)]
        species.update(face.species for face in each.faces)
        heights[each.height] += 1
        counts["videos" if PurePath(each.clip).suffix.lower() in CLIP_SUFFIXES else "photos"] += 1
        counts["frames"] += each.frames
    kept = keep.kept(np.array(confidences))
    log.info("Faces found: %s", ", ".join(f"{count} {name}" for name, count in species.most_common()) or "none")

    folder.mkdir(parents=True, exist_ok=True)
    for earlier in (folder / TABLE, *folder.glob("shard-*.tar")):
        earlier.unlink(missing_ok=True)
    faces = ((each, face) for each in _distinct(harvests) for face in filter(keep.admits, each.faces))
    shown = _write_faces(folder, (pair for pair, wanted in zip(faces, kept, strict=False) if wanted), int(kept.sum()))
    _sheet(shown).save(folder / "sheet.jpg", quality=85)

    resolution = f"{heights.most_common(1)[0][0]} p" if heights else ""
    sizes = counts["videos"], counts["frames"], resolution, species.total(), int(kept.sum())
    summary = Summary(source, *sizes, counts["unreadable"], counts["duplicates"], counts["photos"])
    with (folder / "summary.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([summary._fields, summary._replace(source=as_text(source))])
    return summary


def _distinct(harvests: Iterable[Harvest], counts: Counter[str] | None = None) -> Iterator[Harvest]:
    """What is left out is counted, if there is a counter."""
    seen = set()
    for each in harvests:
        if not each.error and each.media not in seen:
            seen.add(each.media)
            yield each
        elif counts is not None:
            counts["unreadable" if each.error else "duplicates"] += 1
            if each.error:
                log.warning("%s: skipped: %s", each.clip, each.error)


def _write_faces(folder: Path, faces: Iterable[tuple[Harvest, FoundFace]], count: int) -> list[bytes]:
    """The table gets its name last, so that a corpus which has one is whole. Gives some faces for the sheet."""
    for_sheet, shown = set(np.linspace(0, count - 1, SHEET_COLUMNS * SHEET_ROWS).round().tolist()), []
    with (
        replacing(folder / TABLE) as unfinished,
        unfinished.open("w", newline="", encoding="utf-8") as file,
        ExitStack() as open_shard,
    ):
        (table := csv.writer(file, lineterminator="\n")).writerow(COLUMNS)
        for number, (each, face) in enumerate(faces):
            if number % FACES_PER_SHARD == 0:
                open_shard.close()
                name = f"shard-{number // FACES_PER_SHARD:05}.tar"
                shard = open_shard.enter_context(tarfile.open(folder / name, "w", format=tarfile.USTAR_FORMAT))
            (member := tarfile.TarInfo(f"{number:09}.jpg")).size = len(face.jpeg)
            place = name, shard.offset + tarfile.BLOCKSIZE, member.size
            shard.addfile(member, io.BytesIO(face.jpeg))
            origin = each.media, as_text(each.clip), as_text(each.camera), each.captured_at
            found = f"{face.t:.3f}", face.track, f"{face.confidence:.3f}"
            table.writerow([*place, *origin, *found, str(each.time_is_guess).lower(), face.species, face.pixels])
            shown += [face.jpeg] * (number in for_sheet)
    return shown


def _sheet(jpegs: list[bytes]) -> Image.Image:
    sheet = Image.new("RGB", (SHEET_COLUMNS * TILE, max(1, -(-len(jpegs) // SHEET_COLUMNS)) * TILE))
    for place, jpeg in enumerate(jpegs):
        row, column = divmod(place, SHEET_COLUMNS)
        sheet.paste(from_jpeg(jpeg).resize((TILE, TILE)), (column * TILE, row * TILE))
    return sheet
