"""What is held back as a repeat, and what never is."""

import csv
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import update
from support.browsing import parts, signed_in
from support.samples import ape, column, deliver, media_id, other, report

from panthoot_cloud.alerts.monitor import SightingMonitor
from panthoot_cloud.store.tables import Occurrence, Sighting, Spot, now
from panthoot_cloud.survey.repeats.similarity import PictureDetail
from panthoot_core.media import read_picture
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.settings import Settings
from panthoot_core.species.crops import body_crop
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import cut, to_jpeg

ROCK = 0


def picture(number, thing):
    """A texture of its own for each thing, in another light and framing each time."""
    texture = Image.fromarray(np.random.default_rng(thing).integers(0, 160, (24, 24), np.uint8))
    seen = cut(texture.resize((240, 240), Image.Resampling.BICUBIC), Box(number % 3 / 50, 0, 0.9, 0.9), 224)
    jpeg = to_jpeg(seen.point(lambda grey: grey * (1 + number % 4 / 6)).convert("RGB"), 60)
    return PictureMessage(media=media_id(number), revision=1, track=0, jpeg=jpeg)


class Watching:
    def __init__(self, store):
        self.store, self.user = store, signed_in(parts(store))
        self.restart()

    def restart(self):
        self._sighting_monitor = SightingMonitor(self.store, Settings(), [])

    def see(self, numbers, thing=None, track=None):
        """Each is a thing of its own, unless one is given."""
        deliver(self.store, *(report(n, track or other()) for n in numbers))
        self.get_pictures(numbers, thing)

    def get_pictures(self, numbers, thing=None):
        self.shown()
        deliver(self.store, *(picture(n, 100 + n if thing is None else thing) for n in numbers))

    def shown(self):
        self._sighting_monitor.look(now() + timedelta(minutes=1))
        return column(self.store, Sighting.held).count(False)


@pytest.fixture
def watching(any_store):
    return Watching(any_store)


def test_a_rock_is_held_back_from_lists_and_alerts_until_it_is_released(watching):
    user = watching.user
    watching.see(range(9), ROCK)
    assert watching.shown() == 9
    watching.see([9], ROCK)
    assert (watching.shown(), user.get("/api/v1/sightings").json()) == (0, [])
    assert user.post("/api/v1/watches", json={"label": "deer"}).is_success
    watching.see([10], ROCK)
    assert (watching.shown(), column(watching.store, Occurrence.id)) == (0, [])
    user.put("/api/v1/spots/1", json={"held": False})
    assert (watching.shown(), user.get("/api/v1/spots").json()[0]["sightings"]) == (11, 11)
    user.post("/api/v1/actions/undo")
    assert watching.shown() == 0


def test_an_animal_on_its_usual_path_is_shown_even_where_a_rock_is_held(watching):
    watching.see(range(12))
    assert watching.shown() == 12
    watching.see(range(12, 22), ROCK)
    assert watching.shown() == 12
    deliver(watching.store, report(22, other(label="puma")), report(23, other()))
    assert watching.shown() == 13  # the one with the rock's label waits for its picture
    watching.restart()
    watching.get_pictures([22, 23])
    assert watching.shown() == 14


@pytest.mark.parametrize(
    "track", [other("vehicle", "vehicle"), other("person", "person"), other(label="person"), ape([1, 0])]
)
def test_a_vehicle_a_person_and_an_ape_on_its_seat_are_never_held(store, track):
    (watching := Watching(store)).see(range(12), ROCK, track)
    assert watching.shown() == 12
    assert len(column(store, Occurrence.id)) == (0 if track.face_tracks else 12)


def test_a_spot_ends_with_its_deployment_even_if_that_is_entered_later(watching):
    watching.see(range(10), ROCK)
    assert watching.shown() == 0
    watching.see([30], ROCK)
    assert watching.shown() == 0
    watching.user.post("/api/v1/deployments", json={"camera": "ridge", "start": "2026-01-01", "end": "2026-01-20"})
    watching.see([31], ROCK)
    assert watching.shown() == 2


def test_what_was_held_by_its_box_alone_is_judged_again(watching):
    watching.see(range(10), ROCK)
    watching.see([10])
    watching.see([11], ROCK, other("vehicle", "vehicle"))
    assert watching.shown() == 2
    with watching.store.writing() as session:
        session.execute(update(Spot).values(jpeg=None, seen_at=None))
        session.execute(update(Sighting).values(spot_id=1, held=True))
    watching.restart()
    assert watching.shown() == 2


def test_a_real_leaf_looks_the_same_in_another_light_and_real_pumas_do_not(data):
    def crop(path, box):
        return to_jpeg(body_crop(read_picture(path), box), 60)

    with (data / "photos" / "rainforest" / "boxes.csv").open() as file:
        boxes = {name: Box(*map(float, box)) for name, _, _, *box in list(csv.reader(file))[1:]}
    names = [f"camera-1/EK0000{number}.JPG" for number in (22, 25)]
    morning, later = (crop(data / "photos" / "rainforest" / name, boxes[name]) for name in names)
    assert PictureDetail(morning).is_of({1: later}) == {1}
    on_the_path = Box(0.2, 0.3, 0.6, 0.4)
    first, *others = (crop(data / "photos" / "ranch" / "puma" / f"000{n}.jpg", on_the_path) for n in (7216, 7488, 7548))
    assert PictureDetail(first).is_of(dict(enumerate(others))) == set()
