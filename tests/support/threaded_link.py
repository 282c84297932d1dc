"""Stations and HQ's consumer on threads, with a real broker between them."""

from contextlib import contextmanager
from functools import partial

from PIL import ExifTags, Image
from sqlalchemy import select

from panthoot_agent.health.mount import make_inbox
from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.link.identity import own_identity, with_own_name
from panthoot_agent.link.stick import exchange
from panthoot_agent.station import run_station
from panthoot_cloud.ingest.consumer import Consumer
from panthoot_cloud.stations.overview import station_views
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store.tables import Media
from panthoot_core.media.files import find_media
from panthoot_core.protocol.mqtt import Broker
from panthoot_core.settings import Settings
from support.painted import paint, painted_selection
from support.servers import eventually, running

NO_LINK = Broker("127.0.0.1", 1)


class Outpost:
    def __init__(self, folder, broker, **settings):
        self.data, self.inbox, self.broker, self.given = folder / "data", folder / "inbox", broker, settings
        self.inbox.mkdir(parents=True)

    def settings(self, **changes):
        quick = {"settle_seconds": 0.05, "scan_seconds": 0.2}
        return with_own_name(Settings(data=self.data, **quick | self.given | changes))

    def ledger(self):
        return Ledger(self.settings().private_data() / LEDGER_FILE)

    def running(self, *, linked=True, models=lambda _: None, **changes):
        models((selection := painted_selection(settings := self.settings(**changes))).current())
        broker = self.broker if linked else NO_LINK
        return running(partial(run_station, make_inbox(self.inbox, self.data), settings, selection, broker))

    def catch_up(self, *, linked=True):
        def is_done():
            has_all = all(ledger.has_file(path, Signature.of(path)) for path in find_media(self.inbox))
            return has_all and not (linked and ledger.outbox.count())

        with self.ledger() as ledger:
            eventually(is_done)
            assert not ledger.counts()["refused"]

    def work(self, *, linked=True, **changes):
        """One start, until all is taken in and delivered."""
        with self.running(linked=linked, **changes):
            eventually((self.data / "station.key").exists)
            self.catch_up(linked=linked)

    def export(self, stick, **changes):
        stick.mkdir(exist_ok=True)
        with self.ledger() as ledger:
            return exchange(ledger.outbox, own_identity(self.settings(**changes)), stick)

    def land(self, name, number=0, at=None):
        """A photo of a deer, which the number places."""
        (path := self.inbox / name).parent.mkdir(parents=True, exist_ok=True)
        paint(("deer", (0.02 * number, 0.2, 0.3, 0.4)), size=(320, 180)).save(path, exif=taken_at(at))
        return path


def taken_at(at):
    exif = Image.Exif()
    if at:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = at
    return exif.tobytes() if at else b""


@contextmanager
def listening(store, broker):
    consumer = Consumer(store, broker, Rollouts(store, Settings()), lambda: "faces-1")
    with running(consumer.run):
        consumer.connected.wait()
        yield


def files(store, *columns):
    """By path."""
    with store.reading() as session:
        return sorted(map(tuple, session.execute(select(Media.path, *columns))))


def problems(store):
    with store.reading() as session:
        return {each.name: " ".join(each.problems) for each in station_views(session, 12)}
