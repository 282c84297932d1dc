"""No person, and no camera's info bar, is shown to those who may not see it."""

import hashlib
import io
import shutil
import sqlite3
from contextlib import closing

import av
import numpy as np
import pytest
from PIL import Image
from support.browsing import match_faces, parts, routes, signed_in
from support.painted import write_clip
from support.samples import BOX, ape, column, deliver, other, preview, report

from panthoot_agent.analysis.crops import Crop
from panthoot_agent.intake.originals import original_picture
from panthoot_cloud.privacy.originals import open_requests, store_original
from panthoot_cloud.store import DATABASE_FILE, Store
from panthoot_cloud.store.tables import Embedding, Occurrence
from panthoot_core.protocol.findings import Observation
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.settings import Settings
from panthoot_core.species.crops import body_region
from panthoot_core.species.taxonomy import HUMAN, Guess
from panthoot_core.vision.boxes import WHOLE_FRAME, Box
from panthoot_core.vision.pictures import blur, cut, from_jpeg, to_jpeg

SIZE = 400, 300
PERSON, ANIMAL, PRINT = range(3)
"""Each is drawn as fine stripes in one channel of the picture, which a blur turns into a dull tone."""

BESIDE = Box(0.7, 0.25, 0.2, 0.5)
LOW = Box(0.3, 0.6, 0.3, 0.38)


