"""Moving files out of the inbox once HQ has their reports. It is the only thing that ever touches a user's media."""

import logging
import shutil
import time
from pathlib import Path

from panthoot_agent.inbox.content import content_hash
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.ledger import Ledger
from panthoot_core.durable import replacing
from panthoot_core.errors import PanthootError
from panthoot_core.media.files import printable

log = logging.getLogger(__name__)

REST_SECONDS = 600
"""A file must have lain unchanged for this long, so that no stalled copy is still to go on with it."""

PAUSE_SECONDS = 60
FILES_AT_ONCE = 20


class Archive:
    def __init__(self, inbox: Path, folder: Path, ledger: Ledger) -> None:
        if folder.resolve().is_relative_to(inbox) or inbox.is_relative_to(folder.resolve()):
            raise PanthootError(f"archive: {folder} and the inbox must not lie inside one another.")
        self.problem: str | None = None
        self._inbox = inbox
        self._folder = folder
        self._ledger = ledger
        self._next = 0.0

    def move_some(self) -> None:
        """The folder must exist: a disk that is not mounted would otherwise be filled in on the station's own."""
        if time.monotonic() < self._next:
            return
        due = self._ledger.delivered_files(time.time_ns() - REST_SECONDS * 10**9, FILES_AT_ONCE)
        try:
            self._folder.stat()
            for path, signature, media in due:
                self._move(path, signature, media)
            self.problem = None
        except OSError as error:
            self.problem = (
                f"Files stay in the inbox, as the archive {printable(self._folder)} cannot take them: {error.strerror}"
            )
            log.error("%s", self.problem)
        if self.problem or not due:
            self._next = time.monotonic() + PAUSE_SECONDS

    def _move(self, path: Path, signature: Signature, media: str) -> None:
        if path.is_relative_to(self._inbox) and Signature.of(path) == signature:
            target = self._folder / path.relative_to(self._inbox)
            if target.exists() and not _holds(target, media):  # another card's file of the same name
                target = target.with_stem(f"{target.stem}-{media[:16]}")
            if not target.exists():
                _copy(path, target)
            if _holds(target, media) and (copied := Signature.of(target)):
                self._ledger.record_archived(target, copied, media)
                if Signature.of(path) == signature:
                    try:
                        path.unlink()
                    except OSError as error:
                        log.warning("%s is archived, but cannot be removed: %s", printable(path), error.strerror)
        self._ledger.record_archived(path, signature, media)


def _copy(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as unfinished:
        shutil.copy2(path, unfinished)


def _holds(path: Path, media: str) -> bool:
    return content_hash(path, path.stat().st_size) == media
