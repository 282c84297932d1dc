import pytest
from hypothesis import given
from hypothesis import strategies as st

from panthoot_agent.analysis.kalman import BoxFilter
from panthoot_agent.analysis.tracker import LOST_SECONDS, ByteTracker
from panthoot_core.vision.boxes import Box, Detection


def at(x, score=0.9, kind="animal", y=0.4):
    return Detection(kind, Box(x, y, 0.15, 0.2), score)


def follow(*looks):
    tracker = ByteTracker(start_score=0.5)
    ended = [track for t, detections in looks for track in tracker.update(t, detections).ended]
    return ended + tracker.finish()


def paths(*looks):
    return [[round(seen.box.x, 2) for seen in track.boxes] for track in follow(*looks)]


def test_an_animal_seen_once_is_reported():
    assert paths((0, []), (1, [at(0.3)]), (2, [])) == [[0.3]]


def test_a_weak_detection_continues_a_track_but_starts_none():
    assert paths((0, [at(0.3)]), (1, [at(0.31, 0.3), at(0.7, 0.3)])) == [[0.3, 0.31]]


def test_two_animals_that_cross_keep_their_tracks():
    looks = [(t, [at(0.1 + 0.1 * t), at(0.8 - 0.1 * t, y=0.41)]) for t in range(8)]
    assert paths(*looks) == [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8], [0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1]]


def test_an_animal_that_moves_more_than_its_length_between_looks_is_one_track():
    assert paths(*[(t, [at(0.2 * t)]) for t in range(4)]) == [[0, 0.2, 0.4, 0.6]]


@given(st.lists(st.floats(0.04, 2), min_size=2, max_size=8))
def test_uneven_looks_at_a_steady_walk_give_one_track(gaps):
    times = [sum(gaps[:count]) for count in range(len(gaps))]
    assert len(follow(*[(t, [at(0.05 * t)]) for t in times])) == 1


@pytest.mark.parametrize(("hidden", "tracks"), [(2, 1), (int(LOST_SECONDS) + 2, 2)])
def test_a_hidden_animal_is_awaited_for_a_while(hidden, tracks):
    assert len(follow((0, [at(0.3)]), *[(t + 1, []) for t in range(hidden)], (hidden + 1, [at(0.3)]))) == tracks


def test_a_tracks_kind_is_the_vote_of_its_detections():
    (track,) = follow((0, [at(0.3, kind="person")]), (1, [at(0.3)]), (2, [at(0.3)]))
    assert track.kind == "animal"


def test_the_filter_learns_a_speed_in_seconds():
    box_filter = BoxFilter(at(0).box)
    for t in (0.5, 1.0, 1.5, 2.0):
        box_filter.predict(0.5)
        box_filter.update(at(0.1 * t).box)
    box_filter.predict(1.0)
    assert box_filter.box == pytest.approx(at(0.3).box, abs=0.025)
