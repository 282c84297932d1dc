"""Kills, cuts and full disks, among renames, lost databases and copies put back. `--full` gives 1,000 of the first."""

import random
import resource
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import selectinload
from support import forked
from support.painted import paint
from support.servers import eventually
from support.thin_link import ThinLink

from panthoot_agent.ledger import LEDGER_FILE, Ledger
from panthoot_cloud.store import DATABASE_FILE
from panthoot_cloud.store.tables import Media, Sighting, Station
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import from_jpeg

BOXES = ("north", "south", "east")
LABELS = {"ape": "chimpanzee", "deer": "deer", "person": "person"}

FAULTS = {"kill": 14, "cut": 3, "fill": 3}
ACCIDENTS = ("rename_folder", "rename_station", "lose_ledger", "damage_ledger", "copy_hq_back")


class Field:
    """Each box has accounts under two names, and one camera."""

    def __init__(self, camp, link, chance):
        self.camp, self.link, self.chance = camp, link, chance
        self.names = {box: box for box in BOXES}
        self.cameras = {box: camp.inbox(box) / "ridge" for box in BOXES}
        self.landed, self._running, self._numbers = {}, {}, count()
        for box in BOXES:
            self.cameras[box].mkdir()
            for name in (box, f"{box}-camp"):
                config = camp.folder / f"{name}.toml"
                camp.hq("add-station", name, "--address", f"127.0.0.1:{camp.broker_port}", "--out", config)
        self._copies = [self._copy_of_hq()]
        camp.start("broker")
        camp.callback(lambda: [process.kill() for process, _ in self._running.values()])
        for name in ("hq", *BOXES):
            self._start(name)

    def land(self):
        """One in ten is an empty file."""
        box, number = self.chance.choice(BOXES), next(self._numbers)
        things = self.chance.sample(sorted(LABELS), self.chance.choice([0, *[1, 2, 3] * 3]))
        boxes = [(name, (0.05 + 0.32 * place, 0.2, 0.25, 0.6)) for place, name in enumerate(things)]
        picture, path = paint(*boxes, size=(160, 96)), self.camp.folder / "landing.png"
        picture.putpixel((number % 160, number // 160), (110, 110, 110))
        picture.save(path) if things else path.touch()
        path.rename(self.cameras[box] / f"{number}.png")
        self.landed[f"{number}.png"] = box, sorted(LABELS[name] for name in things)

    def kill(self):
        if (name := self.chance.choice(["broker", "hq", *BOXES])) == "broker":
            self.camp.kill(name)
            self.camp.start(name)
        else:
            self._restart(name)

    def cut(self):
        self.link.is_up = False
        self.link.drop()
        self._go_on()
        self.link.is_up = True

    def fill(self):
        """With a limit of nothing, every write to a file fails, as on a full disk."""
        process = self._at_work(self.chance.choice(["hq", *BOXES]))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        self._go_on()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def rename_folder(self):
        folder = self.cameras[box := self.chance.choice(BOXES)]
        self.cameras[box] = folder.rename(folder.with_name(f"camera {next(self._numbers)}"))

    def rename_station(self):
        box = self.chance.choice(BOXES)
        self.names[box] = f"{box}-camp" if self.names[box] == box else box
        self._restart(box)

    def lose_ledger(self):
        box = self.chance.choice(BOXES)
        self._restart(box, lambda: remove(self.camp.folder / box / LEDGER_FILE))

    def damage_ledger(self):
        path = self.camp.folder / (box := self.chance.choice(BOXES)) / LEDGER_FILE
        self._restart(box, lambda: (remove(path), path.write_bytes(self.chance.randbytes(9000))))

    def copy_hq_back(self):
        """One of the last three copies, which may be of a history that an earlier accident cut off."""

        def put_back():
            self._copies = [*self._copies[-2:], self._copy_of_hq()]
            self.camp.store.engine.dispose()
            remove(path := self.camp.folder / "hq" / DATABASE_FILE)
            path.write_bytes(self.chance.choice(self._copies[:-1]).read_bytes())

        self._restart("hq", put_back)

    def at_hq(self):
        with self.camp.store.snapshot() as session:
            stations = sorted(session.scalars(select(Station.name)))
            whole = select(Media).options(selectinload(Media.sightings).undefer(Sighting.jpeg))
            return stations, sorted(
                (each.path, each.station, each.assigned.name, sorted(map(label_and_picture, each.sightings)))
                for each in session.scalars(whole)
            )

    def expected(self):
        cameras = {box: folder.name for box, folder in self.cameras.items()}
        return sorted(self.names.values()), sorted(
            (f"{cameras[box]}/{name}", self.names[box], cameras[box], [(label, label) for label in labels])
            for name, (box, labels) in self.landed.items()
        )

    def check(self):
        with suppress(AssertionError):  # the comparison below says more
            eventually(lambda: self._is_quiet() and self.at_hq() == self.expected(), 300)
        assert self.at_hq() == self.expected()

    def _is_quiet(self):
        """No ledger has anything left to send."""
        time.sleep(0.5)
        for box in BOXES:
            self._at_work(box)
            with Ledger(self.camp.folder / box / LEDGER_FILE) as ledger:
                if ledger.outbox.count() or ledger.counts()["refused"]:
                    return False
        return True

    def _go_on(self):
        self.land()
        time.sleep(self.chance.uniform(0.1, 0.5))

    def _at_work(self, name):
        process, linked = self._running[name]
        eventually(lambda: linked.value or not process.is_alive())
        assert process.is_alive(), f"{name} ended by itself:\n{self.camp.log(name)[-3000:]}"
        return process

    def _restart(self, name, meanwhile=lambda: None):
        process = self._at_work(name)
        process.kill()
        process.join()
        meanwhile()
        self._start(name)

    def _start(self, name):
        folder = self.camp.folder
        variables = {"PANTHOOT_BUNDLE": str(self.camp.bundle), "PANTHOOT_THREADS": "1", "PANTHOOT_SETTLE_SECONDS": "0"}
        arguments = ["hq", "serve", "--port", 0]
        if name != "hq":
            arguments = ["agent", "run", self.camp.inbox(name), "--config", folder / f"{self.names[name]}.toml"]
            arguments += ["--broker", f"mqtts://127.0.0.1:{self.link.port}"]
        self._running[name] = forked.start([*arguments, "--data", folder / name], variables, folder / f"{name}.log")

    def _copy_of_hq(self):
        path = self.camp.folder / f"copy-{next(self._numbers)}.db"
        with (
            closing(sqlite3.connect(self.camp.folder / "hq" / DATABASE_FILE)) as source,
            closing(sqlite3.connect(path)) as copy,
        ):
            source.backup(copy)
        return path


def remove(database):
    for path in database.parent.glob(f"{database.name}*"):
        path.unlink()


def label_and_picture(sighting):
    """What the sighting is said to be, and what the colour in the middle of its picture says."""
    if sighting.jpeg is None:
        return sighting.first_label, "no picture"
    picture = np.asarray(from_jpeg(sighting.jpeg))
    _, green, blue = picture[len(picture) // 2, picture.shape[1] // 2] > 130
    return sighting.first_label, "deer" if green else "person" if blue else "chimpanzee"


def test_every_file_is_at_hq_once_with_its_own_pictures(camp, full):
    chance = random.Random(1)
    events = [*Counter(FAULTS).elements()] * (50 if full else 1) + [*ACCIDENTS] * (20 if full else 2)
    chance.shuffle(events)
    with ThinLink(camp.broker_port) as link:
        field = Field(camp, link, chance)
        for number, event in enumerate(progress(events, "Faults"), 1):
            field.land()
            time.sleep(chance.uniform(0, 0.4))
            getattr(field, event)()
            if number % (100 if full else 15) == 0:  # since a later accident, which has all sent again, may hide a loss
                field.check()
    print(f"{len(field.landed)} files; {dict(Counter(events))}")
