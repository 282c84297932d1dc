"""What a file holds, by which it is known again: its bytes, the gaps in them, and its pictures without their tags."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from heapq import nlargest
from pathlib import Path

import av
from PIL import Image

from panthoot_agent.inbox.scanner import Signature
from panthoot_core.media.clip import CONTAINERS
from panthoot_core.media.files import CLIP_SUFFIXES

Gap = tuple[int, int]
"""The start and end of a run of zeros, which is what a file holds where it was preallocated and not yet written."""

GAPS_KEPT = 32
"""The longest. A copier leaves one for each of its threads."""

ESSENCE_BYTES = 16

_CHUNK = 1 << 20
_SECTOR = bytes(512)
_ZEROS = re.compile(b"\0*")

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def content_hash(path: Path, length: int, without: Sequence[Gap] = ()) -> str:
    """SHA-256 of a file's first bytes, with zeros in the given gaps."""
    digest = hashlib.sha256()
    for offset, chunk in _chunks(path, length):
        for start, end in without:
            if (first := max(start - offset, 0)) < (last := min(end - offset, len(chunk))):
                chunk[first:last] = bytes(last - first)
        digest.update(chunk)
    return digest.hexdigest()


def gaps_in(path: Path, length: int) -> list[Gap]:
    gaps: list[Gap] = []
    for offset, chunk in _chunks(path, length):
        for start, end in _zero_runs(chunk):
            goes_on = gaps and gaps[-1][1] == offset + start
            gaps.append((gaps.pop()[0] if goes_on else offset + start, offset + end))
    real = [(start, end) for start, end in gaps if end - start >= len(_SECTOR) or start < end == length]
    return nlargest(GAPS_KEPT, real, key=lambda gap: gap[1] - gap[0])


def essence_of(path: Path) -> bytes:
    """A hash of the pictures alone, which editing tags leaves as it was. Empty if they cannot be read."""
    digest = hashlib.sha256()
    with suppress(Exception):  # both libraries raise errors of nearly every kind on damage
        for piece in _packets(path) if path.suffix.lower() in CLIP_SUFFIXES else [_picture(path)]:
            digest.update(piece)
        return digest.digest()[:ESSENCE_BYTES]
    return b""


def intact(paths: Iterable[Path], digest: str) -> tuple[Path, Signature] | None:
    """The first of these that still holds these bytes."""
    for path in paths:
        with suppress(OSError):
            if (signature := Signature.of(path)) and content_hash(path, signature.size) == digest:
                return path, signature
    return None


def _chunks(path: Path, length: int) -> Iterator[tuple[int, bytearray]]:
    with path.open("rb") as file:
        for offset in range(0, length, _CHUNK):
            yield offset, bytearray(file.read(min(_CHUNK, length - offset)))


def _zero_runs(chunk: bytearray) -> Iterator[Gap]:
    """Those of a sector or more, and those at either end, which may go on in the next chunk."""
    start, last = 0, len(chunk.rstrip(b"\0"))
    while 0 <= start < last and (run := _ZEROS.match(chunk, start)):
        yield run.span()
        start = chunk.find(_SECTOR, run.end())
    yield last, len(chunk)


def _packets(path: Path) -> Iterator[bytes]:
    with av.open(path, container_options={"format_whitelist": CONTAINERS}) as container:
        yield from map(bytes, container.demux(container.streams.video[0]))


def _picture(path: Path) -> bytes:
    """A JPEG's tags all come before its first scan or after its end, so it need not be decoded."""
    with path.open("rb") as file:
        if file.read(2) != _JPEG_START:
            with Image.open(file, formats=["PNG", "TIFF", "BMP", "WEBP"]) as picture:
                return picture.tobytes()
        while (segment := file.read(4))[:2] != _JPEG_SCAN:
            if len(segment) < 4 or segment[0] != 0xFF:
                raise ValueError("no JPEG segment starts here")
            file.seek(-3 if segment[1] == 0xFF else max(int.from_bytes(segment[2:]) - 2, 0), 1)  # 0xFF is padding
        return file.read().partition(_JPEG_END)[0]
