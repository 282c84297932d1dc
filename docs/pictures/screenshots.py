"""The manual's screenshots: a real HQ in Chromium, which is sent a simulated survey of drawn animals.

    PYTHONPATH=tests python docs/pictures/screenshots.py

It needs the `dev` extra and Chromium, and no model. Every label, score and name in the pictures is made up.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import drawing
import numpy as np
from support import browsing, samples, servers, surveyed

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.population.captures import Survey
from panthoot_cloud.population.simulation import Forest
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Face
from panthoot_cloud.survey.sheets.columns import deployment_rows
from panthoot_cloud.web.context import Hq
from panthoot_core.protocol.findings import Observation, Track
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import Picture, cut, to_jpeg

STATION = "camp"
OTHERS = {"bay duiker": drawing.duiker, "leopard": drawing.leopard, "african elephant": drawing.elephant}
NAMES = ["Kola", "Moabi", "Iroko", "Sipo", "Okan", "Tali", "Limba", "Ayous", "Doussie", "Padouk", "Wenge", "Azobe"]
FACE_VALUES = 48
WIDTH = 1400

random = np.random.default_rng(0)


class Shot(NamedTuple):
    at: datetime
    place: str
    animals: list[str]
    """Each is a species of OTHERS, or a chimpanzee's name."""


class Camp:
    """Stands in for a station: it draws each photo into the inbox, and tells HQ what is in it."""

    def __init__(self, store: Store, inbox: Path, names: list[str]) -> None:
        self._store, self._inbox, self._names = store, inbox, names
        self._looks = samples.Population(len(names), FACE_VALUES, nuisance=0.3)
        self.faces: list[str] = []
        """Whose each face is, in the order in which HQ got them."""

    def send(self, number: int, shot: Shot) -> None:
        boxes = [_standing(order, len(shot.animals)) for order in range(len(shot.animals))]
        drawings = [OTHERS[each]() if each in OTHERS else drawing.chimpanzee(each) for each in shot.animals]
        photo = drawing.photo(shot.place, list(zip(drawings, boxes, strict=True)))
        (file := self._inbox / shot.place / f"IMG_{number:04}.JPG").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(to_jpeg(photo, 90))
        media = hashlib.sha256(file.read_bytes()).hexdigest()
        tracks = [self._track(*each) for each in zip(shot.animals, boxes, strict=True)]
        path, size = f"{shot.place}/{file.name}", dict(zip(("width", "height"), photo.size, strict=True))
        report = samples.report(number, *tracks, at=str(shot.at), found=size, media=media, path=path, camera=shot.place)
        samples.deliver(self._store, report, *_pictures(media, photo, tracks), station=STATION)

    def _track(self, animal: str, box: Box) -> Track:
        species = animal if animal in OTHERS else "chimpanzee"
        vector = np.eye(8)[[*OTHERS, "chimpanzee"].index(species)] + random.normal(0, 0.1, 8)
        score = random.uniform(0.75, 0.98)
        label = samples.unsure(samples.taxon(species), **{species: score, "bushbuck": (1 - score) / 2})
        update = {"boxes": (Observation(0, box, 0.9),), "label_score": score}
        if animal not in OTHERS:
            self.faces.append(animal)
            face = samples.ape(self._looks.faces([self._names.index(animal)])[0]).face_tracks[0]
            head = Observation(0, drawing.HEAD.placed_in(box), 0.9)
            update["face_tracks"] = (face.model_copy(update={"boxes": (head,)}),)
        return samples.animal(vector, label).model_copy(update=update)


def _standing(order: int, among: int) -> Box:
    height = random.uniform(0.56, 0.64)
    middle = (order + 1) / (among + 1) + random.uniform(-0.02, 0.02)
    return Box.from_centre(middle, 0.88 - height / 2, height * drawing.FRAME[1] / drawing.FRAME[0], height)


