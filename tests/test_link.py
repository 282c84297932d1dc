"""Station and HQ, with a real broker between them."""

import os
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sqlalchemy import select
from support.painted import paint, painted_selection
from support.samples import ape, column, deliver, face_picture, report
from support.servers import eventually, free_port, running

from panthoot_agent.inbox.scanner import Signature
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_agent.link import uplink
from panthoot_agent.link.identity import own_identity
from panthoot_agent.link.stick import exchange
from panthoot_agent.station import run_station
from panthoot_cloud import status
from panthoot_cloud.backup import back_up, restore
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.originals import request_original
from panthoot_cloud.ingest import consumer
from panthoot_cloud.ingest.stick import import_stick
from panthoot_cloud.stations.embedded_broker import embedded_broker
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store.tables import Face, Media, Original, Sighting
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import Receipt
from panthoot_core.protocol.mqtt import Broker, Link, topic
from panthoot_core.settings import Settings
from panthoot_core.species.taxonomy import Taxon
from panthoot_core.vision.pictures import from_jpeg


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(uplink, "FIRST_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(uplink, "LONGEST_RETRY_SECONDS", 1.0)
    monkeypatch.setattr(consumer, "REQUEST_SECONDS", 0.2)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / LEDGER_FILE) as opened:
        yield opened


def station(inbox, broker):
    settings = Settings(data=inbox.parent, station="north", settle_seconds=0.1)
    return partial(run_station, inbox, settings, painted_selection(settings), broker)


def hq(store, broker, space="faces-1"):
    return running(consumer.Consumer(store, broker, Rollouts(store, Settings()), lambda: space).run)


def land(inbox, numbers):
    for number in numbers:
        paint(("deer", (0.01 * number, 0.2, 0.3, 0.4))).save(inbox / f"{number}.png")


def counts(store):
    with store.reading() as session:
        return status.counts(session)


def drained(ledger, files):
    return eventually(lambda: (now := ledger.counts())["files"] == files and not now["waiting"])


def test_what_lands_while_hq_is_down_arrives_once_it_is_back(inbox, ledger, mosquitto, store, caplog):
    with running(station(inbox, mosquitto.broker)):
        land(inbox, range(30))
        eventually(lambda: ledger.counts()["waiting"] == 60 and "HQ is not answering" in caplog.text)
        with hq(store, mosquitto.broker):
            drained(ledger, 30)
    assert (counts(store)["media"], counts(store)["sightings"]) == (30, 30)


def test_after_a_restore_a_station_sends_again_just_what_the_backup_lacks(
    inbox, ledger, mosquitto, any_store, tmp_path, caplog
):
    caplog.set_level("INFO")
    with hq(any_store, mosquitto.broker), running(station(inbox, mosquitto.broker)):
        land(inbox, range(3))
        drained(ledger, 3)
        Catalogue(any_store, "ada").correct({1}, Taxon("bushbuck", ("mammalia",)))
        back_up(any_store, tmp_path, tmp_path / "backup")
        land(inbox, range(3, 8))
        drained(ledger, 8)
        for _ in range(2):
            caplog.clear()
            restore(any_store, tmp_path, tmp_path / "backup")
            eventually(lambda: "no longer has 10 message(s)" in caplog.text)
            drained(ledger, 8)
            assert sorted(column(any_store, Sighting.label)) == ["bushbuck", *["deer"] * 7]
            assert all(column(any_store, Sighting.jpeg))


