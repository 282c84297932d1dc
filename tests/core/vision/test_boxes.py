import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from panthoot_core.vision.boxes import Box, containment, iou
from panthoot_core.vision.suppression import suppress

boxes = st.builds(Box, *[st.floats(0, 0.5)] * 2, *[st.floats(0.01, 0.5)] * 2)
sizes = st.tuples(st.integers(10, 4000), st.integers(10, 4000))


def test_overlaps_of_a_known_pair():
    left, right = Box(0, 0, 0.4, 0.5), Box(0.2, 0, 0.8, 0.5)
    assert iou([left], [right]) == pytest.approx(0.2)
    assert containment([left, right], [right, left]).diagonal() == pytest.approx([0.5, 0.25])


def test_a_box_without_area_overlaps_nothing():
    assert iou([Box(0.1, 0.1, 0, 0)], [Box(0.1, 0.1, 0, 0)]) == 0


@given(boxes, boxes)
def test_placing_undoes_relating(box, region):
    assert box.relative_to(region).placed_in(region) == pytest.approx(box, abs=1e-9)


@given(boxes, sizes, st.floats(1, 3))
def test_a_square_holds_its_box_and_stays_in_the_frame(box, size, factor):
    square = box.squared(size, factor)
    assert square.clipped() == pytest.approx(square)
    assert containment([box], [square]) == pytest.approx(1, abs=1e-3)


def detections(*rows):
    return suppress(np.array(rows, np.float32), ("animal", "person"), 0.2)


def test_guesses_at_one_thing_merge_under_the_best_kind():
    (found,) = detections((0.1, 0.1, 0.4, 0.4, 0.9, 0), (0.12, 0.1, 0.4, 0.4, 0, 0.6), (0.7, 0.7, 0.1, 0.1, 0.1, 0))
    assert (found.kind, found.score) == ("animal", pytest.approx(0.9))
    assert 0.1 < found.box.x < 0.11


def test_half_an_animal_is_dropped_but_a_calf_before_its_mother_is_kept():
    found = detections((0.1, 0.1, 0.8, 0.8, 0.9, 0), (0.1, 0.1, 0.3, 0.8, 0.8, 0), (0.6, 0.6, 0.2, 0.2, 0.7, 0))
    assert [round(each.score, 1) for each in found] == [0.9, 0.7]
