import numpy as np
import pytest
from painted import TAXA

from panthoot_core.bundle import Taxon
from panthoot_core.species import guess_species

GORILLA = Taxon(name="gorilla", lineage=("mammalia", "primates", "hominidae", "gorilla", ""))


def guess(chimpanzee, gorilla, deer, human):
    """From a vector that gives these probabilities."""
    cosines = 0.3 + np.log([chimpanzee, gorilla, deer, human]) / 100
    vector = np.append(cosines, np.sqrt(1 - cosines @ cosines))[None]
    return guess_species(vector, (TAXA["ape"], GORILLA, TAXA["deer"], TAXA["person"]), np.eye(4, 5))


def test_a_clear_winner_is_named():
    assert guess(0.9, 0.05, 0.04, 0.01) == ("chimpanzee", pytest.approx(0.9), True, False)


def test_doubt_between_apes_gives_their_group():
    assert guess(0.45, 0.45, 0.09, 0.01) == ("great ape", pytest.approx(0.9), True, False)


def test_a_likely_human_is_never_taken_for_an_ape():
    found = guess(0.35, 0.01, 0.04, 0.6)
    assert (found.label, found.is_ape, found.may_be_human) == ("animal", False, True)
