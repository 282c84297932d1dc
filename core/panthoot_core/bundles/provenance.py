"""Which pictures a model has seen, so that its bundle can say so and no test is made of them."""

import hashlib
import heapq
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from panthoot_core.errors import PanthootError
from panthoot_core.media.files import printable

MARKS = 256
"""With this many, a test that holds 2% of a set is noticed 99 times in 100."""


class PictureSet(BaseModel, frozen=True):
    name: str
    """Of its folder, without the path."""
    pictures: int
    digest: str
    """Of all their bytes, in order."""
    marks: tuple[str, ...]
    """The lowest hashes of single pictures: a random sample, by which a copy is known under any name."""

    @classmethod
    def of(cls, folder: Path, contents: Iterable[bytes]) -> Self:
        marks = list(map(_mark, contents))
        return cls(
            name=printable(folder.resolve().name),
            pictures=len(marks),
            digest=_mark("".join(marks).encode()),
            marks=tuple(heapq.nsmallest(MARKS, set(marks))),
        )

    @classmethod
    def of_files(cls, folder: Path, photos: Iterable[Path]) -> Self:
        return cls.of(folder, map(_content, photos))

    def __str__(self) -> str:
        return f"{self.name} ({self.pictures:,} pictures, {self.digest})"


def require_unseen(photos: Iterable[Path], seen: Iterable[PictureSet] | None, which: str) -> None:
    """`which` says who has seen them, as in `the embedder was trained on`."""
    holders = {mark: each for each in seen or () for mark in each.marks}
    for path in photos if holders else ():
        if holder := holders.get(_mark(_content(path))):
            raise PanthootError(
                f"{printable(path)} is in {holder}, which {which}, so the result would flatter it. "
                "Use other pictures, best of other individuals."
            )


def _content(path: Path) -> bytes:
    """A file that cannot be read is reported by whatever decodes it."""
    try:
        return path.read_bytes()
    except OSError:
        return bytes(path)


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
