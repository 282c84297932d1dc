from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.samples import Population

from panthoot_cloud.matching.calibration import moved
from panthoot_cloud.matching.enrolled import Enrolled
from panthoot_cloud.matching.gallery import MATCHERS, MIN_PIXELS, Gallery, Query
from panthoot_core.vision.vectors import pack

EMBEDDER = SimpleNamespace(different_below=0.2, same_above=0.9, known_above=None)
WITH_PRIOR = SimpleNamespace(known_above=0.9, different_below=0.2)
LARGE = 120

each_matcher = pytest.mark.parametrize("matcher", MATCHERS)


def gallery_of(matcher, *faces):
    packed = [pack(np.array(face, np.float32)) for face in faces]
    return Gallery(Enrolled.of(packed, range(len(faces)), [""] * len(faces)), matcher, EMBEDDER)


def ask(gallery, vector, pixels=LARGE, **more):
    return gallery.match(Query(np.array(vector, np.float32), pixels, **more))


@pytest.fixture(scope="module")
def troop():
    """Twenty enrolled individuals of forty."""
    population = Population(40)
    return population, Gallery(population.enrolled(range(20), 30), "fitted", EMBEDDER)


def test_the_fitted_metric_halves_the_errors_of_plain_neighbours():
    population = Population(20, nuisance=1.5)
    faces, who = population.enrolled(range(20), 8), np.repeat(range(20), 20)
    queries = population.faces(who)
    errors = {name: (fit(faces).scores(queries).argmax(axis=1) != who).mean() for name, fit in MATCHERS.items()}
    assert errors["fitted"] < errors["knn"] / 2


def test_calibrated_names_are_right_although_half_of_all_faces_are_strangers(troop):
    population, gallery = troop
    who = np.repeat(range(40), 20)
    outcomes = [ask(gallery, face) for face in population.faces(who)]
    named = [
        (each.candidates[0].individual, true) for each, true in zip(outcomes, who, strict=True) if each[0] == "known"
    ]
    assert np.mean([guess == true for guess, true in named]) >= 0.93
    assert len(named) > 300
    assert np.mean([each.decision == "new" for each in outcomes[400:]]) > 0.8
    assert np.mean([each.decision == "new" for each in outcomes[:400]]) < 0.1


def test_a_gallery_whose_names_are_noise_names_nobody():
    population = Population(10)
    faces = population.enrolled(range(10), 30)
    gallery = Gallery(
        replace(faces, individuals=np.random.default_rng(0).permutation(faces.individuals)), "fitted", None
    )
    assert "known" not in {ask(gallery, face).decision for face in population.faces(np.repeat(range(10), 10))}


def test_one_encounter_of_each_individual_is_too_little_to_calibrate(troop):
    faces = troop[1].faces
    assert Gallery(replace(faces, encounters=faces.individuals), "fitted", EMBEDDER).thresholds is None


def test_two_faces_in_one_frame_are_never_one_individual(troop):
    population, gallery = troop
    first, second = population.faces([3, 3])

    def names(second_time):
        queries = [Query(first, LARGE, times=frozenset({1.0})), Query(second, LARGE, times=frozenset({second_time}))]
        return [each.candidates[0].individual for each in gallery.match_scene(queries) if each.decision == "known"]

    assert (names(1.0), names(2.0)) == ([3], [3, 3])


def test_ruling_out_the_first_choice_does_not_name_the_second(troop):
    population, gallery = troop
    outcome = ask(gallery, population.faces([3])[0], ruled_out=[3])
    assert outcome.decision != "known"
    assert 3 not in {each.individual for each in outcome.candidates}


def test_a_tiny_face_gets_candidates_but_no_decision(troop):
    population, gallery = troop
    outcome = ask(gallery, population.faces([3])[0], MIN_PIXELS - 1)
    assert (outcome.decision, outcome.candidates[0].individual) == ("unsure", 3)


@each_matcher
def test_an_empty_gallery_calls_every_face_new(matcher):
    assert ask(gallery_of(matcher), [1, 0, 0])[:2] == ("new", [])


@each_matcher
@pytest.mark.parametrize(("vector", "decision"), [([1, 0.1, 0], "known"), ([1, 1, 0], "unsure"), ([0, 1, 0], "new")])
def test_a_gallery_of_one_face_names_only_its_near_twin(matcher, vector, decision):
    outcome = ask(gallery_of(matcher, [1, 0, 0]), vector)
    assert (outcome.decision, [each.individual for each in outcome.candidates]) == (decision, [0])


@each_matcher
def test_a_face_enrolled_under_two_names_gets_neither(matcher):
    assert ask(gallery_of(matcher, [1, 0, 0], [1, 0, 0]), [1, 0, 0]).decision == "unsure"


@each_matcher
@given(arrays(np.float32, st.integers(0, 4)))
def test_any_vector_gets_an_error_or_a_sound_outcome(matcher, vector):
    gallery = gallery_of(matcher, [1, 0, 0], [0, 1, 0])
    if len(vector) != 3 or not np.isfinite(vector).all() or not vector.any():
        with pytest.raises(ValueError, match="embedding"):
            ask(gallery, vector)
    else:
        decision, candidates, _ = ask(gallery, vector)
        assert np.isfinite([each.score for each in candidates]).all()
        assert decision != "known" or candidates[0].individual == vector.argmax()


def test_a_gallery_moves_the_embedders_threshold_only_as_far_as_its_evidence_goes():
    def known(own, individuals):
        return moved(0.6, own, individuals)

    assert [known(None, 3), known(0.45, 9), known(0.65, 9)] == [0.6] * 3
    assert 0.45 < known(0.45, 1000) < known(0.45, 100) < 0.6 < known(0.9, 9) < known(0.9, 100) < 0.9
    assert known(np.inf, 9) == np.inf


def test_an_individual_with_few_faces_needs_a_closer_match():
    def decision(faces, vector):
        enrolled = Enrolled.of([pack(np.array([1.0, 0, 0]))] * faces, [0] * faces, [""] * faces)
        return ask(Gallery(enrolled, "fitted", WITH_PRIOR), vector).decision

    assert [decision(1, [1, 0.8, 0]), decision(30, [1, 0.8, 0]), decision(1, [1, 0.1, 0])] == [
        "unsure",
        "known",
        "known",
    ]


def test_a_first_individuals_other_faces_are_not_called_strangers():
    gallery = Gallery(Enrolled.of([pack(np.array([1.0, 0, 0]))], [0], [""]), "fitted", WITH_PRIOR)
    assert [ask(gallery, vector).decision for vector in ([0.2, 1, 0], [0, 1, 0])] == ["unsure", "new"]


def test_a_small_gallery_of_apes_that_all_look_alike_to_the_embedder_asks_for_more():
    def known_above(*faces):
        packed = [pack(np.array(face, np.float32)) for face in faces]
        return Gallery(Enrolled.of(packed, range(2), [""] * 2), "fitted", WITH_PRIOR).known_above

    assert known_above([1, 0, 0], [0, 1, 0]) == pytest.approx(0.9)
    assert known_above([1, 0, 1], [0, 1, 1]) == pytest.approx(0.9 + 2 * 0.5)
