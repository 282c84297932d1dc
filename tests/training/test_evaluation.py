from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import Population

from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Box, Detection
from panthoot_training.evaluation.comparison import Comparison
from panthoot_training.evaluation.detection import kind_figures
from panthoot_training.evaluation.discovery import evaluate_discovery
from panthoot_training.evaluation.reid import OpenSet, class_averaged
from panthoot_training.evaluation.splits import split_at_random, split_by_order, with_strangers
from panthoot_training.evaluation.verification import balanced_pairs, roc_auc

IN_TRACKS = replace(Population(6).enrolled(range(6), 20), encounters=np.arange(120) // 2)


def test_each_individual_counts_the_same():
    assert class_averaged(np.array([0, 0, 0, 0]), np.array([0, 0, 0, 1])) == 0.5


def test_roc_auc_of_pairs_counted_by_hand():
    # 0.9 beats all three; 0.5 beats one and ties one.
    assert roc_auc(np.array([0.9, 0.5]), np.array([0.1, 0.5, 0.7])) == pytest.approx(4.5 / 6)


@given(st.integers(0, 1000))
def test_no_split_cuts_through_a_track(seed):
    gallery, queries = split_at_random(IN_TRACKS, np.random.default_rng(seed))
    assert set(gallery.encounters).isdisjoint(queries.encounters)
    assert (len(gallery), len(queries), len(queries.ids)) == (96, 24, 6)


@pytest.mark.parametrize(("tracks", "faces", "sizes"), [(50, 12, (350, 70)), (4, 1, (3, 1)), (8, 1, (7, 1))])
def test_a_random_split_is_the_papers_for_footage_and_for_portraits(tracks, faces, sizes):
    everyone = Population(3).enrolled(range(3), tracks * faces)
    split = split_at_random(replace(everyone, encounters=np.arange(len(everyone)) // faces), np.random.default_rng(0))
    assert [np.bincount(part.individuals).tolist() for part in split] == [[size] * 3 for size in sizes]


def test_queries_follow_the_gallery_and_many_galleries_each_lack_a_third():
    split = split_by_order(IN_TRACKS)
    assert set(split.queries.encounters % 10) == {7, 8, 9}
    galleries = [tuple(gallery.ids) for gallery in with_strangers(split)]
    assert (len(galleries), {*map(len, galleries)}) == (20, {4})
    assert len(set(galleries)) > 5
    assert galleries == [tuple(gallery.ids) for gallery in with_strangers(split)]


def test_pairs_are_balanced_and_never_from_one_track():
    pairs = balanced_pairs(replace(IN_TRACKS, packed=IN_TRACKS.packed[::2].repeat(2, axis=0)))
    assert {len(pairs.same), *map(len, pairs.different)} == {6 * 45}
    assert pairs.same.max() < 0.999


def test_a_rare_visitor_adds_its_pairs_and_takes_none_away():
    faces = Population(7).enrolled(range(7), 20)
    regulars, rare = faces.individuals < 6, np.flatnonzero(faces.individuals == 6)[:2]
    before, after = (balanced_pairs(faces.take(rows)) for rows in (regulars, np.r_[np.flatnonzero(regulars), rare]))
    assert (len(before.same), {len(after.same), *map(len, after.different)}) == (1140, {1141})
    areas = [roc_auc(pairs.same, np.concatenate(pairs.different)) for pairs in (before, after)]
    assert areas[1] == pytest.approx(areas[0], abs=0.005)


def test_a_different_pair_is_never_of_one_individual():
    faces = Enrolled.of([b"\1\0\0"] * 50 + [b"\0\1\0"] * 2 + [b"\0\0\1"] * 9, [0] * 50 + [1] * 2 + [2] * 9, [""] * 61)
    pairs = balanced_pairs(faces)
    assert (len(pairs.same), pairs.same.min(), np.max(pairs.different)) == (861 + 1 + 36, 1, 0)


def test_a_tie_is_not_worse_whatever_its_rounding():
    assert [Comparison(9, 0.1 + 0.2, new).is_worse for new in (0.3, 0.2999, 0.31)] == [False, True, False]


@pytest.mark.parametrize("evaluation", [split_by_order, balanced_pairs])
def test_one_face_each_is_too_few(evaluation):
    with pytest.raises(PanthootError, match="Too few faces"):
        evaluation(Population(3).enrolled(range(3), 1))


def test_open_set_figures_counted_by_hand():
    decisions = np.array(["known", "known", "unsure", "new", "known", "new"])
    right, stranger = np.array([1, 0, 1, 0, 0, 0], bool), np.array([0, 0, 0, 0, 1, 1], bool)
    assert list(OpenSet(decisions, right, stranger, np.zeros(6), np.arange(6) // 3).figures().values()) == [
        1 / 3,
        0,
        1 / 4,
        1 / 2,
        1 / 2,
        1 / 4,
    ]


def test_discovery_figures_counted_by_hand():
    faces = Enrolled.of([b"\1\0\0"] * 4 + [b"\0\1\0"] * 2 + [b"\0\0\1"], [0, 0, 0, 1, 1, 1, 1], [""] * 7)
    # Two groups, one misplaced face and one lone face: four decisions for seven.
    assert evaluate_discovery(faces, 0.5) == (7, 6, 2, 5 / 6, 1.0, 3)


def test_detector_figures_counted_by_hand():
    def animal(x, score=1.0):
        return Detection("animal", Box(x, 0, 0.2, 0.2), score)

    truths = [[animal(0), animal(0.5)], [animal(0)], [], []]
    found = [[animal(0, 0.9), animal(0.5, 0.6)], [], [animal(0, 0.7)], []]
    assert kind_figures("animal", truths, found, 0.5)[1:] == pytest.approx((2, 0.5, 2, 0.5, (1 + 2 / 3) / 3))
