import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.samples import Population

from panthoot_cloud.matching.discovery import discover


def test_unknown_faces_fall_into_their_individuals():
    who = np.tile(range(5), 12)
    groups = discover(Population(5, nuisance=0.1).faces(who), [set()] * 60, 0.4)
    assert sorted(groups) == [np.flatnonzero(who == each).tolist() for each in range(5)]


def test_a_chain_of_look_alikes_does_not_join_its_ends():
    angles = np.linspace(0, np.pi / 2, 10, dtype=np.float32)
    groups = discover(np.stack([np.cos(angles), np.sin(angles)], axis=1), [set()] * 10, 0.8)
    assert len(groups) > 1
    assert not any({0, 9} <= set(group) for group in groups)


@given(st.lists(st.integers(0, 5), max_size=30))
def test_no_group_holds_two_faces_of_one_frame_and_no_face_is_in_two_groups(frames):
    groups = discover(Population(1, nuisance=0).faces([0] * len(frames)), [{frame} for frame in frames], 0.3)
    rows = [row for group in groups for row in group]
    assert len(rows) == len(set(rows))
    assert all(len({frames[row] for row in group}) == len(group) for group in groups)
