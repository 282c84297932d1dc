"""The one thread of a station that reads media: it takes in files, cuts originals and archives."""

import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path

from panthoot_agent.analysis import Analysis, SamplingRate, analyse
from panthoot_agent.health import disk
from panthoot_agent.health.mount import MountCheck
from panthoot_agent.inbox.watcher import Inbox
from panthoot_agent.intake import NOBODY, Author, Intake, InterruptedAnalysisError
from panthoot_agent.intake.archive import Archive
from panthoot_agent.intake.duplicates import describe_earlier
from panthoot_agent.intake.originals import original_picture
from panthoot_agent.ledger import Ledger
from panthoot_core.errors import PanthootError
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.messages import OriginalRequest
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
FULL_SECONDS = 5.0

TIDY_SECONDS = 300.0
"""The time between looks at how much is kept of what HQ has."""

HANG_SECONDS = 300.0
"""An analysis that gives no frame for this long has hung."""

DISK_FULL = "Its disk is full. Files wait in the inbox until there is room."


class Worker:
    """Its models change only between two files."""

    def __init__(
        self,
        settings: Settings,
        selection: Selection,
        inbox: Inbox,
        ledger: Ledger,
        on_queued: Callable[[], None],
        author: Author = NOBODY,
    ) -> None:
        self.shelved = selection.installed_bundles.state()
        """As of its last look at which models to use, so that HQ hears of a rollout and its models together."""
        self.models = self._latest = selection.current()
        self.models.compile()
        self.requests: queue.SimpleQueue[OriginalRequest] = queue.SimpleQueue()
        self._settings = settings
        self._selection = selection
        self._inbox = inbox
        self._ledger = ledger
        self._on_queued = on_queued
        self._author = author
        self._mount_check = MountCheck(inbox, ledger)
        self._next_tidying = 0.0
        self._archive = settings.archive and Archive(inbox.folder, settings.archive, ledger)
        self._models_problem: str | None = None
        self._is_full = False
        self._last_frame: float | None = None
        self._answered: dict[OriginalRequest, float] = {}

    @property
    def problems(self) -> list[str]:
        found = self._is_full and DISK_FULL, self._models_problem, self._archive and self._archive.problem
        return [problem for problem in (self._mount_check.problem, *found) if problem]

    def has_hung(self) -> bool:
        return (last := self._last_frame) is not None and time.monotonic() - last > HANG_SECONDS

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(FULL_SECONDS if self._is_full else POLL_SECONDS):
            try:
                if self._between_files():
                    self._take_files(stop)
                if not (self._is_full or self._inbox.waiting or self._mount_check.problem):
                    describe_earlier(self._ledger)
                if self._archive and not self._inbox.waiting:  # a clip may need the time of the photo before it
                    self._archive.move_some()
            except sqlite3.OperationalError as error:
                log.error("Cannot write the ledger (%s); is the disk full? Files wait in the inbox.", error)
                self._is_full = True

    def _between_files(self) -> bool:
        """Says whether there is room to go on."""
        if (is_full := disk.is_full(self._settings.data)) != self._is_full:
            log.warning("The disk is full; intake pauses" if is_full else "The disk has room again; intake goes on")
        self._is_full = is_full
        self._follow_selection()
        self._mount_check.check()
        if time.monotonic() >= self._next_tidying:
            self._ledger.outbox.forget_delivered(self._settings.resend_megabytes)
            self._next_tidying = time.monotonic() + TIDY_SECONDS
        while not self.requests.empty():
            # HQ asks every minute until the answer is there, which on a slow link takes longer.
            if time.monotonic() > self._answered.get(request := self.requests.get(), 0):
                self._answered[request] = time.monotonic() + 3600
                self._ledger.outbox.add(original_picture(request, self._ledger.paths_of(request.media)))
                self._on_queued()
        return not is_full

    def _take_files(self, stop: threading.Event) -> None:
        def on_frame() -> None:
            self._last_frame = time.monotonic()
            if stop.is_set():
                raise InterruptedAnalysisError

        def analyse_file(path: Path) -> Analysis:
            try:
                on_frame()
                return analyse(path, self.models, SamplingRate.of(self._settings), on_frame=on_frame)
            finally:
                self._last_frame = None

        for path, signature in self._inbox.complete_files():
            Intake(self._inbox.folder, self._ledger, analyse_file, self.models.name, self._author).take(path, signature)
            self._on_queued()
            if stop.is_set() or not self._between_files():
                return
            if self._inbox.waiting and self._inbox.waiting % 100 == 0:
                log.info("%d files to go", self._inbox.waiting)

    def _follow_selection(self) -> None:
        shelved = self._selection.installed_bundles.state()
        try:
            if self._latest is not (latest := self._selection.current()):
                self._latest = latest
                log.info("Switched to %s, %s", latest.name, latest.compile())
                self.models, self._models_problem = latest, None
        except PanthootError as error:
            if self._models_problem != (problem := f"Keeping {self.models.name}: {error}"):
                log.error("%s", problem)
            self._models_problem = problem
        self.shelved = shelved
