"""Bundles on their way from HQ to running stations, each a process of its own, through Mosquitto."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import count

import pytest
from filelock import FileLock
from PIL import Image
from sqlalchemy import select
from support.servers import eventually, free_port
from support.tiny import tiny_bundle
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.stations.overview import station_views
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Embedding, Face, Match, Media, Sighting
from panthoot_core.inference.installed_bundles import InstalledBundles
from panthoot_core.settings import Settings

SPACES = {"old 1": ("face_embedder-8", 8), "new 1": ("face_embedder-12", 12)}
BALLAST = 3_000_000

# The station's own code, but for a pause between a new bundle's passing its test and its being switched to.
PAUSING = """
import sys, filelock, panthoot.main, panthoot_core.inference.selection as s
test = s.Selection.test
def test_and_pause(self, bundle):
    test(self, bundle)
    (self.installed_bundles.folder.parent / "tested").touch()
    with filelock.FileLock(self.installed_bundles.folder.parent / "pause"): pass
s.Selection.test = test_and_pause
panthoot.main.main()
"""


class Field:
    def __init__(self, folder, mosquitto, stack):
        self.folder, self._stack, self._numbers = folder, stack, count(1)
        self.broker = ["--broker", f"mqtt://127.0.0.1:{mosquitto.broker.port}"]
        self.old = tiny_bundle(folder / "old", "old")
        self.new = tiny_bundle(folder / "new", "new", faces=12, ballast=BALLAST)
        self.landed, self.processes = 0, {}
        for name in ("hq", "north", "south"):
            self.command(name, "models", "install", self.old.folder)
        self.store = stack.enter_context(Store.open(Settings(data=folder / "hq")))
        self.start("hq", "hq", "serve", "--port", str(free_port()))
        for name in ("north", "south"):
            self.start_station(name)
        self.wait_for(north="old 1", south="old 1")

    def command(self, machine, *arguments):
        arguments = [*map(str, arguments), "--data", str(self.folder / machine)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def start(self, machine, *arguments):
        command = [sys.executable, "-c", PAUSING, *arguments, *self.broker, "--data", self.folder / machine]
        self.processes[machine] = process = subprocess.Popen(command, env=os.environ | {"PANTHOOT_SETTLE_SECONDS": "0"})
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def start_station(self, name):
        self.start(name, "agent", "run", self.folder / f"{name}-inbox", "--station", name)

    def land(self):
        for name in ("north", "south"):
            number = next(self._numbers)
            picture = Image.new("RGB", (400, 300), (40, 40, 40))
            picture.putpixel((number % 400, number // 400), (255, 255, 255))
            picture.save(self.folder / "landing.png")
            (self.folder / "landing.png").rename(self.folder / f"{name}-inbox" / f"{number}.png")
            self.landed += 1

    def while_landing(self, condition):
        """Files go on landing at both stations until the condition holds."""
        turns = count()
        return eventually(lambda: (next(turns) % 4 or self.land(), condition())[1])

    def stations(self):
        with self.store.reading() as session:
            return {view.name: view for view in station_views(session, silent_hours=12)}

    def uses(self, **wanted):
        return {name: view.bundle for name, view in self.stations().items() if not view.rollout} == wanted

    def wait_for(self, **wanted):
        eventually(lambda: self.uses(**wanted))

    def rows(self, query):
        with self.store.reading() as session:
            return session.execute(query).all()

    def drained(self):
        eventually(lambda: len(self.rows(select(Face.id).where(Face.jpeg.is_not(None)))) == self.landed)


@pytest.fixture
def field(tmp_path, mosquitto):
    with ExitStack() as stack:
        yield Field(tmp_path, mosquitto, stack)


def test_a_rollout_survives_a_corrupt_download_and_a_kill_and_can_be_taken_back(field):
    field.land()
    field.drained()
    Catalogue(field.store, "ada").name([1], "Fifi")

    # North resumes a download whose first part is corrupt. South is killed after its test, before it switches.
    (downloads := InstalledBundles(Settings(data=field.folder / "north")).downloads).mkdir(exist_ok=True)
    (downloads / field.new.manifest.files["ballast"].sha256).write_bytes(bytes(BALLAST // 2))
    with FileLock(field.folder / "south" / "pause"):
        field.command("hq", "models", "publish", field.new.folder)
        shutil.rmtree(field.new.folder)
        field.while_landing((field.folder / "south" / "tested").exists)
        field.processes["south"].kill()
        field.processes["south"].wait()
    assert "old 1" in field.command("south", "models", "show")
    field.land()
    field.start_station("south")
    field.while_landing(lambda: field.uses(north="new 1", south="new 1"))
    field.land()
    field.drained()
    eventually(lambda: field.store.state().face_space == SPACES["new 1"][0])

    field.command("hq", "models", "withdraw", "--station", "north")
    field.while_landing(lambda: field.uses(north="old 1", south="new 1"))
    field.command("hq", "models", "withdraw")
    field.while_landing(lambda: field.uses(north="old 1", south="old 1"))
    field.land()
    field.drained()

    media = field.rows(select(Media.station, Media.bundle, Media.status))
    assert len(media) == len(field.rows(select(Sighting.id))) == field.landed
    assert set(media) == {(station, bundle, "ok") for station in ("north", "south") for bundle in SPACES}
    # A face's first vector is its station's. HQ adds others from the picture, each under its own space's name.
    query = select(Embedding.face_id, Media.bundle, Embedding.space, Embedding.vector).select_from(Embedding)
    vectors = field.rows(query.join(Face).join(Sighting).join(Media).order_by(Embedding.id.desc()))
    first = {face: (bundle, space, len(vector)) for face, bundle, space, vector in vectors}
    assert set(first.values()) == {(bundle, *space) for bundle, space in SPACES.items()}
    assert {(space, len(vector)) for *_, space, vector in vectors} == set(SPACES.values())
    eventually(lambda: field.store.state().face_space == SPACES["old 1"][0])
    eventually(lambda: sum(bool(each) for (each,) in field.rows(select(Match.candidates))) == field.landed - 1)


def test_under_up_a_rollback_or_an_install_moves_the_station_and_hq_together(tmp_path):
    old, new = tiny_bundle(tmp_path / "old", "old"), tiny_bundle(tmp_path / "new", "new", faces=12)
    data = "--data", str(tmp_path / "data")

    def models(*words):
        return CliRunner().invoke(app, ["models", *map(str, words), *data], catch_exceptions=False).stdout

    def both_use(title):
        with store.reading() as session:
            stations = [view.bundle for view in station_views(session, silent_hours=12)]
        return (stations, store.state().face_space) == ([title], SPACES[title][0])

    models("install", old.folder)
    with Store.open(Settings(data=tmp_path / "data")) as store, ExitStack() as stack:
        models("publish", new.folder)
        assert "HQ here goes on with new 1" in models("install", old.folder)  # no station has answered yet
        command = [sys.executable, "-m", "panthoot", "up", tmp_path / "inbox", "--port", "0", *data]
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        eventually(lambda: both_use("new 1"))
        assert models("rollback") == "This machine now uses old 1.\n"
        eventually(lambda: both_use("old 1"))
        assert "old 1 in place of the published new 1" in CliRunner().invoke(app, ["hq", "stations", *data]).stdout
        models("install", new.folder)
        eventually(lambda: both_use("new 1"))


def test_a_station_keeps_its_bundle_when_hqs_copy_is_damaged_and_a_stick_and_reprocessing_bring_it_up_to_date(field):
    field.land()
    field.drained()
    ((face,),) = field.rows(select(Face.id).join(Sighting).join(Media).filter_by(station="north"))
    Catalogue(field.store, "ada").name([face], "Fifi")

    field.processes["north"].kill()
    field.command("hq", "models", "publish", field.new.folder, "--station", "north")
    next((field.folder / "hq" / "published").glob("*/ballast")).write_bytes(bytes(BALLAST))
    field.start_station("north")
    (problem,) = eventually(lambda: field.stations()["north"].problems)
    assert "did not take new 1: ballast arrived damaged" in problem
    assert problem in field.command("hq", "hq", "stations")
    assert field.uses(north="old 1", south="old 1")

    field.command("north", "models", "install", field.new.folder)
    field.wait_for(north="new 1", south="old 1")
    for expected in (1, 0):
        counts = field.command("north", "agent", "reprocess", field.folder / "north-inbox", "--json")
        assert json.loads(counts) == {"reprocessed": expected, "missing": 0, "failed": 0}
    query = select(Media.bundle, Media.revision, Face.id, Face.verdict).select_from(Face).join(Sighting).join(Media)
    eventually(lambda: field.rows(query.filter_by(station="north")) == [("new 1", 2, face, "confirmed")])
    assert len(field.rows(select(Sighting.id))) == 2

    field.command("north", "models", "rollback")
    field.wait_for(north="old 1", south="old 1")

    doctor = field.command("north", "doctor", "--json", *field.broker)
    checks = {check["name"]: check["finding"] for check in map(json.loads, doctor.splitlines())}
    assert checks.keys() >= {"GPU", "disk", "face_embedder"}
    assert ("HQ answers" in checks["broker"], "from HQ's" in checks["clock"]) == (True, True)
    assert "parity 1.0" in checks["detector"]
