"""Fetching a bundle's files from HQ through the broker, the one link that every station has."""

import queue
import time
from collections.abc import Callable
from pathlib import Path

from panthoot_core.bundles.manifest import FileEntry, describe_file
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import MAX_CHUNK_BYTES, Chunk, Fetch, Message

SMALLEST_CHUNK = 1 << 13
QUICK_SECONDS = 2.0
"""Chunks grow while they come this fast and shrink when they do not, so receipts never wait long behind one."""

FIRST_PATIENCE_SECONDS = 5.0
LONGEST_PATIENCE_SECONDS = 120.0

MAX_MANIFEST_BYTES = 20_000_000
ATTEMPTS = 3
"""At a file whose hash comes out wrong."""


class SupersededError(Exception):
    """The download is no longer wanted, or not now. What has arrived stays."""


class Download:
    def __init__(
        self,
        bundle: str,
        folder: Path,
        send: Callable[[Message], object],
        chunks: queue.SimpleQueue[Chunk],
        is_wanted: Callable[[], bool],
    ) -> None:
        self._bundle = bundle
        self._folder = folder
        self._send = send
        self._chunks = chunks
        self._is_wanted = is_wanted
        self._length = SMALLEST_CHUNK

    def fetch(self, name: str, entry: FileEntry) -> Path:
        """Into a file named by its hash, resuming where that ends."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / entry.sha256
        for _ in range(ATTEMPTS):
            with path.open("ab") as file:
                while file.tell() < entry.size and (content := self._chunk(name, file.tell())):
                    file.write(content)
                    file.flush()
            if describe_file(path).sha256 == entry.sha256:
                return path
            path.unlink()
        raise PanthootError(f"{name} arrived damaged {ATTEMPTS} times; HQ's copy may be damaged, so publish it again")

    def _chunk(self, name: str, offset: int) -> bytes:
        patience = FIRST_PATIENCE_SECONDS
        while True:
            asked = time.monotonic()
            self._send(Fetch(bundle=self._bundle, file=name, offset=offset, length=self._length))
            chunk = self._answer((self._bundle, name, offset), asked + patience)
            quick = chunk is not None and time.monotonic() - asked < QUICK_SECONDS
            self._length = min(2 * self._length, MAX_CHUNK_BYTES) if quick else max(self._length // 2, SMALLEST_CHUNK)
            if chunk and chunk.refusal:
                raise PanthootError(f"HQ cannot give {name}: {chunk.refusal}")
            if chunk:
                return chunk.content
            patience = min(2 * patience, LONGEST_PATIENCE_SECONDS)

    def _answer(self, wanted: tuple[str, str, int], deadline: float) -> Chunk | None:
        while time.monotonic() < deadline:
            if not self._is_wanted():
                raise SupersededError
            try:
                chunk = self._chunks.get(timeout=0.2)
            except queue.Empty:
                continue
            if (chunk.bundle, chunk.file, chunk.offset) == wanted:
                return chunk
        return None
