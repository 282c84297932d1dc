"""The vectors of photos' crops, kept so that no run embeds one twice."""

import hashlib
import os
import sqlite3
from pathlib import Path
from typing import Self

from panthoot_core.bundles.manifest import EmbedderEntry
from panthoot_core.inference.models import Embedder
from panthoot_core.media import read_picture
from panthoot_core.species.crops import body_crop
from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Box, Floats


class CropCache:
    def __init__(self, path: Path, embedder: Embedder[EmbedderEntry]) -> None:
        self.embedded = 0
        self._embedder = embedder
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
        self._database.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
               CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"""
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def vector(self, photo: Path, box: Box) -> Floats:
        """A photo that has been moved or changed counts as another."""
        status = photo.stat()
        facts = repr((self._embedder.entry.fingerprint, box, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        key = hashlib.sha256(os.fsencode(photo.resolve()) + facts.encode()).digest()
        if row := self._database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
            return vectors.unpack(row[0])
        packed = vectors.pack(self._embedder.embed([body_crop(read_picture(photo), box)])[0])
        self._database.execute("REPLACE INTO vectors VALUES (?, ?)", [key, packed])
        self.embedded += 1
        return vectors.unpack(packed)
