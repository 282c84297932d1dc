import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from panthoot_core.vision import vectors
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import PADDING, blur, fit


@given(st.integers(1, 900), st.integers(1, 900))
def test_fitting_says_where_the_picture_lies(width, height):
    pixels, region = fit(Image.new("RGB", (width, height), "white"), (112, 70), max_stretch=1.25)
    _, _, right, bottom = map(round, region.corners((112, 70)))
    assert (pixels[:bottom, :right] == 255).all()
    assert (pixels[bottom:] == PADDING).all()
    assert (pixels[:, right:] == PADDING).all()


def test_blurring_discards_detail_inside_the_box_only():
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    blurred = np.asarray(blur(Image.fromarray(noise), [Box(0, 0, 0.5, 1)]))
    assert blurred[:, :100].std() < 10
    assert (blurred[:, 100:] == noise[:, 100:]).all()


@given(st.integers(0, 1000))
def test_an_embedding_keeps_its_direction_as_bytes(seed):
    vector = vectors.unit(np.random.default_rng(seed).normal(size=384).astype(np.float32))
    assert vectors.unpack(vectors.pack(vector)) @ vector > 0.9999
