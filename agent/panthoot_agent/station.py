"""The station at work: complete files go from the inbox through intake; uplink, updater and heartbeat run beside."""

import logging
import sqlite3
import threading
from functools import partial
from pathlib import Path

from panthoot_agent.analysis import Analysis, Pace, analyse
from panthoot_agent.heartbeat import beat
from panthoot_agent.inbox import Inbox
from panthoot_agent.intake import Intake, InterruptedAnalysisError
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.updater import Updater
from panthoot_agent.uplink import Uplink
from panthoot_core.errors import PanthootError
from panthoot_core.link import Broker
from panthoot_core.messages import StationStatus
from panthoot_core.running import exclusive, run_together
from panthoot_core.selection import Selection
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1


def run_station(folder: Path, settings: Settings, selection: Selection, broker: Broker, stop: threading.Event) -> None:
    """Work until `stop` is set. A clip that is half analysed then is taken again at the next start."""
    data = settings.private_data()
    with (
        exclusive(data, "station"),
        Ledger(data / LEDGER_FILE) as ledger,
        Inbox(folder, ledger.has_file, settings.settle_seconds, settings.scan_seconds) as inbox,
    ):
        uplink = Uplink(settings.station, broker, ledger)
        updater = Updater(selection.shelf, selection.test, uplink.send, pinned=bool(settings.bundle))
        uplink.on_assignment, uplink.on_chunk = updater.assign, updater.receive
        worker = _Worker(settings, selection, inbox, ledger, uplink)

        def status() -> StationStatus:
            shelved = selection.shelf.state()
            return StationStatus(
                bundle=worker.models.name,
                backend=worker.models.compile(),
                problems=(*selection.problems, *worker.problems),
                answered=shelved.answered,
                failure=shelved.failure,
                activity=updater.activity,
            )

        run_together(stop, uplink.run, updater.run, partial(beat, uplink, status), worker.run)


class _Worker:
    """Takes in files. Its models change only between two of them."""

    def __init__(self, settings: Settings, selection: Selection, inbox: Inbox, ledger: Ledger, uplink: Uplink) -> None:
        self.models = self._latest = selection.current()
        self.models.compile()
        self.problems: list[str] = []
        self._settings = settings
        self._selection = selection
        self._inbox = inbox
        self._ledger = ledger
        self._uplink = uplink

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            try:
                self._follow_selection()
                self._take_files(stop)
            except sqlite3.OperationalError as error:
                log.error("Cannot write the ledger (%s); is the disk full? Files wait in the inbox.", error)
                stop.wait(30)

    def _take_files(self, stop: threading.Event) -> None:
        def check_stop() -> None:
            if stop.is_set():
                raise InterruptedAnalysisError

        def analyse_file(path: Path) -> Analysis:
            return analyse(path, self.models, Pace.of(self._settings), on_frame=check_stop)

        for path, signature in self._inbox.complete_files():
            self._follow_selection()
            Intake(self._inbox.folder, self._ledger, analyse_file, self.models.name).take(path, signature)
            self._uplink.wake()
            if stop.is_set():
                return
            if self._inbox.waiting and self._inbox.waiting % 100 == 0:
                log.info("%d files to go", self._inbox.waiting)

    def _follow_selection(self) -> None:
        try:
            if self._latest is not (latest := self._selection.current()):
                self._latest = latest
                log.info("Switched to %s, %s", latest.name, latest.compile())
                self.models, self.problems = latest, []
        except PanthootError as error:
            if self.problems != (problems := [f"Keeping {self.models.name}: {error}"]):
                log.error("%s", *problems)
            self.problems = problems
