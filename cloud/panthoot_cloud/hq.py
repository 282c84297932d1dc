"""HQ at work: the consumer, the identifier, the refiner and the web server, side by side."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from panthoot_cloud.accounts import Accounts
from panthoot_cloud.consumer import Consumer
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.rollouts import Rollouts
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.store import Store
from panthoot_cloud.web import create_app
from panthoot_core.errors import PanthootError
from panthoot_core.link import Broker
from panthoot_core.models import Models
from panthoot_core.running import exclusive, run_together
from panthoot_core.settings import Settings, is_loopback

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenHq:
    """Its port is already bound, so the link works as soon as it is shown."""

    store: Store
    models: Callable[[], Models]
    consumer: Consumer
    matcher: str
    refiner: Refiner
    listener: socket.socket
    sign_in_link: str

    def run(self, stop: threading.Event) -> None:
        run_together(stop, self.consumer.run, self._identify, self.refiner.run, self._serve_pages)

    def _identify(self, stop: threading.Event) -> None:
        def is_outdated() -> bool:
            return self.models() is not models

        while not stop.is_set():
            models = self.models()
            Identifier(self.store, models.face_embedder, self.matcher).run(stop, is_outdated)

    def _serve_pages(self, stop: threading.Event) -> None:
        app = create_app(self.store, self.models, self.refiner, stop)
        # No access log: it would hold the tokens of sign-in links.
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=3)
        server = uvicorn.Server(config)

        def relay(stop: threading.Event) -> None:
            stop.wait()
            server.should_exit = True

        run_together(stop, relay, lambda _: server.run([self.listener]))


@contextmanager
def open_hq(settings: Settings, broker: Broker) -> Iterator[OpenHq]:
    with exclusive(settings.private_data(), "HQ"), _listen(settings) as listener, Store.open(settings) as store:
        rollouts = Rollouts(store, settings)
        (models := rollouts.selection().current)()
        refiner = Refiner(store, settings.species_method, settings.species_precision)
        consumer = Consumer(store, broker, rollouts, lambda: models().face_embedder.entry.fingerprint)
        link = sign_in_link(store, settings.host, listener.getsockname()[1])
        yield OpenHq(store, models, consumer, settings.matcher, refiner, listener, link)


def sign_in_link(store: Store, host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/sign-in?token={Accounts(store).new_link()}"


def _listen(settings: Settings) -> socket.socket:
    if not is_loopback(settings.host):
        log.warning("HQ's pages are plain HTTP. On %s, put a proxy with TLS in front of them.", settings.host)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise PanthootError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port."
        ) from error
