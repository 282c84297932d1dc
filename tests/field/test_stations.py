"""A station's name and key, the loss of its database or its inbox, and an HQ that was put back."""

import shutil
import sqlite3
import threading
from contextlib import closing

import msgpack
import pytest
from sqlalchemy import select
from support.painted import PaintDetector, paint, painted_models, painted_selection
from support.samples import column, taxon
from support.servers import eventually
from support.threaded_link import Outpost, files, listening, problems
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_agent import worker
from panthoot_agent.analysis import analyse
from panthoot_agent.intake.reprocess import reprocess
from panthoot_agent.ledger.database import DamagedLedgerError
from panthoot_agent.link.identity import next_run, own_identity
from panthoot_agent.station import run_station
from panthoot_cloud.backup import back_up, restore
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.ingest.reception import Envelope, receive
from panthoot_cloud.ingest.stick import import_stick
from panthoot_cloud.stations.access import Access
from panthoot_cloud.stations.renaming import merge_stations
from panthoot_cloud.store import DATABASE_FILE, Store
from panthoot_cloud.store.tables import Camera, Media, Refusal, Sighting, Station
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import StationStatus, with_sender
from panthoot_core.protocol.stick import write_parcel
from panthoot_core.settings import Settings
from panthoot_core.vision.pictures import from_jpeg


@pytest.fixture
def twin(outpost, tmp_path):
    return Outpost(tmp_path / "twin", outpost.broker, **outpost.given)


def analyse_again(outpost, not_by=None):
    with outpost.ledger() as ledger:
        due = ledger.analysed(outpost.inbox, not_by)
        return reprocess(ledger, due, lambda path: analyse(path, painted_models()), next_run(outpost.data))


def test_a_station_keeps_its_name_unless_it_starts_under_another(outpost):
    outpost.given = {}
    outpost.work(station="river")
    with outpost.running():
        outpost.land("a.png")
        outpost.catch_up(linked=False)
        settings = outpost.settings(station="lake")
        with pytest.raises(PanthootError, match="Another station is running"):
            run_station(outpost.inbox, settings, painted_selection(settings), outpost.broker, threading.Event())
        with pytest.raises(PanthootError, match="Another station is running"):
            outpost.export(outpost.data, station="lake")
    (outpost.data / "station.db").unlink()
    assert outpost.settings().station == "river"


def test_a_renamed_station_takes_all_with_it_and_goes_on(outpost, any_store):
    with listening(any_store, outpost.broker):
        outpost.land("ridge/a.png")
        with outpost.running(daily_megabytes=1e-6):
            eventually(lambda: files(any_store))
        assert column(any_store, Sighting.jpeg) == [None]
        with outpost.running(station="lake"):
            outpost.catch_up()
        assert all(column(any_store, Sighting.jpeg))
        assert [column(any_store, each) for each in (Station.name, Media.station, Camera.station)] == [["lake"]] * 3
        analyse_again(outpost)
        outpost.work(station="north")
    assert files(any_store, Media.station, Media.revision) == [("ridge/a.png", "north", 2)]


@pytest.mark.parametrize("by_stick", [False, True])
def test_two_boxes_with_one_host_name_stay_two_until_they_are_merged(outpost, twin, hq, tmp_path, by_stick):
    for number, box in enumerate([outpost, twin]):
        box.given = {}
        box.land("ridge/a.png", number)
        box.work(linked=not by_stick)
        box.export(tmp_path / "stick")
    import_stick(hq, tmp_path / "stick")
    assert [box.export(tmp_path / "stick")["written"] for box in (outpost, twin)] == [0, 0]
    first, second = problems(hq)
    assert (first, f"merge-station {second} {first}" in problems(hq)[second]) == (Settings().station, True)
    assert sorted(column(hq, Media.station)) == sorted(column(hq, Camera.station)) == [first, second]

    merge_stations(hq, second, first)
    twin.land("ridge/b.png", 2)
    twin.work()
    assert (column(hq, Media.station), column(hq, Camera.station), problems(hq)) == ([first] * 3, [first], {first: ""})


