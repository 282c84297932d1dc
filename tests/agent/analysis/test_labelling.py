import pytest
from support.painted import painted_models
from support.samples import taxon

from panthoot_agent.analysis.labelling import Resemblance, in_company, label_of, resemblance_of, top_five_of
from panthoot_core.species.site_list import SiteList
from panthoot_core.species.taxonomy import HUMAN, Guess

TAXA = (taxon("chimpanzee"), taxon("gorilla"), taxon("roe deer"), HUMAN)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((0.9, 0.05, 0.04, 0.01), Resemblance(is_ape=True, may_be_human=False)),
        ((0.2, 0.2, 0.59, 0.01), Resemblance(is_ape=True, may_be_human=False)),
        ((0.35, 0.01, 0.04, 0.6), Resemblance(is_ape=False, may_be_human=True)),
    ],
)
def test_apes_count_together_and_a_likely_human_is_never_taken_for_one(scores, expected):
    assert resemblance_of([*map(Guess, TAXA, scores)]) == expected


@pytest.mark.parametrize(("rival", "is_ape"), [("giant forest hog", True), ("olive baboon", False)])
def test_a_face_makes_an_ape_of_a_doubtful_animal_but_not_of_a_monkey(rival, is_ape):
    guesses = [Guess(taxon(rival), 0.85), Guess(taxon("chimpanzee"), 0.15)]
    assert resemblance_of(guesses).is_ape == is_ape
    top_five = top_five_of([], guesses, painted_models(), has_face=True)
    assert (top_five[0].taxon.name == "chimpanzee" and top_five[0].score > 0.65) == is_ape


@pytest.mark.parametrize(
    ("listed", "first", "label"),
    [
        ("african-forest", "chimpanzee", "great ape"),
        (None, "chimpanzee", "chimpanzee"),
        (None, "gorilla", "great ape"),
    ],
)
def test_a_lists_only_ape_is_the_default_unless_another_is_likelier(listed, first, label):
    models = painted_models()
    models.site = SiteList.named(listed) if listed else models.site
    scores = {"chimpanzee": 0.4, "gorilla": 0.4} | {first: 0.5}
    top_five = sorted((Guess(taxon(name), score) for name, score in scores.items()), key=lambda guess: -guess.score)
    assert label_of(0.9, top_five, models).taxon.name == label


def test_a_sure_ape_speaks_for_a_dim_animal_beside_it_but_not_for_a_clear_one():
    def top_five(**scores):
        return [Guess(taxon(name), score) for name, score in scores.items()]

    sure, dim, clear = (
        top_five(chimpanzee=0.9),
        top_five(bongo=0.3, chimpanzee=0.2),
        top_five(gorilla=0.85, chimpanzee=0.1),
    )
    assert in_company([sure, dim, []]) == [
        sure,
        top_five(chimpanzee=pytest.approx(2 / 2.8), bongo=pytest.approx(0.3 / 2.8)),
        [],
    ]
    assert in_company([sure, dim, clear]) == [sure, dim, clear]
