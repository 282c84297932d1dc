"""The crops to train on, with what is known of them without labels: their tracks, and which tracks met."""

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from panthoot_cloud.individuals.folder import natural_order
from panthoot_core.bundles.provenance import PictureSet
from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import CROP_PIXELS
from panthoot_core.media import read_picture
from panthoot_core.media.files import PHOTO_SUFFIXES, find_media
from panthoot_core.runtime.progress import progress
from panthoot_core.tables import table_rows
from panthoot_core.vision.boxes import WHOLE_FRAME
from panthoot_core.vision.pictures import Picture, cut
from panthoot_training.mining.corpus import COLUMNS, TABLE

MIN_FACES = 16

NEIGHBOURING = 2
"""In a simulation, files of one folder whose numbers are this close are taken for one track."""

CHECKED_FACES = 32


class _Entry(NamedTuple):
    file: Path
    offset: int
    length: int
    """0 stands for the whole file."""
    track: Hashable
    frame: Hashable


class FaceSet:
    """A corpus from `panthoot mine`, or any folder of head crops, in which each is a track of its own."""

    def __init__(self, folder: Path, *, simulate_tracks: bool = False) -> None:
        if not folder.is_dir():
            raise PanthootError(f"{folder} is not a folder.")
        if not (folder / TABLE).exists() and (any(folder.glob("shard-*.tar")) or (folder / "summary.csv").exists()):
            raise PanthootError(f"{folder} lacks its {TABLE}. Run `panthoot mine` again; it resumes.")
        entries = list(_mined(folder) if (folder / TABLE).exists() else _loose(folder, simulate_tracks))
        if len(entries) < MIN_FACES:
            raise PanthootError(
                f"{folder} holds {len(entries)} faces; training needs {MIN_FACES}. Give the folder that "
                "`panthoot mine` wrote, or one of head crops."
            )
        self.folder = folder
        # Arrays, so that the loader's processes share them.
        files, numbers = _numbered([entry.file for entry in entries])
        if missing := next((file for file in files if not file.is_file()), None):
            raise PanthootError(f"{folder / TABLE} names {missing.name}, which is not beside it.")
        self._files = files
        self._places = np.column_stack([numbers, *zip(*(entry[1:3] for entry in entries), strict=True)])
        self.tracks = _numbered([entry.track for entry in entries])[1]
        self.rivals = _rivals(self.tracks, [entry.frame for entry in entries])
        """For a track, those that shared a frame with it, and so are other animals."""
        self._order = self.tracks.argsort(kind="stable")
        self._starts = np.concatenate([[0], np.bincount(self.tracks).cumsum()])
        if sum(self.picture(row) is None for row in self.spread(CHECKED_FACES)) > CHECKED_FACES / 2:
            raise PanthootError(f"Most of the crops in {folder} cannot be read.")

    def __len__(self) -> int:
        return len(self.tracks)

    @cached_property
    def digest(self) -> str:
        """Of how the faces are laid out and tracked; `record` has that of their bytes."""
        return hashlib.sha256(self._places.tobytes() + self.tracks.tobytes()).hexdigest()[:16]

    @cached_property
    def record(self) -> PictureSet:
        """It reads every crop."""
        return PictureSet.of(self.folder, map(self._content, progress(range(len(self)), "Noting the faces")))

    @property
    def has_tracks(self) -> bool:
        return len(self._starts) - 1 < len(self)

    def spread(self, count: int) -> list[int]:
        return [round(row) for row in np.linspace(0, len(self) - 1, count).tolist()]

    def rows_of(self, track: int) -> np.ndarray:
        return self._order[self._starts[track] : self._starts[track + 1]]

    def picture(self, row: int) -> Picture | None:
        """None if it is corrupt."""
        file, _, length = self._places[row].tolist()
        try:
            if not length:
                return cut(read_picture(self._files[file]), WHOLE_FRAME, 2 * CROP_PIXELS)
            return Image.open(io.BytesIO(self._content(row)), formats=["JPEG"]).convert("RGB")
        except (PanthootError, OSError, ValueError, Image.DecompressionBombError):
            return None

    def _content(self, row: int) -> bytes:
        """Empty if it cannot be read."""
        file, offset, length = self._places[row].tolist()
        with suppress(OSError), self._files[file].open("rb") as opened:
            opened.seek(offset)
            return bytes(opened.read(length or -1))
        return b""


def _mined(folder: Path) -> Iterator[_Entry]:
    shards: dict[str, Path] = {}
    columns = ("shard", "offset", "length", "media", "track", "t")
    for where, (shard, offset, length, media, track, t) in table_rows(folder / TABLE, columns, COLUMNS):
        if not (offset.isdecimal() and length.isdecimal() and int(length)):
            raise PanthootError(f"{where}: the offset and the length must be whole numbers.")
        file = shards.get(shard) or shards.setdefault(shard, folder / Path(shard).name)
        yield _Entry(file, int(offset), int(length), f"{media}/{track}", f"{media}/{t}")


def _loose(folder: Path, simulate_tracks: bool) -> Iterator[_Entry]:
    track, previous = 0, (folder, -np.inf)
    for path in sorted(find_media(folder, PHOTO_SUFFIXES), key=natural_order):
        place = path.parent, float(digits[0]) if (digits := re.search(r"\d+", path.stem)) else np.nan
        track += not (simulate_tracks and place[0] == previous[0] and abs(place[1] - previous[1]) <= NEIGHBOURING)
        previous = place
        yield _Entry(path, 0, 0, track, path)


def _numbered(keys: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct keys, and each key's place among them."""
    places: dict[Any, int] = {}
    numbers = np.array([places.setdefault(key, len(places)) for key in keys])
    return list(places), numbers


def _rivals(tracks: np.ndarray, frames: Sequence[Hashable]) -> dict[int, list[int]]:
    together, rivals = defaultdict(set), defaultdict(set)
    for track, frame in zip(tracks.tolist(), frames, strict=True):
        together[frame].add(track)
    for one, other in (pair for present in together.values() for pair in permutations(present, 2)):
        rivals[one].add(other)
    return {track: sorted(others) for track, others in rivals.items()}
