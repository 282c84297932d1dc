"""Compiled engines on disk. Any of them can be built again, so a failure to store one is no error."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from panthoot_core.durable import write_whole

log = logging.getLogger(__name__)

UNUSED_SECONDS = 90 * 86_400
"""Storing an engine removes those that have not been loaded for this long."""

_LOCK = ".lock"


@dataclass(frozen=True)
class EngineCache:
    folder: Path | None = None

    def find(self, key: object) -> Path | None:
        """The key holds all that the engine depends on."""
        if self.folder is None or not (path := self.folder / _name(key)).is_file():
            return None
        try:
            path.touch()
        except OSError as error:
            log.debug("Cannot mark %s as used: %s", path, error)
        return path

    def store(self, key: object, content: Callable[[], bytes]) -> None:
        if self.folder is None:
            return
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in self.folder.iterdir():
                if path.name != _LOCK and path.stat().st_mtime < time.time() - UNUSED_SECONDS:
                    path.unlink()
            write_whole(self.folder / _name(key), content())
        except OSError as error:
            log.warning("Cannot keep an engine in %s (%s); it will be built again", self.folder, error.strerror)

    def decided(self, key: object, decide: Callable[[], str]) -> str:
        """What was decided before; else processes take turns, so that they all get one answer."""
        with ExitStack() as turn:
            if self.folder and not self.find(key):
                with suppress(OSError):  # `store` reports it
                    self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    turn.enter_context(FileLock(self.folder / _LOCK))
            if kept := self.find(key):
                return kept.read_bytes().decode(errors="replace")
            self.store(key, (answer := decide()).encode)
            return answer


NO_CACHE = EngineCache()


def _name(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]
