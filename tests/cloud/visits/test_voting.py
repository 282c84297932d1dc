from datetime import datetime, timedelta
from itertools import count

import pytest
from support.samples import taxon

from panthoot_cloud.visits.voting import Vote, observations
from panthoot_core.species.taxonomy import ANIMAL, BIRD, BLANK, MAMMAL, PERSON

LION, LEOPARD = taxon("lion"), taxon("leopard")
_ids = count(1)


def seen(what, second=0, score=0.8, span=(0.0, 0.0), **more):
    """Each second has one file."""
    return Vote(next(_ids), str(second), datetime(2026, 3, 1) + timedelta(seconds=second), span, what, score, **more)


CASES = {
    "a sharp frame names blurred ones": ([seen(ANIMAL, 0, 0.99), seen(MAMMAL, 1), seen(LION, 90, 0.5)], {"lion": 1}),
    "a burst is one animal": ([seen(LION, 0), seen(LEOPARD, 1, 0.85), seen(LION, 2)], {"lion": 1}),
    "a doubtful label yields": ([seen(LION, 0), seen(LEOPARD, 90, 0.5)], {"lion": 1}),
    "one after the other": ([seen(LION, 0), seen(LEOPARD, 90)], {"lion": 1, "leopard": 1}),
    "both sure": ([seen(LION, 0, 0.95), seen(LEOPARD, 1, 0.95)], {"lion": 1, "leopard": 1}),
    "side by side": ([seen(LION, 0), seen(LEOPARD, 0, 0.4)], {"lion": 1, "leopard": 1}),
    "a group that does not hold it": ([seen(LION, 0), seen(BIRD, 90)], {"lion": 1, "bird": 1}),
    "people stand apart": ([seen(PERSON, 0, 0.3), seen(LION, 1), seen(ANIMAL, 2)], {"person": 1, "lion": 1}),
    "a person is no sharper animal": ([seen(PERSON, 0), seen(ANIMAL, 1)], {"person": 1, "animal": 1}),
    "a person's word leads": ([seen(LION, 0, 0.99), seen(LEOPARD, 1, decided_by="ada")], {"leopard": 1}),
    "and never yields": ([seen(LION, 0), seen(ANIMAL, 1, decided_by="ada")], {"lion": 1, "animal": 1}),
    "guessed times": ([seen(LION, 0), seen(LEOPARD, 1, 0.5, stands_alone=True)], {"lion": 1, "leopard": 1}),
    "blanks": ([seen(BLANK)], {}),
    "the fullest frame": ([seen(LION, 0), seen(ANIMAL, 0), seen(LION, 1)], {"lion": 2}),
    "tracks in a clip": ([seen(LION, span=each) for each in ((0, 3), (2, 5), (6, 9))], {"lion": 2}),
    "named individuals": ([seen(LION, n, individuals=frozenset({n % 3})) for n in range(5)], {"lion": 3}),
    "a person's count": ([seen(LION, 0), seen(LION, 0, details={"count": 1})], {"lion": 1}),
}


@pytest.mark.parametrize(("votes", "expected"), CASES.values(), ids=CASES)
def test_sightings_vote_on_species_and_count(votes, expected):
    for ordered in (votes, votes[::-1]):
        assert {each.taxon.name: each.count for each in observations(ordered)} == expected


def test_visits_that_become_one_keep_what_was_said_of_each():
    one, other = {"count": 2, "sex": "male", "note": "limps"}, {"count": 3, "sex": "female", "note": "collared"}
    (found,) = observations([seen(LION, 0, details=one), seen(LION, 60, details=other)])
    assert found.details == {"count": 3, "sex": "mixed", "note": "limps; collared"}
