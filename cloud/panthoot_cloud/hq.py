"""HQ at work: consumer, identifier, refiner, alerts and web server, side by side."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import uvicorn

from panthoot_cloud.accounts.users import sign_in_address
from panthoot_cloud.alerts.delivery import AlertSender, destinations
from panthoot_cloud.alerts.monitor import SightingMonitor
from panthoot_cloud.background import keep_doing
from panthoot_cloud.history.matcher import HistoryMatcher
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.ingest.consumer import Consumer
from panthoot_cloud.ingest.face_search import FaceSearch
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store import Store
from panthoot_cloud.survey.cameras.hq_clock import HqClockCheck
from panthoot_cloud.web import create_app
from panthoot_cloud.web.context import Hq
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.mqtt import Broker
from panthoot_core.runtime.supervision import supervise
from panthoot_core.runtime.threads import exclusive, run_together
from panthoot_core.settings import Settings, is_loopback

log = logging.getLogger(__name__)

SWITCH_SECONDS = 0.0005
"""A page needs Python's lock again after each query, and by default would wait 5 ms for a busy thread each time."""

COLLECTIONS = 20_000, 5, 20
"""At the garbage collector's own thresholds, a batch of reports is walked many times before it is stored."""


@dataclass(frozen=True)
class OpenHq:
    """Its port is already bound, so the link works as soon as it is shown."""

    parts: Hq
    consumer: Consumer
    alert_sender: AlertSender
    listener: socket.socket
    sign_in_link: str

    def run(self, stop: threading.Event) -> None:
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.freeze()
        gc.set_threshold(*COLLECTIONS)
        parts = self.parts
        sighting_monitor = SightingMonitor(parts.store, parts.settings, parts.destinations)
        run_together(
            stop,
            self.consumer.run,
            self._identify,
            FaceSearch(parts.store, parts.models).run,
            HistoryMatcher(parts.store).run,
            parts.refiner.run,
            sighting_monitor.run,
            HqClockCheck(parts.store).run,
            self.alert_sender.run,
            self._serve_pages,
            partial(supervise, self.consumer.has_hung),
        )

    def _identify(self, stop: threading.Event) -> None:
        def following() -> object:
            return parts.models(), parts.store.state().epoch

        def identify() -> None:
            """Until HQ has another embedder, or a restored database."""
            followed = following()
            Identifier(parts.store, parts.models().face_embedder, parts.galleries).run(
                stop, lambda: following() != followed
            )

        parts = self.parts
        keep_doing(identify, 0, stop)

    def _serve_pages(self, stop: threading.Event) -> None:
        # No access log: it would hold the tokens of sign-in links.
        config = uvicorn.Config(
            create_app(self.parts), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=3
        )
        server = uvicorn.Server(config)

        def relay(stop: threading.Event) -> None:
            for summary in (self.parts.unjudged, self.parts.records):  # so that no page has to wait for the first
                summary.refresh_soon()
            stop.wait()
            self.parts.stop.set()
            server.should_exit = True

        run_together(stop, relay, lambda _: server.run([self.listener]))


@contextmanager
def open_hq(settings: Settings, broker: Broker) -> Iterator[OpenHq]:
    with exclusive(settings.private_data(), "HQ"), _listen(settings) as listener, Store.open(settings) as store:
        rollouts = Rollouts(store, settings)
        (models := rollouts.selection().current)()
        consumer = Consumer(store, broker, rollouts, lambda: models().face_embedder.entry.fingerprint)
        addresses = destinations(settings.alert_urls, consumer.link)
        parts = Hq(store, settings, models, list(addresses), lambda: consumer.link.ready)
        link = sign_in_address(settings.host, listener.getsockname()[1], parts.accounts.first_link())
        yield OpenHq(parts, consumer, AlertSender(store, addresses), listener, link)


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host):
        log.warning("HQ's pages are plain HTTP. On %s, put a proxy with TLS in front of them.", settings.host)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise PanthootError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
