"""HQ's end of the link: store each message, and only then send its receipt."""

import logging
import re
import threading

from panthoot_cloud.individuals.reembedding import lacking_pictures
from panthoot_cloud.ingest import store_picture, store_report
from panthoot_cloud.store import Store
from panthoot_core.link import ANY_STATION, Broker, Link, topic
from panthoot_core.messages import BadMessageError, PictureMessage, PictureRequest, Receipt, Report, message_id
from panthoot_core.settings import STATION_NAME

log = logging.getLogger(__name__)

REQUEST_SECONDS = 60.0
"""The time between requests for face pictures that HQ needs and lacks."""


class Consumer:
    def __init__(self, store: Store, broker: Broker, face_space: str) -> None:
        self._store = store
        self._face_space = face_space
        subscriptions = [topic(ANY_STATION, kind.channel) for kind in (Report, PictureMessage)]
        self.connected = threading.Event()
        self._link = Link(broker, "panthoot-hq", subscriptions, self._received, on_ready=self.connected.set)

    def run(self, stop: threading.Event) -> None:
        with self._link:
            while not stop.wait(REQUEST_SECONDS if self.connected.is_set() else 1):
                if self._link.ready:
                    self._request_pictures()

    def _received(self, station: str, channel: str, payload: bytes) -> None:
        if not re.fullmatch(STATION_NAME, station):
            log.warning("Ignored a message from %r, which is not a station's name", station[:80])
            return
        refusal = None
        try:
            with self._store.writing() as session:
                if channel == Report.channel:
                    store_report(session, station, Report.decode(payload))
                else:
                    store_picture(session, station, PictureMessage.decode(payload))
        except BadMessageError as error:
            refusal = str(error)[:1000]
            log.warning("Refused a message from %s: %s", station, refusal)
        self._link.publish(station, Receipt.channel, Receipt(message=message_id(payload), refusal=refusal).encode())

    def _request_pictures(self) -> None:
        with self._store.reading() as session:
            lacking = lacking_pictures(session, self._face_space)
        for station, media in lacking.items():
            self._link.publish(station, PictureRequest.channel, PictureRequest(media=tuple(media)).encode())
