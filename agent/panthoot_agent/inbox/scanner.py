"""Finding the files that no event announced, without keeping a solar-powered box busy."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from panthoot_core.media.files import list_folder

THOROUGH_SHARE = 0.004
"""Of a core. Going through every file takes no more, so in a large inbox it is done less often than `scan_seconds`."""

TIMESTAMP_NS = 2_500_000_000
"""FAT counts time in steps of two seconds, so a folder this fresh may change again and keep its time."""


class Signature(NamedTuple):
    """Changes whenever a file does. The change time tells apart two cards' files of one name, size and date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path | str) -> Self | None:
        try:
            status = os.stat(path)  # noqa: PTH116  (a Path for each of 100,000 files would cost more than this)
        except OSError:
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Stamp(NamedTuple):
    """What a file keeps when it or its folder is renamed, and a copy does not."""

    modified_ns: int
    changed_ns: int
    inode: int | None

    @classmethod
    def of(cls, path: Path) -> Self | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(status.st_mtime_ns, status.st_ctime_ns, status.st_ino % 2**63)  # SQLite's integers are signed

    def is_of_same_file(self, other: "Stamp | None") -> bool:
        """Moving a file alters its change time, and FAT numbers its files anew each time that it is mounted."""
        if other is None or self.modified_ns != other.modified_ns:
            return False
        return self.changed_ns == other.changed_ns or self.inode == other.inode


class _Settled(NamedTuple):
    """A folder all of whose files were done."""

    stamp: tuple[int, ...]
    folders: list[str]
    ignored: int


class Scanner:
    """A scan passes over folders that were settled and have not changed, which adding a file makes them do.

    Only a file rewritten in place, where there are no events, has to wait for a thorough scan.
    """

    def __init__(self, folder: Path, is_done: Callable[[str, Signature], bool], clock: Callable[[], float]) -> None:
        self.ignored = 0
        """The files that the last scan found to be no clip or photo."""
        self._folder = str(folder)
        self._is_done = is_done
        self._clock = clock
        self._settled: dict[str, _Settled] = {}
        self._next_thorough = clock()

    def undone(self) -> list[Path]:
        thorough, started = self._clock() >= self._next_thorough, time.thread_time()
        if thorough:
            self._settled = {}
        found = list(map(Path, self._walk()))
        if thorough:
            self._next_thorough = self._clock() + (time.thread_time() - started) / THOROUGH_SHARE
        return found

    def _walk(self) -> Iterator[str]:
        waiting, visited, ignored = [self._folder], set(), 0
        while waiting:
            try:
                status = os.stat(folder := waiting.pop())  # noqa: PTH116
            except OSError:
                continue
            if (identity := (status.st_dev, status.st_ino)) in visited:  # a link leads back here
                continue
            visited.add(identity)
            stamp = (*identity, status.st_mtime_ns, status.st_ctime_ns)
            if (known := self._settled.get(folder)) and known.stamp == stamp:
                waiting += reversed(known.folders)
                ignored += known.ignored
                continue
            folders, files, others = list_folder(folder)
            ignored += others
            undone = [file for file in files if (seen := Signature.of(file)) and not self._is_done(file, seen)]
            if not undone and abs(time.time_ns() - status.st_mtime_ns) > TIMESTAMP_NS:
                self._settled[folder] = _Settled(stamp, folders, others)
            waiting += reversed(folders)
            yield from undone
        self.ignored = ignored
