"""The starter on clips and a site that it was neither trained nor tuned on."""

import csv
from functools import cache

import av
import numpy as np
import pytest

from panthoot_agent.analysis import analyse
from panthoot_core.vision.boxes import Box, containment, iou


@pytest.fixture(scope="module")
def tracks(data, models):
    return cache(lambda name: analyse(data / "clips" / f"{name}.mp4", models).findings.tracks)


@pytest.fixture(scope="module")
def main_face(data):
    """From a time to the reference box in the nearest frame that has one."""
    with av.open(data / "clips" / "forest-chimps.mp4") as container:
        stream = container.streams.video[0]
        rate, scale = float(stream.average_rate), np.array([stream.cctx.width, stream.cctx.height] * 2)
    with (data / "clips" / "forest-chimps.faces.csv").open() as file:
        rows = np.array(list(csv.reader(file))[1:], float)
    return lambda t: Box(*rows[np.abs(rows[:, 0] - t * rate).argmin(), 1:] / scale)


def test_the_main_chimpanzee_is_followed_and_its_face_is_found(tracks, main_face):
    def on_main_face(face_track):
        return np.mean([containment([main_face(t)], [box]) > 0.3 for t, box, _ in face_track.boxes]) > 0.5

    main = [track for track in tracks("forest-chimps") if any(map(on_main_face, track.face_tracks))]
    seen = [box for track in main for face in track.face_tracks if on_main_face(face) for box in face.boxes]
    assert 1 <= len(main) <= 2
    assert {track.label for track in main} == {"chimpanzee"}
    assert len({t for t, *_ in seen}) >= 5
    assert np.mean([iou([box], [main_face(t)]) >= 0.4 for t, box, _ in seen]) >= 0.9


@pytest.mark.parametrize("clip", ["waterhole-chimps", "day-deer", "day-turkeys", "night-canid-leaves"])
def test_animals_are_found(tracks, clip):
    assert "animal" in {track.kind for track in tracks(clip)}


def test_a_person_is_found(tracks):
    assert "person" in {track.kind for track in tracks("people-indoors")}


@pytest.mark.parametrize("clip", ["day-deer", "day-turkeys", "night-canid-leaves", "night-small-cat", "people-indoors"])
def test_a_clip_without_apes_yields_no_face(tracks, clip):
    assert not any(track.face_tracks for track in tracks(clip))


@pytest.mark.parametrize("folder", ["blank", "coyote"])
def test_photos_of_an_unseen_site_are_told_from_blanks(data, models, folder):
    photos = sorted((data / "photos" / "southwest" / folder).iterdir())
    found = np.mean([bool(analyse(path, models).findings.tracks) for path in photos])
    assert found <= 0.1 if folder == "blank" else found >= 0.9


@pytest.mark.parametrize("folder", ["forest/small-primates", "savanna/baboon", "savanna/vervet-monkey"])
def test_a_monkey_is_no_ape_and_gets_no_face(data, models, folder):
    found = [track for path in (data / "photos" / folder).iterdir() for track in analyse(path, models).findings.tracks]
    assert len(found) >= 3
    assert not any(track.face_tracks or "hominidae" in track.lineage for track in found)


def test_wild_gorillas_stay_gorillas(data, models):
    photos = (data / "photos" / "forest" / "gorilla").iterdir()
    assert {track.label for path in photos for track in analyse(path, models).findings.tracks} == {"gorilla"}