def _pictures(media: str, photo: Picture, tracks: list[Track]) -> Iterator[PictureMessage]:
    for number, track in enumerate(tracks):
        for face, seen in ((None, track), *enumerate(track.face_tracks)):
            jpeg = to_jpeg(cut(photo, seen.boxes[0].box.scaled(1.05), 320), 90)
            yield PictureMessage(media=media, revision=1, track=number, face_track=face, jpeg=jpeg)


def _shots(survey: Survey, names: dict[str, str]) -> list[Shot]:
    """A burst opens the survey, for the Visits page, and a mixed day ends it, for Live."""

    def during(day: int) -> datetime:
        return surveyed.FIRST_DAY + timedelta(day, seconds=int(random.uniform(6, 18) * 3600))

    days, places = survey.usage.shape[1], survey.places
    apes = [Shot(during(day), place, [names[who]]) for who, place, day in sorted(survey.captures)]
    others = [Shot(during(day), str(random.choice(places)), [str(random.choice([*OTHERS]))]) for day in range(days)]
    burst = [Shot(surveyed.FIRST_DAY + timedelta(hours=5, seconds=4 * n), places[0], NAMES[:2]) for n in range(4)]
    last = [NAMES[2], "bay duiker", NAMES[1], "african elephant", "leopard", NAMES[0]]
    evening = surveyed.FIRST_DAY + timedelta(days - 1, hours=18)
    end = [Shot(evening + timedelta(minutes=7 * n), places[n], [each]) for n, each in enumerate(last)]
    return sorted([*burst, *apes, *others, *end])


def fill(hq: Hq, inbox: Path) -> None:
    """All faces but the last three are named, as if a reviewer had nearly caught up."""
    survey = Forest(density=0.8, g0=0.05, sigma=800, columns=5, rows=4, downtime=0).survey(seed=3)
    seen = [each.individual for each in survey.captures]
    ranked = sorted(set(seen), key=lambda who: (-seen.count(who), who))
    names = dict(zip(ranked, [*NAMES, *(f"Ape {number}" for number in range(len(ranked)))], strict=False))
    camp = Camp(hq.store, inbox, list(names.values()))
    for number, shot in enumerate(_shots(survey, names), 1):
        camp.send(number, shot)
    SurveyEditor(hq.store, "admin").deploy(deployment_rows("cameras.csv", surveyed.deployment_table(survey).encode()))
    faces = defaultdict(list)
    for face, name in zip(sorted(samples.column(hq.store, Face.id)), camp.faces[:-3], strict=False):
        faces[name].append(face)
    for name, own in faces.items():
        Catalogue(hq.store, "admin").name(own, name)
    hq.models().face_embedder.entry.dimensions = FACE_VALUES
    browsing.match_faces(hq)
    hq.refiner.catch_up()


def photograph(hq: Hq, pages: dict[str, tuple[str, int]]) -> None:
    """Each picture's name has an address and a height."""
    session = browsing.signed_in(hq).cookies["panthoot_hq"]
    with browsing.served(hq) as address, servers.chromium() as browser:
        page = browser.new_page()
        page.context.add_cookies([{"name": f"panthoot_{address.rpartition(':')[2]}", "value": session, "url": address}])
        for name, (path, height) in pages.items():
            page.set_viewport_size({"width": WIDTH, "height": height})
            page.goto(address + path)
            page.wait_for_timeout(2000)  # for lazy pictures, and Live's connection
            page.screenshot(path=Path(__file__).with_name(f"{name}.jpg"), quality=80)


def main() -> None:
    with TemporaryDirectory() as folder, Store.open(Settings(data=Path(folder, "hq"))) as store:
        inbox = Path(folder, "inbox")
        fill(hq := browsing.parts(store, data=Path(folder, "hq"), media_folders={STATION: inbox}), inbox)
        pages = {
            "live": ("/", 634),
            "visit": ("/visits", 850),
            "faces": ("/review", 625),
            "species": ("/species", 890),
            "population": ("/population", 1070),
        }
        photograph(hq, pages)


if __name__ == "__main__":
    main()