def scene(*things):
    pixels = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    for channel, box in (*things, (PRINT, Box(0, 0.93, 1, 0.07)), (PRINT, Box(0, 0, 1, 0.03))):
        left, top, right, bottom = map(round, box.corners(SIZE))
        pixels[top:bottom, left:right] = 0
        pixels[top:bottom, left:right, channel] = 255 * (np.arange(left, right) // 4 % 2)
    return Image.fromarray(pixels)


def sharp_in(answer):
    kind = answer.headers.get("content-type")
    if kind == "video/mp4":
        with av.open(io.BytesIO(answer.content)) as clip:
            pictures = [frame.to_image() for frame in clip.decode(video=0)]
    else:
        pictures = [from_jpeg(answer.content)] if kind == "image/jpeg" else []
    steps = (np.abs(np.subtract(p[:, 4:], p[:, :-4], dtype=int)) for p in map(np.asarray, pictures))
    return {channel for step in steps for channel in range(3) if (step[..., channel] > 150).sum() > 150}


class Trap:
    """Delivers files as a station would. Unless stamped, as one that blurred no vehicle and stamped no crop."""

    def __init__(self, hq):
        self.hq, self.inbox, self.files = hq, hq.settings.media_folders["north"], []
        self.inbox.mkdir()

    def take(self, picture, *tracks, is_clip=False, stamped=False):
        number = len(self.files)
        path = self.inbox / f"{number}.{'mp4' if is_clip else 'png'}"
        picture.putpixel((0, 100), (number,) * 3)
        write_clip(path, [picture] * 3) if is_clip else picture.save(path)
        self.files.append(media := hashlib.sha256(path.read_bytes()).hexdigest())
        found = {"width": SIZE[0], "height": SIZE[1], "duration": 9.0 * is_clip}
        deliver(self.hq.store, report(number, *tracks, media=media, path=path.name, found=found))
        for place, track in enumerate(tracks):
            t, box, _ = track.boxes[0]
            regions = [(None, body_region(box, SIZE)), *((0, box.squared(SIZE, 1.2)) for _ in track.face_tracks)]
            for face, region in regions:
                crop = cut(picture, region, 400)
                crop = Crop(t, 1, 1, crop, region, []).shown() if stamped else crop
                jpeg = to_jpeg(blur(crop) if track.kind == "person" else crop, 95)
                deliver(self.hq.store, PictureMessage(media=media, revision=1, track=place, face_track=face, jpeg=jpeg))
        if not tracks:
            deliver(self.hq.store, preview(number, Crop(0, 1, 1, picture, WHOLE_FRAME, []).shown(), media=media))
        return f"/api/v1/media/{media}/file"

    def answer_requests(self):
        with self.hq.store.writing() as session:
            for station, request in open_requests(session):
                store_original(session, station, original_picture(request, self.inbox.iterdir()))


@pytest.fixture
def trap(hq):
    return Trap(hq)


@pytest.fixture
def reviewer(hq):
    return signed_in(hq, "reviewer")


def relabel(client, label, sighting=1):
    return client.post("/api/v1/species/correct", json={"sightings": [sighting], "label": label}).raise_for_status()


def test_a_viewer_finds_no_sharp_person_on_any_route(hq, trap, admin, reviewer):
    trap.take(scene((PERSON, BOX)), other("vehicle", "vehicle"))
    trap.take(scene((PERSON, BOX)), ape([1, 0]))
    cleared = trap.take(scene((ANIMAL, BOX)), other("person", "person"))
    trap.take(scene((ANIMAL, BOX), (PERSON, BESIDE)), other("person", "person"), other("person", "person", BESIDE))
    trap.take(scene((ANIMAL, BOX), (PERSON, BESIDE)), ape([0, 1]), other("vehicle", "vehicle", BESIDE))
    trap.take(scene((ANIMAL, BOX), (PERSON, BESIDE)), ape([0, 1], (0, 1)), other(box=BESIDE), is_clip=True)
    trap.take(scene((PERSON, BOX)))
    missed = trap.take(scene((PERSON, BOX))).replace("file", "sightings")
    reviewer.post(missed, json={"label": "person"}).raise_for_status()
    reviewer.post("/api/v1/faces/name", json={"faces": [1], "name": "Fifi"})
    for sighting, label in ((2, "person"), (9, "person"), (9, "blank"), (1, "animal")):
        relabel(reviewer, label, sighting)
    for sighting in (3, 4):
        admin.post(f"/api/v1/sightings/{sighting}/clear", json={"label": "deer"}).raise_for_status()
    admin.post("/api/v1/sightings/1/original").raise_for_status()
    trap.answer_requests()

    hq.stop.set()  # or the event streams would never end
    viewer = signed_in(hq, "viewer")
    ids = [*map(str, range(1, 11)), *trap.files]
    paths = {path for each in ids for method, path in routes(viewer, each) if method == "GET"}
    shown = {path: sharp for path in paths if (sharp := sharp_in(viewer.get(path)))}
    animals = [cleared, "/api/v1/faces/2/picture", *(f"/api/v1/sightings/{n}/picture" for n in (3, 4, 6))]
    assert shown == {path: {ANIMAL} for path in animals}
    assert PERSON in sharp_in(admin.get("/api/v1/sightings/1/original"))


@pytest.mark.parametrize("label", ["person", "vehicle", "human"])
def test_a_relabelled_person_loses_name_and_vectors_and_raises_an_alert_until_it_is_undone(hq, trap, reviewer, label):
    file = trap.take(scene((PERSON, BOX)), ape([1, 0]))
    reviewer.post("/api/v1/faces/name", json={"faces": [1], "name": "Fifi"})
    address = reviewer.get("/api/v1/sightings/1").json()["picture"]
    assert "takes its faces away from Fifi" in relabel(reviewer, label).json()["summary"]
    match_faces(hq)
    assert (column(hq.store, Embedding.id), len(column(hq.store, Occurrence.id))) == ([], 1)
    assert reviewer.get("/api/v1/sightings/1").json()["picture"] != address
    assert (reviewer.get("/api/v1/faces").json(), reviewer.get(file).status_code) == ([], 403)
    assert reviewer.post("/api/v1/faces/confirm", json={"faces": [1], "individual": 1}).status_code == 409

    reviewer.post("/api/v1/actions/undo").raise_for_status()
    match_faces(hq)
    assert (reviewer.get("/api/v1/faces/1").json()["state"], len(column(hq.store, Embedding.id))) == ("confirmed", 1)
    assert reviewer.get(file).status_code == 200


def test_only_an_admin_brings_back_what_someone_else_hid(hq, trap, admin, reviewer):
    file = trap.take(scene((ANIMAL, BOX)), ape([1, 0]))
    hiding = relabel(admin, "person").json()["id"]
    assert reviewer.post("/api/v1/actions/undo", json={"action": hiding}).status_code == 403
    assert "still hidden" in relabel(reviewer, "chimpanzee").json()["summary"]
    deliver(hq.store, report(0, ape([1, 0]), media=trap.files[0], path="0.png", revision=2))
    assert (reviewer.get(file).status_code, column(hq.store, Embedding.id)) == (403, [])
    assert admin.post("/api/v1/sightings/1/clear", json={"label": "vehicle"}).status_code == 409
    admin.post("/api/v1/sightings/1/clear", json={"label": "chimpanzee"}).raise_for_status()
    assert (reviewer.get(file).status_code, len(reviewer.get("/api/v1/faces?state=unreviewed").json())) == (200, 1)


def test_the_file_of_an_animal_that_the_station_blurred_as_maybe_human_is_withheld(trap, admin, reviewer):
    file = trap.take(scene((PERSON, BOX)), other(label="animal").model_copy(update={"top_five": (Guess(HUMAN, 0.4),)}))
    assert reviewer.get(file).status_code == 403
    assert "only an admin" in reviewer.get("/api/v1/sightings/1").json()["why_no_file"]
    admin.post("/api/v1/sightings/1/clear").raise_for_status()
    assert reviewer.get(file).status_code == 200


@pytest.mark.parametrize("is_clip", [False, True])
@pytest.mark.parametrize("stamped", [False, True])
def test_only_admins_see_the_info_bar(trap, admin, reviewer, is_clip, stamped):
    file = trap.take(scene((ANIMAL, LOW)), other(box=LOW), is_clip=is_clip, stamped=stamped)
    for path in (file, "/api/v1/sightings/1/picture"):
        assert [sharp_in(each.get(path)) for each in (admin, reviewer)] == [{ANIMAL, PRINT}, {ANIMAL}]


def test_an_empty_file_is_sharp_only_for_those_who_check_it_and_only_until_a_person_turns_up(hq, trap, admin, reviewer):
    file = trap.take(scene((PERSON, BOX)))
    clients = admin, reviewer, signed_in(hq, "viewer")
    for path in (file, small := file.replace("file", "picture")):
        assert [sharp_in(each.get(path)) for each in clients] == [{PERSON, PRINT}, {PERSON}, set()]
    assert "max-age" not in reviewer.get(small).headers.get("Cache-Control", "")
    reviewer.post(file.replace("file", "sightings"), json={"label": "person", "box": BOX}).raise_for_status()
    assert not any(sharp_in(each.get(path)) for each in clients for path in (small, "/api/v1/sightings/1/picture"))
    assert (reviewer.get(file).status_code, len(column(hq.store, Occurrence.id))) == (403, 1)


def test_an_empty_file_with_a_faint_person_opens_for_admins_only(hq, trap, admin, reviewer):
    file = trap.take(scene((PERSON, BOX)))
    deliver(hq.store, report(0, media=trap.files[0], path="0.png", revision=2, found={"has_faint_person": True}))
    assert (reviewer.get(file).status_code, admin.get(file).status_code) == (403, 200)


def test_a_stamped_crop_is_not_covered_for_where_its_animal_went_later(trap, admin, reviewer):
    path = Observation(0.0, BOX._replace(width=0.3), 0.75), Observation(5.0, LOW, 0.75)
    trap.take(scene((ANIMAL, BOX)), other().model_copy(update={"boxes": path}), is_clip=True, stamped=True)
    assert reviewer.get("/api/v1/sightings/1/picture").content == admin.get("/api/v1/sightings/1/picture").content


def test_a_person_labelled_in_a_released_store_is_hidden_and_loses_the_vectors(data, tmp_path):
    shutil.copyfile(data / "released" / "e3561dc" / "data" / DATABASE_FILE, tmp_path / DATABASE_FILE)
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as database, database:
        unnamed = "SELECT id, sighting_id FROM faces WHERE verdict IS NULL AND sighting_id IS NOT NULL"
        face, sighting = database.execute(unnamed).fetchone()
        labelled = "UPDATE sightings SET label = 'person', lineage = '[]', corrected_by = 'ana' WHERE id = ?"
        database.execute(labelled, [sighting])
    with Store.open(Settings(data=tmp_path)) as store:
        assert signed_in(parts(store), "viewer").get(f"/api/v1/sightings/{sighting}").json()["hidden"]
        assert face not in (embedded := column(store, Embedding.face_id))
        assert embedded
