"""The station at work: complete files go from the inbox through the worker; link, updater and watchdog run beside."""

import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from panthoot_agent.health import disk, endpoints
from panthoot_agent.inbox.watcher import Inbox
from panthoot_agent.intake import Author
from panthoot_agent.ledger import LEDGER_FILE, Ledger, today
from panthoot_agent.ledger.database import set_aside_if_damaged
from panthoot_agent.link.heartbeat import beat
from panthoot_agent.link.identity import next_run, own_identity
from panthoot_agent.link.uplink import Uplink
from panthoot_agent.updates.updater import Updater
from panthoot_agent.worker import Worker
from panthoot_core.inference.selection import Selection
from panthoot_core.protocol.messages import Assignment, Chunk, Gauges, OriginalRequest, StationStatus
from panthoot_core.protocol.mqtt import Broker
from panthoot_core.runtime.metrics import Figures
from panthoot_core.runtime.supervision import supervise
from panthoot_core.runtime.threads import Service, exclusive, run_together
from panthoot_core.settings import Settings

OVER_BUDGET = "Today's byte budget is used. What waits goes tomorrow, but for alerts."
LOST = (
    "HQ was restored to before {} file(s) whose reports it no longer keeps. `panthoot agent reprocess` sends them anew."
)
CAMERAS_TOLD = 200


def run_station(folder: Path, settings: Settings, selection: Selection, broker: Broker, stop: threading.Event) -> None:
    """Work until `stop` is set. A clip that is half analysed then is taken again at the next start."""
    data = settings.private_data()
    with exclusive(data, "station"), ExitStack() as opened:
        damage = set_aside_if_damaged(data / LEDGER_FILE)
        ledger = opened.enter_context(Ledger(data / LEDGER_FILE))
        inbox = opened.enter_context(Inbox(folder, ledger.has_file, settings.settle_seconds, settings.scan_seconds))
        sender = own_identity(settings, is_locked=True).sender
        ledger.name_station(settings.station)
        uplink = Uplink(settings.station, broker, ledger, settings.daily_megabytes, sender)
        updater = Updater(selection.installed_bundles, selection.test, uplink.send, pinned=bool(settings.bundle))
        worker = Worker(settings, selection, inbox, ledger, uplink.wake, Author(sender.key, next_run(data)))
        uplink.handlers = {Assignment: updater.assign, Chunk: updater.receive, OriginalRequest: worker.requests.put}

        def problems() -> list[str]:
            return [*selection.problems, *worker.problems]

        def status() -> StationStatus:
            shelved, lost = worker.shelved, ledger.register.count_lost()
            notices = damage, lost and LOST.format(lost), uplink.is_over_budget and OVER_BUDGET
            return StationStatus(
                bundle=worker.models.name,
                backend=worker.models.compile(),
                problems=(*problems(), *(notice for notice in notices if notice)),
                answered=shelved.answered,
                failure=shelved.failure,
                activity=updater.activity,
                epoch=ledger.outbox.epoch(),
            )

        def gauges() -> Gauges:
            free = disk.free_bytes(settings.archive or folder)
            return Gauges(
                backlog=dict(list(inbox.backlog().items())[:CAMERAS_TOLD]),
                outbox=ledger.outbox.count(),
                ignored=inbox.ignored,
                free_bytes=free,
                days_left=disk.days_left(free, ledger.taken_lately(), today()),
            )

        def figures() -> Figures:
            now = {"backlog": inbox.waiting, "linked": uplink.link.ready, "sent_today_bytes": ledger.sent_on(today())}
            return ledger.counts() | gauges().model_dump(exclude={"backlog", "outbox"}) | now

        def ailments() -> list[str]:
            return problems() + ([] if uplink.link.ready else [f"The broker {uplink.link.complaint or 'is silent'}."])

        heartbeat = partial(beat, uplink, status, lambda: set(inbox.backlog()), gauges)
        services: list[Service] = [uplink.run, updater.run, heartbeat, worker.run, partial(supervise, worker.has_hung)]
        if settings.monitor_port:
            services.append(partial(endpoints.serve, settings.monitor_port, ailments, figures))
        run_together(stop, *services)
