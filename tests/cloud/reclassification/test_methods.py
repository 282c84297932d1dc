from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import Population, sure, taxon, unsure

from panthoot_cloud.reclassification import neighbours, triplets
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.methods import Method, reclassify
from panthoot_cloud.reclassification.review import similarity_order, suggestions
from panthoot_core.species.taxonomy import ANIMAL, BIRD, BLANK, HUMAN, MAMMAL, UNKNOWN, VEHICLE, Guess, group, holds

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


def refine(*groups, method="neighbours"):
    """Each group is a label, a look and a count. Gives each group's labels afterwards."""
    labels = [label for label, _, count in groups for _ in range(count)]
    vectors = Population(5, nuisance=0.2).faces([look for _, look, count in groups for _ in range(count)])
    refined = reclassify(Detections(labels, vectors), method, 0.95).refinements
    names = [refined.get(row, label).taxon.name for row, label in enumerate(labels)]
    return [set(part) for part in np.split(names, np.cumsum([count for *_, count in groups])[:-1])]


def test_coarse_labels_take_their_look_alikes_species():
    found = refine((sure("lion"), 0, 30), (sure("impala"), 1, 30), (unsure(), 0, 8), (unsure(MAMMAL), 1, 8))
    assert found[2:] == [{"lion"}, {"impala"}]


@pytest.mark.parametrize(
    ("label", "count", "expected"),
    [
        *((label, count, label.taxon.name) for label in (unsure(), Labelled(BLANK, 0.9)) for count in (1, 20)),
        (unsure(leopard=0.3), 1, "animal"),
        (unsure(leopard=0.3), 20, "panthera species"),
    ],
)
def test_a_look_without_anchors_does_not_take_the_only_label_there_is(label, count, expected):
    assert refine((sure("lion"), 0, 60), (label, 1, count))[1] == {expected}


def test_it_stops_at_the_genus_where_two_species_look_the_same():
    assert refine((sure("lion"), 0, 40), (sure("leopard"), 0, 40), (unsure(), 0, 1))[2] == {"panthera species"}


def test_peoples_corrections_are_anchors():
    assert refine((Labelled(LION, 1, by_person=True), 0, 20), (sure("impala"), 1, 20), (unsure(), 0, 3))[2] == {"lion"}


def test_votes_are_summed_by_rank_and_a_rival_may_be_of_any_rank():
    lineages = [LION.lineage, LEOPARD.lineage, IMPALA.lineage]
    found = {
        each[-1]: (support[0], rival[0])
        for each, support, rival in neighbours.contests(lineages, np.array([[4, 2, 3]]))
    }
    assert [found[name] for name in ("mammalia", "panthera", "leo", "pardus")] == [(9, 0), (6, 3), (4, 3), (2, 4)]


def test_a_threshold_rises_past_anchors_that_it_would_get_wrong():
    chances = np.array([0.91, 0.93, 0.95, 0.97], np.float32)

    def threshold(*names):
        return neighbours.threshold(Detections([*map(sure, names)], chances), LION.lineage, chances, 0.95)

    assert threshold("lion", "lion", "lion", "lion") == pytest.approx(0.9)
    assert chances[1] < threshold("lion", "leopard", "lion", "lion") < chances[2]


@each_method
@pytest.mark.parametrize("labels", [[], [unsure()], [unsure()] * 20, [sure("lion")] * 2 + [unsure()]])
def test_without_enough_anchors_nothing_changes(method, labels):
    assert reclassify(Detections(labels, Population(1).faces([0] * len(labels))), method, 0.95).refinements == {}


@each_method
def test_with_no_spread_only_another_copy_joins(method):
    labels, vectors = [sure("lion")] * 12 + [unsure()] * 2, np.eye(3, dtype=np.float32)[[0] * 13 + [1]]
    assert list(reclassify(Detections(labels, vectors), method, 0.95).refinements) == [12]


guesses = st.lists(st.builds(Guess, st.sampled_from(TAXA), st.floats(0, 0.2)), max_size=5)
any_label = st.builds(Labelled, st.sampled_from(TAXA), st.floats(0, 1), guesses, st.booleans())


@each_method
@given(st.lists(any_label, max_size=25), st.randoms())
@settings(max_examples=40)
def test_a_refined_label_lies_under_the_first_and_people_and_vehicles_stay(method, others, random):
    labels = [sure("lion")] * 20 + [sure("crow")] * 20 + [Labelled(HUMAN, 0.9)] * 20 + others
    looks = [0] * 20 + [1] * 20 + [2] * 20 + [random.randrange(3) for _ in others]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(triplets, "STEPS", 3)
        result = reclassify(Detections(labels, Population(3).faces(looks)), method, 0.95)
    for row, (refined, _, score) in result.refinements.items():
        first = labels[row]
        assert first.taxon not in (HUMAN, VEHICLE, UNKNOWN, refined)
        assert holds(first.taxon.lineage, refined.lineage)
        assert not first.by_person
        assert not refined.is_human
        assert 0 <= score <= 2


@each_method
def test_suggestions_are_ranked_and_lie_under_the_label(method):
    labels = [sure("lion")] * 9 + [sure("impala")] * 9 + [sure("crow")] * 9 + [unsure(MAMMAL)]
    result = reclassify(
        Detections(labels, Population(3, nuisance=0.2).faces([*np.repeat(range(3), 9), 1])), method, 0.95
    )
    names = [guess.taxon.name for guess in suggestions(result, 27, labels[27])]
    assert names in (["impala"], ["impala", "lion"])


@given(st.integers(0, 40))
def test_the_review_order_holds_every_row_once_even_if_all_are_equal(count):
    assert sorted(similarity_order(np.ones((count, 3), np.float32))) == [*range(count)]


def test_the_review_order_puts_look_alikes_side_by_side():
    looks = np.tile(range(4), 25)
    assert np.count_nonzero(np.diff(looks[[*similarity_order(Population(4, nuisance=0.1).faces(looks))]])) <= 8
