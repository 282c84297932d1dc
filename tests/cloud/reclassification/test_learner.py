from itertools import islice

import numpy as np
import pytest
from support.samples import sure, taxon, unsure

from panthoot_cloud.reclassification import beliefs
from panthoot_cloud.reclassification.detections import Detections, Labelled
from panthoot_cloud.reclassification.labeller import least_chance
from panthoot_cloud.reclassification.learner import Learner
from panthoot_cloud.reclassification.questions import ODD_EVERY, Questions
from panthoot_core.species.regions import foreign_to
from panthoot_core.species.taxonomy import ANIMAL, BIRD, BLANK, HUMAN, MAMMAL, Guess, Taxon
from panthoot_core.vision.vectors import unit

DEER = Taxon("deer", taxon("elk").lineage[:3])


class Survey:
    """Each group is a first label, a look and a count."""

    def __init__(self, *groups, **known):
        self.first = [label for label, _, count in groups for _ in range(count)]
        self.groups = np.repeat(range(len(groups)), [count for *_, count in groups])
        random = np.random.default_rng(0)
        looks = random.normal(size=(6, 48))[[groups[group][1] for group in self.groups]]
        vectors = unit((looks + 0.3 * random.normal(size=looks.shape)).astype(np.float32))
        self.learner = Learner(Detections(self.first, vectors, **known), 0.95)

    def labels(self, answers=None):
        """Each group's afterwards."""
        answers = answers or {}
        refined = self.learner.taught(answers).refinements
        names = [(answers.get(row) or refined.get(row, label).taxon).name for row, label in enumerate(self.first)]
        return [set(np.array(names)[self.groups == group].tolist()) for group in range(self.groups[-1] + 1)]


def guessed(**scores):
    top_five = [Guess(taxon(name.replace("_", " ")), score) for name, score in scores.items()]
    return Labelled(*top_five[0], top_five)


def test_coarse_labels_take_their_look_alikes_species():
    survey = Survey((sure("lion"), 0, 30), (sure("impala"), 1, 30), (unsure(), 0, 8), (unsure(MAMMAL), 1, 8))
    assert survey.labels()[2:] == [{"lion"}, {"impala"}]


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("label", [unsure(), unsure(MAMMAL), Labelled(BLANK, 0.9)])
def test_another_look_does_not_take_the_only_species_there_is(label, count):
    assert Survey((sure("lion"), 0, 60), (label, 1, count)).labels()[1] == {label.taxon.name}


def test_a_label_goes_only_as_deep_as_it_is_likely_to_be_right():
    survey = Survey((unsure(lion=0.5, leopard=0.5), 0, 40), (sure("lion"), 1, 5), (sure("leopard"), 2, 5))
    assert survey.labels()[0] == {"panthera species"}


def test_a_doubtful_first_label_gives_way_to_its_look_alikes_but_a_sure_one_stays():
    doubtful, certain = guessed(leopard=0.66, lion=0.3), guessed(cheetah=0.99)
    survey = Survey((sure("lion"), 0, 60), (doubtful, 0, 1), (certain, 0, 1), (sure("impala"), 1, 30))
    assert survey.labels()[1:3] == [{"lion"}, {"cheetah"}]


def test_answers_for_a_common_species_do_not_swallow_a_rare_one():
    survey = Survey((sure("impala"), 0, 200), (sure("lion"), 1, 30), (sure("serval"), 2, 2))
    assert survey.labels(dict.fromkeys(range(40), taxon("impala")))[2] == {"serval"}


def test_many_answers_for_one_animal_leave_what_others_are_taken_for():
    doubtful = guessed(lion=0.7, leopard=0.1)
    survey = Survey((sure("impala"), 0, 150), (doubtful, 1, 30), (unsure(), 2, 30))
    assert survey.labels(dict.fromkeys(range(100), taxon("okapi"))) == [{"okapi"}, {"lion"}, {"animal"}]


def test_a_species_too_rare_to_have_a_class_keeps_its_first_label(monkeypatch):
    monkeypatch.setattr(beliefs, "MAX_CLASSES", 2)
    assert Survey((sure("impala"), 0, 30), (sure("lion"), 1, 30), (sure("serval"), 2, 2)).labels()[2] == {"serval"}


@pytest.mark.parametrize("first", [unsure(), sure("bobcat")])
@pytest.mark.parametrize("answer", [taxon("okapi"), Taxon("saola", MAMMAL.lineage), BLANK])
def test_a_few_answers_teach_what_no_first_label_names(first, answer):
    survey = Survey((first, 0, 30), (sure("impala"), 1, 30), (unsure(MAMMAL), 2, 30))
    assert survey.labels(dict.fromkeys(range(4), answer)) == [{answer.name}, {"impala"}, {"mammal"}]


