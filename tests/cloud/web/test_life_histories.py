"""Births, deaths, mothers and places, by form and by sheet."""

from datetime import date

import pytest
from support.browsing import parts, signed_in
from support.samples import ape, column, deliver, report

from panthoot_cloud.individuals.ages import age_class_on
from panthoot_cloud.store.tables import Action, Individual

SHEET = """Name,Sex,Date of birth,Died,Mother,Community,Notes
Flint,M,2019-03-14,2026-01,flo,Kasekela,
Flo,F,~1980,,Old One,Kasekela,Ragged ears
Nan,?,,,NA,,
"""


@pytest.fixture
def hq(store, tmp_path):
    return parts(store, data=tmp_path / "hq")


def bring(client, text=SHEET, query=""):
    return client.post(f"/api/v1/individuals/import{query}", files={"table": ("apes.csv", text.encode())})


def profile(client, number):
    return client.get(f"/api/v1/individuals/{number}").json()


def classes(hq, *days):
    with hq.store.reading() as session:
        return [age_class_on(session.get(Individual, 1), date.fromisoformat(day)) for day in days]


def test_a_sheet_is_one_change_and_can_be_previewed_and_brought_again(hq, admin):
    assert "would import 3 individuals: 3 new" in bring(admin, query="?dry_run=true").json()["summary"]
    assert column(hq.store, Individual.id) == column(hq.store, Action.id) == []
    bring(admin).raise_for_status()
    assert "0 new and 0 changed" in bring(admin).json()["summary"]
    flint, flo = profile(admin, 1), profile(admin, 2)
    assert (flint["mother"]["name"], flint["age_class"], flo["children"][0]["name"]) == ("Flo", "juvenile", "Flint")
    assert (flo["born"], flo["birth_is_estimate"], flo["notes"]) == ("1980", True, "Ragged ears\nMother: Old One.")
    assert all(admin.get(f"/individuals{page}").is_success for page in ("", "/1", "/2", "/3"))
    for _ in range(2):
        admin.post("/api/v1/actions/undo").raise_for_status()
    assert admin.get("/api/v1/individuals").json() == []


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,F,03/04/2015,,", "its day or its month"),
        ("A,F,2099,,", "is not between"),
        ("A,X,,,", "'X' is not a sex"),
        ("A,F,2015,2014,", "before being born"),
        ("A,F,,,\na,F,,,", "has a row already"),
        ("A,M,,,\nB,F,,,A", "male"),
        ("A,F,,,B\nB,F,,,A", "own ancestors"),
        ("A,F,2015,,\nB,F,2010,,A", "before the mother"),
    ],
)
def test_a_sheet_that_is_unclear_or_impossible_changes_nothing(hq, admin, rows, cause):
    assert cause in bring(admin, f"name,sex,born,died,mother\n{rows}\n").json()["detail"]
    assert column(hq.store, Individual.id) == []


def test_a_new_age_class_leaves_the_past_as_it_was_and_a_birth_outranks_it(hq, admin):
    bring(admin, "name,age class\nFifi,Infant\n").raise_for_status()
    days = "2020-06-01", "2024-06-01", "2100-01-01"
    admin.put("/api/v1/individuals/1", json={"name": "Fifi", "age_class": "juvenile", "since": "2022-01-01"})
    admin.put("/api/v1/individuals/1", json={"name": "Fifi", "age_class": "adult"})
    assert classes(hq, *days) == ["infant", "juvenile", "adult"]
    admin.put("/api/v1/individuals/1/life", json={"born": "June 2014"}).raise_for_status()
    assert classes(hq, "2019-06-14", "2019-06-15", "2025-01-01") == ["infant", "juvenile", "subadult"]
    admin.post("/api/v1/actions/undo").raise_for_status()
    assert classes(hq, *days) == ["infant", "juvenile", "adult"]


def test_confirming_the_dead_is_doubted_only_after_their_death(hq, admin):
    deliver(hq.store, report(1, ape([1, 0]), at="2026-01-20T10:00"), report(2, ape([1, 0]), at="2026-02-01T10:00"))
    bring(admin)
    admin.headers["Panthoot-Ask"] = "true"
    admin.post("/api/v1/faces/confirm", json={"faces": [1], "individual": 1}).raise_for_status()
    for doubted in (
        admin.post("/api/v1/faces/confirm", json={"faces": [2], "individual": 1}),
        admin.post("/api/v1/sightings/2/individual", json={"individual": 1}),
        admin.put("/api/v1/individuals/1/life", json={"died": "2025"}),
    ):
        assert "Flint is recorded as dead" in doubted.json()["detail"]


def test_merging_keeps_births_and_offspring(admin):
    bring(admin)
    admin.post("/api/v1/individuals/2/merge", json={"into": 3}).raise_for_status()
    assert (profile(admin, 3)["born"], profile(admin, 1)["mother"]["name"]) == ("1980", "Nan")


def test_only_admins_get_the_exact_places_of_an_individual(hq, admin):
    deliver(hq.store, report(1, ape([1, 0])))
    deployment = {"camera": "ridge", "start": "2026-01-01", "latitude": "5.87654", "longitude": "-7.34567"}
    admin.post("/api/v1/deployments", json=deployment).raise_for_status()
    admin.post("/api/v1/faces/name", json={"faces": [1], "name": "Fifi"})
    hq.records.refresh()
    clients = admin, signed_in(hq, "reviewer")
    assert [profile(each, 1)["places"][0]["latitude"] for each in clients] == [5.87654, 5.9]
    assert all("Map of the places of Fifi" in each.get("/individuals/1").text for each in clients)
