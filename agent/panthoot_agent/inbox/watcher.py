"""The inbox: which files are there, and which of them are complete."""

import logging
import os
import queue
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from watchdog.events import (
    DirCreatedEvent,
    DirMovedEvent,
    FileClosedEvent,
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

from panthoot_agent.inbox.cameras import camera_of
from panthoot_agent.inbox.scanner import Scanner, Signature
from panthoot_core.media.files import find_media, is_media

log = logging.getLogger(__name__)

STALLED_SECONDS = 60.0
"""How long a file that its writer still holds open must stay unchanged."""

EMPTY_SECONDS = 5.0
"""Some uploaders create a file well before they fill it."""

BACKLOG_FILES = 5
"""More than one trigger gives."""

_WATCHED = [FileCreatedEvent, FileModifiedEvent, FileClosedEvent, FileMovedEvent, DirCreatedEvent, DirMovedEvent]


@dataclass
class _Candidate:
    signature: Signature | None = None
    since: float = 0.0
    being_written: bool = False


@dataclass
class _Queue:
    """One camera's."""

    candidates: dict[Path, _Candidate] = field(default_factory=dict)
    settled: deque[Path] = field(default_factory=deque)
    is_backlog: bool = False


class Inbox(FileSystemEventHandler):
    """Events are only hints, as shares and newly mounted cards give none; scans and signatures decide."""

    def __init__(
        self,
        folder: Path,
        is_done: Callable[[Path | str, Signature], bool],
        settle_seconds: float,
        scan_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder = folder
        self._is_done = is_done
        self._settle_seconds = settle_seconds
        self._scan_seconds = scan_seconds
        self._clock = clock
        self._events: queue.SimpleQueue[FileSystemEvent] = queue.SimpleQueue()
        self._queues: dict[str, _Queue] = defaultdict(_Queue)
        self._scanner = Scanner(folder, is_done, clock)
        self._next_scan = clock()
        self._observer = Observer()

    def __enter__(self) -> Self:
        self.watch()
        return self

    def watch(self) -> None:
        """Anew, since a watch ends with its folder."""
        self._observer.stop()
        self._observer, self._next_scan = Observer(), self._clock()
        try:
            self._observer.schedule(self, str(self.folder), recursive=True, event_filter=_WATCHED)
            self._observer.start()
        except OSError as error:
            log.warning("Cannot watch %s (%s); scanning it every %g s instead", self.folder, error, self._scan_seconds)

    def __exit__(self, *_: object) -> None:
        self._observer.stop()

    def on_any_event(self, event: FileSystemEvent) -> None:
        self._events.put(event)  # nothing more here: an exception would end watchdog's thread

    @property
    def waiting(self) -> int:
        return sum(len(each.candidates) for each in list(self._queues.values()))

    @property
    def ignored(self) -> int:
        return self._scanner.ignored

    def backlog(self) -> dict[str, int]:
        """For each camera that is in the middle of a card, the files that are not done. Safe from any thread."""
        return {camera: max(len(each.candidates), 1) for camera, each in list(self._queues.items()) if each.is_backlog}

    def complete_files(self) -> Iterator[tuple[Path, Signature]]:
        """The files that have stopped changing, each checked just before it is yielded.

        Cameras take turns, so that one which has just seen a person does not wait behind another's card.
        """
        while True:
            self._take_events()
            if self._clock() >= self._next_scan:
                self._scan()
            turns = [(each, path) for each in list(self._queues.values()) if (path := self._next_settled(each))]
            if not turns:
                return
            for each, path in turns:
                self._take_events()
                if self._has_settled(each, path) and (signature := each.candidates.pop(path).signature):
                    yield path, signature

    def _next_settled(self, own: _Queue) -> Path | None:
        if not own.settled:
            own.settled.extend(path for path in list(own.candidates) if self._has_settled(own, path))
        own.is_backlog = len(own.candidates) >= (1 if own.is_backlog else BACKLOG_FILES)
        return own.settled.popleft() if own.settled else None

    def _take_events(self) -> None:
        while not self._events.empty():
            event = self._events.get()
            path = Path(os.fsdecode(event.dest_path or event.src_path))
            if event.is_directory:  # files may have landed in it before it was watched
                for found in find_media(path):
                    self._notice(found)
            elif candidate := self._notice(path):
                # Only Linux reports closing, and a file that was moved in is never closed.
                candidate.being_written = isinstance(event, FileModifiedEvent) and sys.platform == "linux"

    def _notice(self, path: Path) -> _Candidate | None:
        if path.is_relative_to(self.folder) and is_media(relative := path.relative_to(self.folder)):
            return self._queues[camera_of(relative) or ""].candidates.setdefault(path, _Candidate())
        return None

    def _scan(self) -> None:
        for path in self._scanner.undone():
            self._notice(path)
        self._next_scan = self._clock() + self._scan_seconds

    def _has_settled(self, own: _Queue, path: Path) -> bool:
        candidate, signature = own.candidates[path], Signature.of(path)
        if signature != candidate.signature or signature is None:
            if signature is None or not path.is_file() or self._is_done(path, signature):
                del own.candidates[path]
            candidate.signature, candidate.since = signature, self._clock()
            return False
        patience = STALLED_SECONDS if candidate.being_written else 0.0 if signature.size else EMPTY_SECONDS
        return self._clock() - candidate.since >= max(self._settle_seconds, patience)
