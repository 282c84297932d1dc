"""Two people at once: nothing that one decided is replaced by the other, who has not seen it."""

import random

import pytest
from sqlalchemy import select
from support.browsing import parts, signed_in
from support.samples import ape, deliver, other, report

from panthoot_cloud.store.tables import Face, Individual, Sighting


class Tab:
    """Someone's page, which says what it saw."""

    def __init__(self, hq, role):
        self.client = signed_in(hq, role)
        self.look()

    def look(self):
        self.seen = max((each["id"] for each in self.client.get("/api/v1/actions?limit=1").json()), default=0)

    def send(self, request, body=None, headers=()):
        method, path = request.split()
        headers = {"Panthoot-Seen": str(self.seen), **dict(headers)}
        return self.client.request(method, f"/api/v1/{path}", json=body, headers=headers)


def stock(hq):
    """Faces 1 to 6, of which 5 is Akwaba's and 6 is Alina's, and a deer as sighting 7."""
    deliver(hq.store, *(report(n, ape([1, n])) for n in range(6)), report(6, other()))
    program = signed_in(hq)
    for face, name in ((5, "Akwaba"), (6, "Alina")):
        program.post("/api/v1/faces/name", json={"faces": [face], "name": name})
    return Tab(hq, "reviewer"), Tab(hq, "admin")


CONFIRM = "POST faces/confirm", {"faces": [1], "individual": 1}


@pytest.mark.parametrize(
    ("first", "second", "told"),
    [
        (CONFIRM, ("POST faces/confirm", {"faces": [1], "individual": 2}), "confirmed 1 face as Akwaba"),
        (CONFIRM, ("POST faces/name", {"faces": [1, 2, 3]}), "confirmed 1 face as Akwaba"),
        (CONFIRM, ("POST faces/unidentifiable", {"faces": [1]}), "confirmed 1 face as Akwaba"),
        (
            ("PUT individuals/1", {"name": "Akwaba", "sex": "female"}),
            ("PUT individuals/1", {"name": "Akwaba", "notes": "A torn ear."}),
            "saved the profile of Akwaba: sex “female”",
        ),
        (
            ("POST species/correct", {"sightings": [7], "label": "blank"}),
            ("POST species/correct", {"sightings": [7], "label": "deer"}),
            "labelled 1 sighting blank",
        ),
    ],
)
def test_the_second_is_told_who_changed_what_and_may_insist(hq, first, second, told):
    one, two = stock(hq)
    assert one.send(*first).status_code == 200
    refused = two.send(*second)
    assert (refused.status_code, refused.json()["detail"]) == (409, f"Since you last looked, reviewer {told}.")
    assert two.send(*second, refused.json()["insist"]).status_code == 200


def test_other_rows_undone_changes_and_callers_that_say_nothing_are_not_refused(hq):
    one, two = stock(hq)
    one.send("POST faces/confirm", {"faces": [2], "individual": 1})
    one.look()
    one.send("POST actions/undo")
    one.send(*CONFIRM)
    assert two.send("POST faces/confirm", {"faces": [2], "individual": 2}).status_code == 200
    assert two.client.post("/api/v1/faces/confirm", json={"faces": [1], "individual": 2}).status_code == 200


def test_a_change_that_another_made_impossible_says_whose_that_was(hq):
    one, two = stock(hq)
    one.send("POST individuals/1/merge", {"into": 2})
    assert two.send(*CONFIRM).json() == {
        "detail": "Since you last looked, reviewer merged Akwaba into Alina. There is no individual 1."
    }


def decisions(hq):
    with hq.store.reading() as session:
        faces = select(Face.id, Face.verdict, Face.individual_id, Face.rejected)
        profiles = select(Individual.id, Individual.name, Individual.sex, Individual.notes, Individual.retired)
        labels = select(Sighting.id, Sighting.label).where(Sighting.corrected_by.is_not(None))
        queries = {"face": faces, "profile": profiles, "label": labels}
        return {(kind, row.id): row for kind, query in queries.items() for row in session.execute(query)}


def any_request(chance, seen):
    faces, who, name = chance.sample(range(1, 7), chance.randint(1, 2)), chance.randint(1, 3), chance.choice("ABCDEF")
    label = chance.choice(["chimpanzee", "gorilla", "deer", "blank"])
    return chance.choice(
        [
            ("POST faces/confirm", {"faces": faces, "individual": who}),
            ("POST faces/reject", {"faces": faces, "individual": who}),
            ("POST faces/unidentifiable", {"faces": faces}),
            ("POST faces/name", {"faces": faces, "name": name, "species": "chimpanzee"}),
            (f"PUT individuals/{who}", {"name": name, "sex": chance.choice(["female", "male"])}),
            (f"POST individuals/{who}/merge", {"into": chance.randint(1, 4)}),
            (f"POST individuals/{who}/split", {"faces": faces[:1], "name": name}),
            ("POST species/correct", {"sightings": faces, "label": label}),
            ("POST actions/undo", None),
            ("POST actions/undo", {"action": chance.randint(max(seen - 3, 1), seen)}),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_however_two_people_interleave_no_decision_is_replaced_unseen(store, seed):
    chance, tabs = random.Random(seed), stock(hq := parts(store))
    shown, made, stale = dict.fromkeys(tabs, decisions(hq)), 0, 0
    for _ in range(120):
        tab, before = chance.choice(tabs), decisions(hq)
        answer = tab.send(*any_request(chance, tab.seen))
        after = decisions(hq)
        replaced = [row for row in before if before[row] != after.get(row)]
        assert [row for row in replaced if shown[tab].get(row) != before[row]] == []
        assert answer.status_code == 200 or after == before
        made, stale = made + (answer.status_code == 200), stale + ("insist" in answer.json())
        if chance.random() < 0.5:
            tab.look()
            shown[tab] = after
    assert min(made, stale) >= 5
