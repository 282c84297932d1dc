from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import Population, sure, taxon, unsure

from panthoot_cloud.reclassification import triplets
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.methods import Method, fit, reclassify
from panthoot_cloud.reclassification.review import similarity_order, suggestions
from panthoot_core.species.taxonomy import ANIMAL, BIRD, BLANK, HUMAN, MAMMAL, UNKNOWN, VEHICLE, Guess, group

LION, LEOPARD, IMPALA = map(taxon, ["lion", "leopard", "impala"])
TAXA = [
    LION,
    LEOPARD,
    IMPALA,
    taxon("crow"),
    group(LION.lineage[:3]),
    ANIMAL,
    MAMMAL,
    BIRD,
    BLANK,
    HUMAN,
    VEHICLE,
    UNKNOWN,
]

each_method = pytest.mark.parametrize("method", get_args(Method))


@each_method
@pytest.mark.parametrize("labels", [[], [unsure()], [unsure()] * 20, [sure("lion")], [sure("lion"), sure("impala")]])
def test_with_nothing_to_go_by_nothing_changes(method, labels):
    assert reclassify(Detections(labels, Population(1).faces([0] * len(labels))), method, 0.95).refinements == {}


@each_method
def test_with_no_spread_only_another_copy_joins(method):
    labels, vectors = [sure("lion")] * 12 + [unsure()] * 2, np.eye(3, dtype=np.float32)[[0] * 13 + [1]]
    assert list(reclassify(Detections(labels, vectors), method, 0.95).refinements) == [12]


guesses = st.lists(st.builds(Guess, st.sampled_from(TAXA), st.floats(0, 0.2)), max_size=5)
any_label = st.builds(Labelled, st.sampled_from(TAXA), st.floats(0, 1), guesses)


@each_method
@given(st.lists(any_label, max_size=25), st.dictionaries(st.integers(0, 59), st.sampled_from(TAXA)), st.randoms())
@settings(max_examples=40)
def test_people_vehicles_and_answers_stay_and_nobody_is_made_a_person(method, others, answers, random):
    labels = [sure("lion")] * 20 + [sure("crow")] * 20 + [Labelled(HUMAN, 0.9)] * 20 + others
    looks = [0] * 20 + [1] * 20 + [2] * 20 + [random.randrange(3) for _ in others]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(triplets, "STEPS", 3)
        result = fit(Detections(labels, Population(3).faces(looks)), method, 0.95)(answers)
    assert np.isfinite(result.affinities).all()
    for row, (refined, _, score) in result.refinements.items():
        assert labels[row].taxon not in (HUMAN, VEHICLE, UNKNOWN, refined)
        assert refined not in (HUMAN, VEHICLE, UNKNOWN)
        assert refined != BLANK or BLANK in answers.values()
        assert row not in answers
        assert 0 <= score <= 2


@each_method
def test_suggestions_come_best_first(method):
    labels = [sure("lion")] * 9 + [sure("impala")] * 9 + [sure("crow")] * 9 + [unsure(MAMMAL)]
    vectors = Population(3, nuisance=0.2).faces([*np.repeat(range(3), 9), 1])
    assert suggestions(reclassify(Detections(labels, vectors), method, 0.95), 27)[0].taxon == IMPALA


@given(st.integers(0, 40))
def test_the_review_order_holds_every_row_once_even_if_all_are_equal(count):
    assert sorted(similarity_order(np.ones((count, 3), np.float32))) == [*range(count)]


def test_the_review_order_puts_look_alikes_side_by_side():
    looks = np.tile(range(4), 25)
    assert np.count_nonzero(np.diff(looks[[*similarity_order(Population(4, nuisance=0.1).faces(looks))]])) <= 8
