"""What sparing the detector must not lose. The clips are painted, and then made of a real photo for the real models."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from support.painted import paint, painted_models, write_clip

from panthoot_agent.analysis import SamplingRate, analyse
from panthoot_core.media import read_picture
from panthoot_core.vision.boxes import Box, iou
from panthoot_core.vision.pictures import cut

RATE = 10
SECONDS = 16

VISITS = {
    "never moves": lambda t: 0.4,
    "is gone after half a second": lambda t: 0.6 + 0.8 * t if t < 0.5 else None,
    "crosses in one second": lambda t: (t - 7.3) * 1.25 - 0.25 if 7.3 <= t < 8.3 else None,
}


def clip(path, draw, **encoding):
    return write_clip(path, (draw(number / RATE) for number in range(SECONDS * RATE)), RATE, **encoding)


def painted(visit, background=lambda t: ()):
    return lambda t: paint(*background(t), *([] if visit(t) is None else [("deer", (visit(t), 0.4, 0.25, 0.3))]))


def leaves(t):
    """Nothing that the detector knows, flickering all over the top of the frame."""
    return [("face", (x, y, 0.03, 0.05)) for x, y in np.random.default_rng(int(t * RATE)).random((30, 2)) * (1, 0.25)]


@pytest.mark.parametrize("background", [lambda t: (), leaves], ids=["calm", "windy"])
@pytest.mark.parametrize("visit", VISITS)
def test_an_animal_is_found_that(tmp_path, visit, background):
    analysis = analyse(clip(tmp_path / "a.mp4", painted(VISITS[visit], background)), painted_models())
    assert {track.label for track in analysis.findings.tracks} == {"deer"}
    assert len(analysis.looks) <= SECONDS


@pytest.fixture(scope="module")
def cut_out(data, models):
    """A real coyote with its surroundings, and an empty scene of the same site."""
    site = data / "photos" / "southwest"
    photos = [read_picture(path) for path in sorted((site / "coyote").iterdir())[:8]]
    photo, best = max(
        ((photo, each) for photo, found in zip(photos, models.detector.detect(photos), strict=True) for each in found),
        key=lambda pair: pair[1].score,
    )
    return cut(photo, best.box.scaled(1.1), 400), read_picture(min((site / "blank").iterdir())).resize((1280, 720))


def pasted(cut_out, visit, width):
    animal, scene = cut_out
    animal = animal.resize((width, width * animal.height // animal.width))

    def draw(t):
        frame = scene.copy()
        if visit(t) is not None:
            frame.paste(animal, (round(visit(t) * scene.width), 330))
        return frame

    return draw


@pytest.mark.parametrize("visit", VISITS)
def test_the_real_models_find_an_animal_that(tmp_path, models, cut_out, visit):
    findings = analyse(clip(tmp_path / "a.mp4", pasted(cut_out, VISITS[visit], 300)), models).findings
    assert "animal" in {track.kind for track in findings.tracks}


def test_a_zoom_finds_an_animal_too_small_for_the_whole_frame(tmp_path, models, cut_out):
    path = clip(tmp_path / "a.mp4", pasted(cut_out, lambda t: 0.3 + 0.015 * t, 21))
    assert not analyse(path, models, SamplingRate(steady=True)).findings.tracks
    boxes = [seen for track in analyse(path, models).findings.tracks for seen in track.boxes]
    assert boxes
    assert all(iou([box], [Box(0.3 + 0.015 * t, 330 / 720, 21 / 1280, 0.04)]) > 0 for t, box, _ in boxes)


def test_a_still_animal_is_one_track_from_the_first_frame_to_the_last_at_few_looks(tmp_path):
    analysis = analyse(clip(tmp_path / "a.mp4", painted(VISITS["never moves"])), painted_models())
    (track,) = analysis.findings.tracks
    assert (track.boxes[0].t, track.boxes[-1].t > SECONDS - 1, len(analysis.looks) <= 8) == (0, True, True)


def test_a_walking_animal_is_one_track(tmp_path):
    path = clip(tmp_path / "a.mp4", painted(lambda t: 0.75 * abs(t / 8 - 1)))
    assert len(analyse(path, painted_models()).findings.tracks) == 1


@pytest.mark.parametrize("encoding", [{}, {"codec": "mjpeg", "pixel_format": "yuvj420p"}], ids=["h264", "mjpeg"])
def test_an_empty_clip_gets_a_look_every_five_seconds_and_no_more_while_the_light_changes(tmp_path, encoding):
    def dusk(t):
        return Image.eval(paint(("face", (0, 0, 0.5, 0.5))), lambda level: level * (1 - t / 40))

    looks = analyse(clip(tmp_path / "a.mov", dusk, **encoding), painted_models()).looks
    assert max(later - earlier for earlier, later in pairwise([*looks, SECONDS])) <= 5
    assert len(looks) <= 6