def test_a_stick_carries_the_outbox_and_a_damaged_one_loses_nothing(inbox, ledger, store, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    with running(station(inbox, Broker("127.0.0.1", free_port()))):
        land(inbox, range(6))
        eventually(lambda: ledger.counts()["files"] == 6)
        assert exchange(ledger.outbox, own_identity(Settings(data=tmp_path, station="north")), stick)["written"] == 12
    parcel = stick / "panthoot" / "north" / "outbox.msgpack"
    os.truncate(parcel, parcel.stat().st_size // 2)
    stored = import_stick(store, stick)["north"]["stored"]
    assert 0 < stored < 12
    assert exchange(ledger.outbox, own_identity(Settings(data=tmp_path, station="north")), stick) == {
        "confirmed": stored,
        "refused": 0,
        "written": 12 - stored,
    }
    for _ in range(2):
        import_stick(store, stick)
    assert exchange(ledger.outbox, own_identity(Settings(data=tmp_path, station="north")), stick)["written"] == 0
    assert [bool(picture) for picture in column(store, Sighting.jpeg)] == [True] * 6


def test_an_admin_gets_a_persons_picture_without_its_blur_on_request_only(inbox, ledger, mosquitto, store):
    def sharpness(jpeg):
        return np.abs(np.diff(np.asarray(from_jpeg(jpeg), float), axis=1)).max()

    paint(("person", (0.3, 0.1, 0.3, 0.8)), ("face", (0.4, 0.2, 0.1, 0.2))).save(inbox / "a.png")
    with hq(store, mosquitto.broker), running(station(inbox, mosquitto.broker)):
        drained(ledger, 1)
        assert (column(store, Face.id), column(store, Original.jpeg)) == ([], [])
        request_original(store, "ada", 1)
        original = eventually(lambda: column(store, Original.jpeg)[0])
    assert sharpness(original) > 3 * sharpness(column(store, Sighting.jpeg)[0])


def test_a_killed_broker_and_a_restarted_station_lose_nothing(inbox, ledger, mosquitto, store):
    with hq(store, mosquitto.broker):
        with running(station(inbox, mosquitto.broker)):
            land(inbox, range(3))
            drained(ledger, 3)
            mosquitto.kill()
            land(inbox, range(3, 6))
            eventually(lambda: ledger.counts()["files"] == 6)
        land(inbox, range(6, 9))
        with running(station(inbox, mosquitto.broker)):
            mosquitto.start()
            drained(ledger, 9)
    assert counts(store)["sightings"] == 9


def test_a_bad_file_and_a_second_copy_stop_nothing(inbox, ledger, store):
    (inbox / "0.mp4").write_text("not a clip")
    land(inbox, [1, 2])
    (inbox / "copy.png").write_bytes((inbox / "1.png").read_bytes())
    with embedded_broker() as broker, hq(store, broker), running(station(inbox, broker)):
        drained(ledger, 4)
    assert (counts(store)["media"], counts(store)["sightings"]) == (3, 2)
    with store.reading() as session:
        assert "not a playable clip" in session.scalars(select(Media.error).filter_by(path="0.mp4")).one()


def test_a_refused_message_is_kept_and_blocks_no_other(tmp_path, ledger, mosquitto, store):
    deliver(store, report(0, ape([1, 0])))  # this settles the size of the space, in whatever order the rest arrive
    for number, vector in enumerate([[1, 0], [1, 0, 0], [0, 1]]):
        message = report(number, ape(vector))
        ledger.record(tmp_path / str(number), Signature(0, 0, 0), message.media, [message])
    with hq(store, mosquitto.broker), running(uplink.Uplink("north", mosquitto.broker, ledger).run):
        drained(ledger, 3)
    assert (ledger.counts()["refused"], counts(store)["media"]) == (1, 2)


def test_hq_asks_for_a_face_picture_that_it_needs(tmp_path, ledger, mosquitto, store):
    sent = [report(1, ape([1, 0])), face_picture(1)]
    ledger.record(tmp_path / "a", Signature(0, 0, 0), sent[0].media, sent)
    for message in ledger.outbox.next_messages(2):
        ledger.outbox.settle([Receipt(message=message.id)])
    deliver(store, sent[0])

    def picture():
        with store.reading() as session:
            return session.scalar(select(Face.jpeg))

    with hq(store, mosquitto.broker, "faces-2"), running(uplink.Uplink("north", mosquitto.broker, ledger).run):
        assert eventually(picture) == sent[1].jpeg


@pytest.mark.parametrize("password", [None, "guess"])
def test_the_embedded_broker_needs_its_password(password, caplog):
    with embedded_broker() as broker:
        link = Link(replace(broker, password=password), "visitor", [topic("+", "report")], print, on_ready=pytest.fail)
        with link:
            eventually(lambda: "broker_password" in caplog.text)
            assert not link.ready


def test_one_data_folder_takes_one_station(inbox, ledger, mosquitto):
    with running(station(inbox, mosquitto.broker)):
        land(inbox, [1])
        eventually(lambda: ledger.counts()["files"])
        with pytest.raises(PanthootError, match="Another station is running"):
            station(inbox, mosquitto.broker)(threading.Event())
