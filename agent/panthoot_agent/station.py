"""The station at work: complete files go from the inbox through intake, and the uplink runs beside it."""

import logging
import sqlite3
import threading
from pathlib import Path

from panthoot_agent.analysis import Analysis, analyse
from panthoot_agent.inbox import Inbox
from panthoot_agent.intake import Intake, InterruptedAnalysisError
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.uplink import Uplink
from panthoot_core.link import Broker
from panthoot_core.models import Models
from panthoot_core.running import exclusive, run_together
from panthoot_core.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1


def run_station(folder: Path, settings: Settings, models: Models, broker: Broker, stop: threading.Event) -> None:
    """Work until `stop` is set. A clip that is half analysed then is taken again at the next start."""

    def check_stop(_: object) -> None:
        if stop.is_set():
            raise InterruptedAnalysisError

    def analyse_file(path: Path) -> Analysis:
        return analyse(path, models, settings.sample_seconds, on_frame=check_stop)

    data = settings.private_data()
    with (
        exclusive(data, "station"),
        Ledger(data / LEDGER_FILE) as ledger,
        Inbox(folder, ledger.has_file, settings.settle_seconds, settings.scan_seconds) as inbox,
    ):
        intake, uplink = (Intake(folder, ledger, analyse_file, models.name), Uplink(settings.station, broker, ledger))
        run_together(stop, uplink.run, lambda stop: _take_files(inbox, intake, uplink, stop))


def _take_files(inbox: Inbox, intake: Intake, uplink: Uplink, stop: threading.Event) -> None:
    while not stop.wait(POLL_SECONDS):
        try:
            for path, signature in inbox.complete_files():
                intake.take(path, signature)
                uplink.wake()
                if stop.is_set():
                    return
                if inbox.waiting and inbox.waiting % 100 == 0:
                    log.info("%d files to go", inbox.waiting)
        except sqlite3.OperationalError as error:
            log.error("Cannot write the ledger (%s); is the disk full? Files wait in the inbox.", error)
            stop.wait(30)
