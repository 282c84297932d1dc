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

    def __str__(self) -> str:
        return f"{self.name} ({self.pictures:,} pictures, {self.digest})"


def require_unseen(photos: Iterable[Path], seen: Iterable[PictureSet], doing: str) -> None:
    """`doing` is what the model did with the sets in `seen`, such as `was trained on`."""
    holders = {mark: each for each in seen for mark in each.marks}
    for path in photos if holders else ():
        if holder := holders.get(_mark(path.read_bytes())):
            raise PanthootError(
                f"{printable(path)} is in {holder}, which the model {doing}, so the result would flatter it. "
                "Use a folder of other individuals."
            )


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
