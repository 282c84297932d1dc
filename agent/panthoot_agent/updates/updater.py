"""Carrying out HQ's assignments beside the analysis, which goes on with the old bundle until the new one has passed."""

import logging
import queue
import shutil
import threading
from collections.abc import Callable

from panthoot_agent.updates.download import MAX_MANIFEST_BYTES, Download, SupersededError
from panthoot_core.bundles.manifest import MANIFEST, Bundle, FileEntry, Manifest
from panthoot_core.errors import PanthootError
from panthoot_core.inference.installed_bundles import InstalledBundles, find_twin
from panthoot_core.protocol.messages import Assignment, Chunk, Message

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
"""A bundle that was being tested at this many crashes is taken for their cause."""

SPARE_BYTES = 500_000_000
"""A download leaves this much of the disk for the ledger."""

RETRY_SECONDS = 30.0


class Updater:
    def __init__(
        self,
        installed_bundles: InstalledBundles,
        test: Callable[[Bundle], object],
        send: Callable[[Message], object],
        *,
        pinned: bool,
    ) -> None:
        self.activity: str | None = None
        self._installed_bundles = installed_bundles
        self._test = test
        self._send = send
        self._pinned = pinned
        self._assignment: Assignment | None = None
        self._chunks: queue.SimpleQueue[Chunk] = queue.SimpleQueue()

    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def receive(self, chunk: Chunk) -> None:
        if self.activity:
            self._chunks.put(chunk)

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(0.2):
            if (assignment := self._assignment) is None or assignment == self._installed_bundles.state().answered:
                self.activity = None
            elif self._pinned and assignment.bundle:
                self.activity = "not switching, as its `bundle` setting names a folder"
            else:
                try:
                    self._answer(assignment, stop)
                except OSError as error:
                    self.activity = f"waiting, as it cannot write the bundle: {error.strerror or error}"
                    log.error("A rollout is %s", self.activity)
                    stop.wait(RETRY_SECONDS)

    def _answer(self, assignment: Assignment, stop: threading.Event) -> None:
        try:
            manifest = self._download(assignment, stop) if assignment.bundle else None
            self.activity = "building and testing"
            self._installed_bundles.carry_out(assignment, manifest, self._counted_test)
        except SupersededError:
            return
        except OSError:
            raise
        except Exception as error:  # whatever a strange bundle does, the station carries on
            log.error("Keeping the present bundle: %s", error, exc_info=not isinstance(error, PanthootError))
            self._installed_bundles.give_up(assignment, str(error)[:1000] or type(error).__name__)
        shutil.rmtree(self._installed_bundles.downloads, ignore_errors=True)

    def _counted_test(self, bundle: Bundle) -> None:
        if self._installed_bundles.count_attempt() > MAX_ATTEMPTS:
            raise PanthootError(f"the station crashed {MAX_ATTEMPTS} times while testing {bundle.manifest.title}")
        self._test(bundle)

    def _download(self, assignment: Assignment, stop: threading.Event) -> bytes:
        """Fetch the files that no bundle here has, and give the manifest."""
        installed_bundles, bundle, history = (
            self._installed_bundles,
            str(assignment.bundle),
            self._installed_bundles.state().history,
        )

        def is_wanted() -> bool:  # a stick may bring the same bundle meanwhile, and then the rest is at hand
            return not stop.is_set() and self._assignment == assignment and installed_bundles.state().history == history

        self.activity = "downloading"
        download = Download(bundle, installed_bundles.downloads, self._send, self._chunks, is_wanted)
        content = download.fetch(MANIFEST, FileEntry(sha256=bundle, size=MAX_MANIFEST_BYTES)).read_bytes()
        manifest = Manifest.parse(content, "HQ's bundle")
        lacking = {
            name: entry
            for name, entry in manifest.needed_files.items()
            if not find_twin(entry, installed_bundles.at_hand())
        }
        left = sum(entry.size for entry in lacking.values())
        arrived = sum(path.stat().st_size for path in installed_bundles.downloads.iterdir())
        needed = left - arrived + sum(entry.size for entry in manifest.needed_files.values()) + SPARE_BYTES
        if (
            not (installed_bundles.folder_of(bundle) / MANIFEST).exists()
            and needed > shutil.disk_usage(installed_bundles.downloads).free
        ):
            raise OSError(f"it needs {needed // 10**6} MB of free disk")
        log.info("HQ assigned %s; %.1f MB of it are new here", manifest.title, left / 1e6)
        for name, entry in lacking.items():
            self.activity = f"downloading {name}; up to {left / 1e6:.1f} MB to go"
            download.fetch(name, entry)
            left -= entry.size
        return content