@pytest.mark.parametrize("first", [unsure(), unsure(lion=0.4, leopard=0.3), sure("bobcat")])
def test_one_answer_is_enough_for_close_look_alikes(first):
    survey = Survey((first, 0, 30), (unsure(), 1, 30), (sure("impala"), 2, 30))
    assert survey.labels({0: taxon("okapi")}) == [{"okapi"}, {"animal"}, {"impala"}]


def test_two_new_animals_of_one_group_stay_apart():
    one, other = Taxon("saola", MAMMAL.lineage), Taxon("olinguito", MAMMAL.lineage)
    survey = Survey((unsure(), 0, 30), (unsure(), 1, 30))
    assert survey.labels({0: one, 1: one, 2: one, 30: other, 31: other, 32: other}) == [{"saola"}, {"olinguito"}]


def test_those_who_answer_with_a_group_get_it_for_the_species_that_they_so_called():
    survey = Survey((sure("mule deer"), 0, 40), (sure("moose"), 1, 20), (sure("coyote"), 2, 20))
    assert survey.labels(dict.fromkeys(range(5), DEER)) == [{"deer"}, {"moose"}, {"coyote"}]


def test_cannot_tell_teaches_nothing_and_a_person_is_never_spread():
    survey = Survey((sure("lion"), 0, 30), (sure("impala"), 1, 30))
    answers = dict.fromkeys(range(5), ANIMAL) | dict.fromkeys(range(30, 35), HUMAN)
    assert survey.labels(answers)[0] == {"animal", "lion"}
    assert not any(each.taxon.is_human for each in survey.learner.taught(answers).refinements.values())


def test_a_great_ape_is_reached_only_once_a_person_has_confirmed_it():
    groups, ape = [(sure("chimpanzee"), 0, 30), (unsure(), 0, 3), (sure("impala"), 1, 30)], taxon("chimpanzee")
    assert Survey(*groups).labels()[:2] == [{"chimpanzee"}, {"primate"}]
    assert Survey(*groups).labels({60: HUMAN, 61: taxon("gorilla")})[1] <= {"primate", "great ape"}
    assert Survey(*groups).labels({0: ape})[1] == {"chimpanzee"}
    assert Survey(*groups, apes=frozenset([ape.lineage])).labels()[1] == {"chimpanzee"}


def test_a_guess_that_the_geofence_never_let_through_is_not_given():
    assert Survey((unsure(lion=0.95), 0, 30), (sure("impala"), 1, 30)).labels()[0] == {"mammal"}


def test_the_region_settles_a_doubt_between_two_continents():
    groups = [(unsure(jaguar=0.4, leopard=0.55), 0, 20), (sure("jaguar"), 1, 3), (sure("leopard"), 2, 3)]
    assert Survey(*groups, foreign=foreign_to(["neotropics"])).labels()[0] == {"jaguar"}
    assert Survey(*groups, foreign=foreign_to(["african-forest"])).labels()[0] == {"leopard"}


def test_several_birds_in_the_top_five_make_a_bird():
    survey = Survey((unsure(lion=0.4, crow=0.1, ostrich=0.1, vulture=0.1), 0, 1), (sure("impala"), 1, 9))
    assert survey.labels()[0] == {BIRD.name}


@pytest.mark.parametrize(
    ("chances", "bar"), [([], 0.95), ([0.9, 0.6], 0.95), ([1, 1, 0.9, 0.6], 0.9), ([1] * 99 + [0.5], 0.95)]
)
def test_the_bar_falls_as_far_as_the_mean_chance_allows(chances, bar):
    assert least_chance(np.array(chances, np.float32), 0.95) == pytest.approx(bar)


def test_questions_go_to_each_doubtful_crowd_before_any_is_asked_about_twice():
    survey = Survey((sure("lion"), 0, 60), (unsure(), 1, 40), (unsure(), 2, 20), (unsure(), 3, 10))
    asked = list(Questions.of(survey.learner.taught({}), {}, hidden={0}))
    assert list(survey.groups[asked[:3]]) == [1, 2, 3]
    assert sorted(asked) == [*range(1, 130)]


def test_the_oddest_is_asked_about_although_its_label_is_sure():
    survey = Survey((unsure(), 0, 100), (unsure(), 1, 100), (sure("impala"), 2, 100), (sure("impala"), 3, 1))
    assert 300 in islice(Questions.of(survey.learner.taught({}), {}), ODD_EVERY)
