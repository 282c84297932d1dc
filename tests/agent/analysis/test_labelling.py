import pytest
from samples import taxon

from panthoot_agent.analysis.labelling import Looks, looks_of
from panthoot_core.species.taxonomy import HUMAN, Guess

TAXA = (taxon("chimpanzee"), taxon("gorilla"), taxon("roe deer"), HUMAN)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((0.9, 0.05, 0.04, 0.01), Looks(is_ape=True, may_be_human=False)),
        ((0.2, 0.2, 0.59, 0.01), Looks(is_ape=True, may_be_human=False)),
        ((0.35, 0.01, 0.04, 0.6), Looks(is_ape=False, may_be_human=True)),
    ],
)
def test_apes_count_together_and_a_likely_human_is_never_taken_for_one(scores, expected):
    assert looks_of([*map(Guess, TAXA, scores)]) == expected
