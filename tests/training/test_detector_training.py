from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops
from support.painted import paint

from panthoot_core.vision.boxes import Box, Detection, iou
from panthoot_core.vision.suppression import suppress
from panthoot_export.networks.head import DetectorNetwork, load_head
from panthoot_training.detection import features, teacher, views
from panthoot_training.detection.photos import LabelledPhoto
from panthoot_training.detection.recipes import BODIES
from panthoot_training.detection.train import train_detector

SIZE = (112, 84)
SMALL = replace(
    BODIES, size=SIZE, zoomed_size=SIZE, views=96, epochs=20, zoomed_pixels=(30, 60), pasted_pixels=(25, 45)
)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, labelled = tmp_path_factory.mktemp("photos"), []
    for number, box in enumerate([Box(0.1, 0.1, 0.3, 0.4), Box(0.6, 0.4, 0.3, 0.5), Box(0.4, 0.2, 0.25, 0.3)]):
        # Not quite grey, which would be taken for infrared.
        picture = ImageChops.add(paint(("deer", box), size=(240, 180)), Image.new("RGB", (240, 180), (0, 0, 20)))
        picture.save(path := folder / f"{number}.png")
        labelled.append(LabelledPhoto(path, (Detection("animal", box, 1.0),)))
    return labelled


@given(st.integers(0, 10_000))
@settings(max_examples=30)
def test_a_views_boxes_stay_on_their_animals(photos, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "degrade", lambda picture, _: picture)
        picture, labels = views.ViewMaker(photos, SMALL, seed).make()
    pixels = np.asarray(picture, int)
    green = pixels[..., 1] - pixels[..., 0] > 100
    for _, box, _ in labels:
        left, top, right, bottom = map(round, box.corners(picture.size))
        green[max(top - 4, 0) : bottom + 4, max(left - 4, 0) : right + 4] = False
    assert not green.any()
    for x, y in (box.centre for kind, box, _ in labels if kind == "animal"):
        red, green, _ = picture.getpixel((int(x * picture.width), int(y * picture.height)))
        assert green > red + 50


def test_a_head_learns_to_find_a_thing_in_a_new_place_and_a_second_run_reuses_its_features(
    photos, tmp_path, monkeypatch
):
    train_detector(photos, SMALL, tmp_path / "head.safetensors", tmp_path)
    head, saved = load_head(tmp_path / "head.safetensors")
    box = Box(0.3, 0.5, 0.35, 0.4)
    with torch.no_grad():
        (guesses,) = DetectorNetwork(head, SIZE)(torch.tensor(np.array(paint(("deer", box), size=SIZE))[None]))
    best = suppress(guesses.numpy(), saved.kinds, saved.start_score)[0]
    assert best.kind == "animal"
    assert iou([best.box], [box]) > 0.5

    monkeypatch.delattr(features, "_backbone")
    assert len(features.make_examples(photos, SMALL, tmp_path)) == SMALL.views


def test_the_teacher_boxes_a_real_animal_and_skips_a_bad_file(data, tmp_path):
    (tmp_path / "bad.jpg").touch()
    (photo,) = teacher.prelabel([tmp_path / "bad.jpg", data / "formats/speciesnet/african_elephants.jpg"], None)
    assert "animal" in {label.kind for label in photo.labels}