def test_a_new_box_with_a_stations_password_replaces_it_unless_the_old_one_is_still_there(outpost, twin, hq, tmp_path):
    Access(hq, tmp_path).add_station("north", "127.0.0.1", tmp_path / "north.toml")
    for number, box in enumerate([outpost, twin, outpost, twin]):
        box.land(f"{number}.png", number)
        box.work()
    assert [station == "north" for _, station in files(hq, Media.station)] == [True, True, True, False]


def test_a_stick_that_was_altered_or_that_another_wrote_is_not_taken(outpost, twin, store, tmp_path):
    (access := Access(store, tmp_path)).add_station("north", "127.0.0.1", tmp_path / "north.toml")
    for number, box in enumerate([outpost, twin]):
        box.land("a.png", number)
        box.work(linked=False)
    outpost.export(stick := tmp_path / "stick")
    parcel = stick / "panthoot" / "north" / "outbox.msgpack"
    whole = parcel.read_bytes()
    parcel.write_bytes(whole.replace(b"a.png", b"b.png"))
    assert (import_stick(store, stick)["north"]["stored"], files(store)) == (0, [])
    parcel.write_bytes(whole.replace(b"north", b"south"))
    assert "was altered" in import_stick(store, stick)["north"]
    parcel.write_bytes(whole)
    assert import_stick(store, stick)["north"]["stored"] == 2

    with twin.ledger() as ledger:
        write_parcel(parcel, [(each.channel, each.payload) for each in ledger.outbox.all_waiting()])
    assert "not signed" in import_stick(store, stick)["north"]
    twin.export(stick)
    assert "another computer" in import_stick(store, stick)["north"]
    access.add_station("north", None, tmp_path / "north.toml", renew=True)
    assert import_stick(store, stick)["north"]["stored"] == 2
    assert column(store, Media.station) == ["north"] * 2


def test_one_station_cannot_pass_for_another_by_repeating_its_key(outpost, store):
    sender = own_identity(Settings(data=outpost.settings().private_data(), station="north")).sender
    status = StationStatus(bundle="a", backend="b").encode()
    receive(store, [Envelope("north", "status", with_sender(status, sender))])
    receive(store, [Envelope("south", "status", with_sender(status, sender._replace(renames=1)))])
    assert (column(store, Station.key), column(store, Refusal.station)) == ([sender.key, None], ["south"])
    assert msgpack.unpackb(with_sender(status, sender))["bundle"] == "a"


@pytest.mark.parametrize("accident", ["deleted", "overwritten", "holed", "put back"])
def test_after_its_database_is_lost_each_picture_is_on_its_own_sighting(outpost, hq, tmp_path, accident):
    def finding(*names):
        return lambda models: setattr(models, "detector", PaintDetector({each: kinds[each] for each in names}))

    def pictures():
        with hq.reading() as session:
            rows = session.execute(select(Sighting.kind, Sighting.label, Sighting.track, Sighting.jpeg))
            return sorted(
                (*row, jpeg and from_jpeg(jpeg).resize((1, 1)).getpixel((0, 0))[1] > 100) for *row, jpeg in rows
            )

    kinds, database = {"deer": "vehicle", "person": "person"}, outpost.data / "station.db"
    outpost.work()
    empty = database.read_bytes()
    paint(("deer", (0.1, 0.2, 0.3, 0.6)), ("person", (0.6, 0.2, 0.3, 0.6))).save(outpost.inbox / "a.png")
    outpost.work(models=finding("deer", "person"))
    assert pictures() == [("person", "person", 1, False), ("vehicle", "vehicle", 0, True)]
    Catalogue(hq, "ada").correct({1}, taxon("lion"))

    content = database.read_bytes()
    holed = content[:4096] + b"\xff" * (len(content) - 4096)
    database.write_bytes(
        {"deleted": b"", "overwritten": b"no database" * 99, "holed": holed, "put back": empty}[accident]
    )
    is_damaged = accident in ("overwritten", "holed")
    if is_damaged:
        result = CliRunner().invoke(app, ["agent", "status", "--data", str(outpost.data)])
        assert isinstance(result.exception, DamagedLedgerError)
    with outpost.running(models=finding("person", "deer")):
        eventually(lambda: pictures() == [("person", "person", 0, False), ("vehicle", "lion", 1, True)])
        eventually(lambda: ("was damaged" in problems(hq)["north"]) == is_damaged)
    assert (outpost.data / "station.db.damaged-1").exists() == is_damaged


