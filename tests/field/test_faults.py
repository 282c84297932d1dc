"""Kills, a cut link and full disks, in a seeded order. `--full` gives 2,000 files and 100 kills."""

import random
import resource
import time
from collections import Counter
from contextlib import suppress

import httpx
from sqlalchemy import select
from support.deployment import Camp
from support.servers import eventually
from support.thin_link import ThinLink

from panthoot_cloud.store.tables import Face, Individual, Media, Sighting

STATIONS = ("north", "south", "east")


class Reviewer:
    """Judges each sighting once at most, and remembers what HQ said it had saved."""

    def __init__(self, web):
        self.names, self.labels = {}, {}
        self._web, self._tried = web, set()

    def work(self):
        with suppress(httpx.HTTPError):
            latest = self._web.get("/api/v1/sightings?limit=9").raise_for_status().json()
            for sighting in [each for each in latest if each["id"] not in self._tried][:2]:
                self._tried.add(number := sighting["id"])
                if number % 2:
                    body = {"faces": [sighting["faces"][0]["id"]], "name": f"Ape {number}"}
                    self._web.post("/api/v1/faces/name", json=body).raise_for_status()
                    self.names[sighting["media"]["id"]] = body["name"]
                else:
                    body = {"sightings": [number], "label": "gorilla"}
                    self._web.post("/api/v1/species/correct", json=body).raise_for_status()
                    self.labels[sighting["media"]["id"]] = body["label"]


def limit_files(process, size):
    """With a limit of nothing, every write to a file fails, as on a full disk."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_every_file_is_at_hq_once_and_every_decision_stands(tmp_path, full, database, database_url):
    files, kills = (2000, 100) if full else (100, 5)
    chance = random.Random(database)
    with Camp(tmp_path, database_url) as camp, ThinLink(camp.broker_port) as link:
        ledgers, reviewer = {name: camp.add_station(name, link.port) for name in STATIONS}, Reviewer(camp.web)

        def go_on(seconds, landing=0):
            for _ in range(landing):
                camp.land(chance.choice(STATIONS))
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                reviewer.work()
                time.sleep(0.2)

        camp.start("broker", "hq", *STATIONS)
        eventually(camp.is_healthy)
        faults = [("kill", name) for name in ("broker", "hq", *STATIONS)] * (kills // 5)
        faults += [("cut", None), ("fill", "north"), ("fill", "hq")] * (kills // 25 or 1)
        chance.shuffle(faults)
        for fault, name in faults:
            share = files // len(faults)
            if fault == "kill":
                go_on(chance.uniform(0.1, 4), share // 2)
                go_on(chance.uniform(0.1, 0.5), share - share // 2)
                camp.kill(name)
                camp.start(name)  # the broker stores nothing on disk, so it has lost its state
            elif fault == "cut":
                link.is_up = False
                link.drop()
                go_on(3, share)
                link.is_up = True
            else:
                eventually(lambda name=name: is_at_work(camp, name))
                limit_files(camp.processes[name], 0)
                go_on(3, share)
                limit_files(camp.processes[name], resource.RLIM_INFINITY)
        go_on(0, files - len(camp.landed))

        def is_done():
            reviewer.work()
            counts = {name: ledger.counts() for name, ledger in ledgers.items()}
            taken = Counter({name: each["files"] for name, each in counts.items() if not each["waiting"]})
            return taken == Counter(camp.landed.values())

        eventually(is_done, 600)
        with camp.store.reading() as session:
            rows = session.execute(
                select(Media.id, Media.station, Sighting.label, Individual.name, Face.has_picture, Sighting.has_picture)
                .select_from(Media)
                .outerjoin(Sighting)
                .outerjoin(Face)
                .outerjoin(Individual)
            ).all()
        assert sorted(row[:2] for row in rows) == sorted(camp.landed.items())
        assert all(all(row[-2:]) for row in rows)
        assert reviewer.names.items() <= {row.id: row.name for row in rows}.items()
        assert reviewer.labels.items() <= {row.id: row.label for row in rows}.items()
        assert reviewer.names
        assert reviewer.labels
        print(f"{len(rows)} files, {kills} kills, {len(reviewer.names) + len(reviewer.labels)} decisions")


def is_at_work(camp, name):
    """A program that cannot write when it starts says so and ends, and systemd tries again."""
    if name == "hq":
        return camp.is_healthy()
    if "chimpanzee" not in camp.log(name).rpartition("Models:")[2]:
        camp.land(name)
        time.sleep(1)
        return False
    return True
