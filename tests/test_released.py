"""What the released commit e3561dc stored, answered and sent still holds."""

import json
import shutil
import sqlite3
from contextlib import closing
from zlib import crc32

import msgpack
import pytest
from sqlalchemy import func, select, table
from support.browsing import parts, signed_in, visitor
from support.samples import column
from support.servers import eventually
from support.threaded_link import Outpost, files, listening

from panthoot_agent.inbox import watcher
from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_cloud.ingest.stick import import_stick
from panthoot_cloud.store import DATABASE_FILE, Store
from panthoot_cloud.store.tables import Face, Media, Sighting, Station
from panthoot_core.settings import Settings

STATION = "ridge-camp"
LISTS = ("actions", "corrections", "deployments", "faces", "individuals", "sightings", "users", "watches")


@pytest.fixture
def released(data):
    return data / "released" / "e3561dc"


@pytest.fixture
def folder(released, tmp_path):
    (copy := tmp_path / "released").mkdir()
    for path in (released / "data").iterdir():
        shutil.copyfile(path, copy / path.name)
    return copy


@pytest.fixture
def hq(folder):
    with Store.open(Settings(data=folder)) as store:
        yield parts(store, data=folder)


def rows(path, query):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(query).fetchall()


def as_far_as(then, now):
    """An answer without the keys that it has gained since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], value) for key, value in now.items() if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@pytest.mark.parametrize("name", LISTS)
def test_the_api_answers_as_it_did(released, hq, name):
    then = json.loads((released / "api" / f"{name}.json").read_text(encoding="utf-8"))
    asked = {"state": "confirmed"} if name == "faces" else {}
    now = signed_in(hq).get(f"/api/v1/{name}", params=asked).raise_for_status().json()
    assert as_far_as(then, now) == then


def test_no_row_is_lost(folder):
    names = rows(folder / DATABASE_FILE, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")
    then = {name: rows(folder / DATABASE_FILE, f"SELECT count(*) FROM {name}")[0][0] for (name,) in names}
    del then["sqlite_sequence"]
    with Store.open(Settings(data=folder)) as store, store.reading() as session:
        assert {name: session.scalar(select(func.count()).select_from(table(name))) for name in then} == then


def test_its_pages_and_pictures_open(hq):
    admin = signed_in(hq)
    sightings, faces = (admin.get(f"/api/v1/{name}").json() for name in ("sightings", "faces"))
    pages = ["/", "/individuals", "/species", "/stations", "/survey", "/log", "/alerts", "/exports"]
    pages += [f"/sightings/{each['id']}" for each in sightings] + [each["picture"] for each in sightings + faces]
    assert {page: admin.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)


def test_its_files_are_in_visits_that_can_be_checked(hq):
    admin = signed_in(hq)
    visits, sightings = (admin.get(f"/api/v1/{name}").json() for name in ("visits", "sightings"))
    readable = [each["id"] for each in admin.get("/api/v1/media").json() if each["status"] != "unreadable"]
    assert sorted(file for visit in visits for file in visit["media"]) == sorted(readable)
    observed = [number for visit in visits for each in visit["observations"] for number in each["sightings"]]
    assert sorted(observed) == sorted(each["id"] for each in sightings if each["label"] != "blank")
    for visit in visits:
        assert admin.get(f"/visits/{visit['id']}").status_code == 200
        admin.post(f"/api/v1/visits/{visit['id']}").raise_for_status()
    assert "Every visit is checked" in admin.get("/visits").text


def test_its_user_signs_in(hq):
    (client := visitor(hq)).post("/sign-in", data={"name": "reviewer", "password": "a fixture, no secret"})
    assert client.get("/api/v1/sightings").status_code == 200


def test_its_actions_can_be_undone(hq):
    admin = signed_in(hq)
    for action in admin.get("/api/v1/actions").json():
        admin.post("/api/v1/actions/undo", json={"action": action["id"]}).raise_for_status()
    left = [admin.get(f"/api/v1/{name}").json() for name in ("individuals", "deployments", "corrections")]
    assert left == [[], [], []]
    assert not any(column(hq.store, Sighting.corrected_by))


def test_its_station_remembers_its_name_and_its_files(folder):
    with Ledger(folder / LEDGER_FILE) as ledger:
        assert ledger.station() == STATION
        assert ledger.counts() == {"files": 16, "media": 16, "unreadable": 1, "waiting": 0, "refused": 0}


def assert_has_all_that_it_sent(store):
    assert column(store, Media.station) == [STATION] * 16
    assert [bool(jpeg) for jpeg in column(store, Sighting.jpeg)] == [True] * 17
    assert [bool(jpeg) for jpeg in column(store, Face.jpeg)] == [True] * 2


@pytest.fixture
def outpost(folder, mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "EMPTY_SECONDS", 0)
    (made := Outpost(tmp_path, mosquitto.broker)).data = folder
    return made


def test_its_outbox_is_delivered(folder, outpost, store):
    rows(folder / LEDGER_FILE, "UPDATE outbox SET state = 'waiting', epoch = NULL, change = NULL")
    with listening(store, outpost.broker):
        outpost.work()
    assert_has_all_that_it_sent(store)


def test_its_files_still_count_once_after_its_station_and_a_folder_are_renamed(data, hq, outpost):
    before = files(hq.store, Media.id)
    (outpost.inbox / "ridge").mkdir()
    shutil.copyfile(data / "clips" / "forest-chimps.mp4", outpost.inbox / "ridge" / "forest-chimps.mp4")
    (outpost.inbox / "camp").mkdir()
    (outpost.inbox / "camp" / "EK000099.JPG").touch()
    with listening(hq.store, outpost.broker):
        with outpost.running(station="lake"):
            eventually(lambda: column(hq.store, Station.name) == ["lake"])
            outpost.catch_up()
        (outpost.inbox / "ridge").rename(outpost.inbox / "fig")
        outpost.work()
    assert files(hq.store, Media.id) == sorted((path.replace("ridge/", "fig/"), media) for path, media in before)
    deployments = signed_in(hq).get("/api/v1/deployments").json()
    assert ("lake", "fig", "Fig tree") in [(each["station"], each["camera"], each["place"]) for each in deployments]


def test_its_unsigned_stick_is_taken_in_once(folder, store, tmp_path):
    sent = rows(folder / LEDGER_FILE, "SELECT channel, payload FROM outbox ORDER BY priority, sequence")
    items = [[channel, payload, crc32(channel.encode() + payload)] for channel, payload in sent]
    (parcel := tmp_path / "stick" / "panthoot" / STATION / "outbox.msgpack").parent.mkdir(parents=True)
    parcel.write_bytes(b"".join(map(msgpack.packb, ["panthoot parcel 1", *items, None])))
    with Store.open(Settings(data=folder)) as own:
        for each in (store, own):
            import_stick(each, tmp_path / "stick")
        assert (len(column(own, Media.id)), len(column(own, Sighting.id))) == (16, 17)
    assert_has_all_that_it_sent(store)