def test_an_inbox_that_has_gone_is_reported_until_it_is_back(outpost, hq, tmp_path):
    outpost.land("a.png")
    with outpost.running():
        outpost.catch_up()
        outpost.inbox.rename(disk := tmp_path / "disk")
        eventually(lambda: "has gone" in problems(hq).get("north", ""))
    with outpost.running(scan_seconds=3600):
        assert not outpost.inbox.exists()
        outpost.inbox.mkdir()
        eventually(lambda: "is empty, and not the folder" in problems(hq)["north"])
        disk.replace(outpost.inbox)
        eventually(lambda: not problems(hq)["north"])
        outpost.land("b.png", 1)
        eventually(lambda: len(files(hq)) == 2)


@pytest.mark.parametrize("by_stick", [False, True])
def test_an_old_hq_database_that_is_copied_back_gets_all_that_it_lacks(outpost, tmp_path, by_stick):
    def deliver(*numbers, changes=0):
        for number in numbers:
            outpost.land(f"{number}.png", number)
        with Store.open(Settings(data=tmp_path / "hq")) as store:
            for _ in range(changes):  # so that its count is no longer behind
                with store.writing():
                    pass
            if by_stick:
                outpost.work(linked=False)
                while outpost.export(tmp_path / "stick")["written"]:
                    import_stick(store, tmp_path / "stick")
            else:
                with listening(store, outpost.broker), outpost.running():
                    eventually(lambda: len(files(store)) == max(numbers) + 1)
                    outpost.catch_up()
            return [bool(each) for each in column(store, Sighting.jpeg)]

    deliver(0, 1)
    shutil.copy(tmp_path / "hq" / DATABASE_FILE, tmp_path / "old.db")
    deliver(2, 3)
    shutil.copy(tmp_path / "old.db", tmp_path / "hq" / DATABASE_FILE)
    assert deliver(4, changes=30) == [True] * 5


def test_a_database_that_is_put_back_under_a_running_hq_is_noticed(outpost, hq, tmp_path):
    with (
        closing(sqlite3.connect(tmp_path / "hq" / DATABASE_FILE)) as live,
        closing(sqlite3.connect(":memory:")) as old,
        outpost.running(),
    ):
        eventually(lambda: problems(hq))
        live.backup(old)
        outpost.land("a.png")
        outpost.catch_up()
        old.backup(live)
        eventually(lambda: any(column(hq, Sighting.jpeg)))


def test_a_station_keeps_only_the_latest_that_it_delivered_and_tells_what_a_restore_then_lacks(
    outpost, hq, tmp_path, monkeypatch
):
    def kept():
        with closing(sqlite3.connect(outpost.data / "station.db")) as database:
            return database.execute("SELECT total(length(payload)) FROM outbox").fetchone()[0]

    monkeypatch.setattr(worker, "TIDY_SECONDS", 0)
    outpost.given["resend_megabytes"] = 0.004
    outpost.land("0.png")
    outpost.work()
    back_up(hq, tmp_path / "hq", tmp_path / "backup")
    with outpost.running():
        for number in range(1, 9):
            outpost.land(f"{number}.png", number)
        outpost.catch_up()
        eventually(lambda: 0 < kept() <= 4000)
        restore(hq, tmp_path / "hq", tmp_path / "backup")
        eventually(lambda: "agent reprocess" in problems(hq).get("north", ""))
        assert 0 < analyse_again(outpost, not_by="painted 1")["reprocessed"] < 8
        outpost.catch_up()
        eventually(lambda: not problems(hq)["north"])
    assert [bool(each) for each in column(hq, Sighting.jpeg)] == [True] * 9
