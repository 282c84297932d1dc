"""Visits through the API, and the figures and exports that stand on them."""

import csv
import random
from datetime import datetime, timedelta

import pytest
from support.browsing import parts, signed_in
from support.samples import animal, ape, deliver, media_id, report, sure, unsure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.exports import export
from panthoot_cloud.exports.options import Options
from panthoot_cloud.visits import search

NOON = datetime(2026, 3, 2, 12)
LION, LEOPARD, BLURRED = (animal([1, 0], each) for each in (sure("lion"), sure("leopard"), unsure()))
NUMBERS = {media_id(number): number for number in range(100)}


def file(number, second, *tracks, seconds=0.0, **fields):
    return report(number, *tracks, at=str(NOON + timedelta(seconds=second)), found={"duration": seconds}, **fields)


def pair(client):
    place = {"place": "Fig tree", "start": "2026-03-01", "latitude": "5", "longitude": "-7", "utc_offset": "0"}
    for camera in ("ridge", "facing"):
        client.post("/api/v1/deployments", json=place | {"camera": camera, "station": "north"}).raise_for_status()


def visits(client, **asked):
    return client.get("/api/v1/visits", params=asked).raise_for_status().json()


def groups(client):
    return [[NUMBERS[each] for each in visit["media"]] for visit in visits(client)]


def counts(visit):
    return {each["label"]: each["count"] for each in visit["observations"]}


def say(client, number, path="", **body):
    return client.post(f"/api/v1/visits/{media_id(number)}{path}", json=body)


@pytest.fixture
def admin(store):
    return signed_in(parts(store))


def test_files_that_follow_closely_at_one_place_are_one_visit(any_store):
    admin = signed_in(parts(any_store))
    deliver(any_store, file(1, 0, LION, seconds=60), file(2, 179, BLURRED, camera="facing"), file(3, 298))
    deliver(any_store, file(4, 418, LEOPARD), file(5, 1, LION, camera="ford"), report(6, at="2000-01-01"))
    deliver(any_store, report(7, at=str(NOON), found={"status": "unreadable"}))
    assert groups(admin) == [[4], [3], [2], [5], [1], [6]]
    pair(admin)
    assert groups(admin) == [[4], [5], [1, 2, 3], [6]]
    found = visits(admin)
    assert [found[2][key] for key in ("place", "start", "end")] == [
        "Fig tree",
        "2026-03-02T12:00:00",
        "2026-03-02T12:04:58",
    ]
    assert (counts(found[2]), found[1]["place"], found[3]["start"]) == ({"lion": 1}, "ford (north)", None)
    assert [visits(admin, before=each["id"], limit=1) for each in found] == [*([each] for each in found[1:]), []]


def test_the_pause_is_a_setting(store):
    deliver(store, file(1, 0), file(2, 200))
    assert groups(signed_in(parts(store, visit_seconds=300))) == [[1, 2]]


def test_a_visit_that_lasts_for_days_is_found_whole_from_any_file(store, monkeypatch):
    monkeypatch.setattr(search, "_FILES_PER_QUERY", 7)
    deliver(store, *(file(number, 3000 * number) for number in range(60)))
    admin = signed_in(parts(store, visit_seconds=3600))
    assert groups(admin) == [list(range(60))]
    assert admin.get(f"/api/v1/visits/{media_id(31)}").json() == visits(admin)[0]


def test_checking_keeps_the_vote_and_the_details_and_can_be_undone(any_store):
    admin = signed_in(parts(any_store))
    deliver(any_store, file(1, 0, BLURRED), file(2, 1, LION), file(3, 2))
    before = visits(admin)
    entries = [{"was": "lion", "count": 3, "sex": "male", "note": "limps"}, {"label": "deer", "file": media_id(3)}]
    assert say(admin, 2, observations=entries).json()["summary"].endswith("12:00: 3 lion, 1 deer")
    (visit,) = visits(admin)
    assert (visit["checked_by"], visit["observations"][0]["note"], visits(admin, unchecked=True)) == (
        "admin",
        "limps",
        [],
    )
    assert {each["label"] for each in admin.get("/api/v1/sightings").json()} == {"lion", "deer"}
    admin.post("/api/v1/actions/undo").raise_for_status()
    assert visits(admin, unchecked=True) == before


def test_a_person_in_an_empty_visit_goes_on_the_file_that_is_shown(store, admin):
    deliver(store, file(1, 0), file(2, 1))
    say(admin, 1, label="person", observations=[{"file": media_id(2)}]).raise_for_status()
    assert [(each["media"]["id"], each["hidden"]) for each in admin.get("/api/v1/sightings").json()] == [
        (media_id(2), True)
    ]


def test_a_late_file_reopens_its_visit_and_is_not_checked_unseen(store, admin):
    deliver(store, file(1, 0, LION))
    say(admin, 1).raise_for_status()
    (shown,) = visits(admin)
    deliver(store, file(2, -30, LEOPARD))
    assert [counts(each) for each in visits(admin, unchecked=True)] == [{"lion": 1, "leopard": 1}]
    answer = admin.post(f"/api/v1/visits/{shown['id']}?shown={shown['digest']}", headers={"Panthoot-Ask": "true"})
    assert (answer.status_code, "had changed" in answer.text) == (409, True)


def test_nobody_replaces_a_colleagues_word_unseen_and_viewers_only_look(store, admin):
    deliver(store, file(1, 0, LION))
    say(signed_in(hq := parts(store), "reviewer"), 1, label="deer").raise_for_status()
    answer = admin.post(f"/api/v1/visits/{media_id(1)}", json={"label": "blank"}, headers={"Panthoot-Seen": "0"})
    assert "reviewer checked the visit" in answer.json()["detail"]
    assert say(signed_in(hq, "viewer"), 1).status_code == 403


def test_splits_and_joins_hold_when_files_arrive_between(store, admin):
    deliver(store, file(1, 0), file(2, 60), file(3, 1000), file(4, 9000))
    say(admin, 1, "/split", file=media_id(2)).raise_for_status()
    say(admin, 3, "/join").raise_for_status()
    deliver(store, file(5, 30), file(6, 500))
    assert groups(admin) == [[4], [2, 6, 3], [1, 5]]
    assert "in the hour before" in say(admin, 4, "/join").text
    assert "starts in that second" in say(admin, 2, "/split", file=media_id(2)).text
    say(admin, 2, "/join").raise_for_status()
    assert groups(admin) == [[4], [1, 5, 2, 6, 3]]


def test_figures_and_exports_count_visits(store, admin, tmp_path):
    """The second visit starts 30 minutes after the lion was seen, but only 28 after its visit ended."""
    deliver(store, file(1, 0, BLURRED), file(2, 1, LION, LION), file(3, 120, camera="facing"))
    deliver(store, file(4, 1802, LION), file(5, 3602, LION), file(6, 9000))
    pair(admin)
    say(admin, 5, observations=[{"was": "lion", "count": 4, "age_class": "infant", "behaviour": "play"}])
    assert [(each["name"], each["detections"]) for each in admin.get("/api/v1/survey").json()["species"]] == [
        ("lion", 2)
    ]

    export(store, "camtrapr", Options(), "ada", records := tmp_path / "records.csv")
    assert [(row["Species"], row["Time"]) for row in csv.DictReader(records.open())] == [
        ("lion", "12:00:00"),
        ("lion", "13:00:02"),
    ]
    export(store, "camtrap-dp", Options(), "ada", tmp_path / "package")
    rows = list(csv.DictReader((tmp_path / "package" / "observations.csv").open()))
    assert [
        (row["scientificName"], row["count"], row["lifeStage"], row["behavior"], row["classificationMethod"])
        for row in rows
        if row["observationLevel"] == "event"
    ] == [
        ("Panthera leo", "2", "", "", "machine"),
        ("Panthera leo", "1", "", "", "machine"),
        ("Panthera leo", "4", "juvenile", "play", "human"),
        ("", "", "", "", "machine"),
    ]
    assert {row["eventID"] for row in rows} == {each["id"] for each in visits(admin)}


def test_companions_share_a_visit(store, admin):
    deliver(store, file(1, 0, ape([1, 0])), file(2, 60, ape([0, 1]), camera="facing"), file(3, 600, ape([1, 1])))
    for face, name in enumerate(("Fifi", "Flo", "Flint"), 1):
        Catalogue(store, "ada").name([face], name)
    pair(admin)
    assert [each["name"] for each in admin.get("/api/v1/individuals/1").json()["seen_with"]] == ["Flo"]
    assert counts(visits(admin)[1]) == {"chimpanzee": 2}


@pytest.mark.parametrize("seed", range(5))
def test_late_files_corrected_clocks_and_new_analyses_lose_nothing_that_was_entered(store, admin, seed):
    chance = random.Random(seed)
    times = dict(enumerate(chance.sample(range(0, 1500, 3), 14)))
    cameras = {number: chance.choice(["ridge", "facing"]) for number in times}
    waiting, revisions, entered, checked, splits = list(times), {}, [], set(), set()

    def analyse(number):
        revisions[number] = revisions.get(number, 0) + 1
        tracks = chance.choice([[], [LION], [BLURRED], [LEOPARD, LION]])
        deliver(store, file(number, clocks[number], *tracks, camera=cameras[number], revision=revisions[number]))

    clocks = dict(times)
    pair(admin)
    for step in range(36):
        visit, deed = (
            chance.choice(visits(admin) or [None]),
            chance.choice(["late", "enter", "clock", "again", "split"]),
        )
        number = visit and NUMBERS[chance.choice(visit["media"])]
        if waiting and (deed == "late" or step < 5):
            analyse(waiting.pop())
        elif deed == "again":
            analyse(number)
        elif deed == "clock":
            times[number] = chance.choice([each for each in range(1, 1500, 3) if each not in times.values()])
            true = {"station": "north", "file": media_id(number), "time": str(NOON + timedelta(seconds=times[number]))}
            admin.post("/api/v1/corrections", json=true).raise_for_status()
        elif deed == "split" and media_id(number) != visit["id"]:
            say(admin, number, "/split", file=media_id(number)).raise_for_status()
            splits.add(number)
        elif deed == "enter" and not any(each["note"] for each in visit["observations"]):
            was = visit["observations"][0]["label"] if visit["observations"] else None
            entry = {"was": was, "label": chance.choice(["chimpanzee", "deer"]), "count": step + 1, "note": f"<{step}>"}
            say(admin, number, observations=[entry]).raise_for_status()
            entered.append(entry)
            checked |= set(visit["media"])

        expected = []
        for each in sorted(revisions, key=times.get):
            if not expected or each in splits or times[each] - times[expected[0][-1]] >= 120:
                expected.insert(0, [])
            expected[0].append(each)
        found = visits(admin)
        assert groups(admin) == expected
        assert [bool(each["checked_by"]) for each in found] == [set(each["media"]) <= checked for each in found]
        for entry in entered:
            (own,) = [
                each for visit in found for each in visit["observations"] if entry["note"] in (each["note"] or "")
            ]
            assert own["label"] == entry["label"]
            assert own["count"] == max(each["count"] for each in entered if each["note"] in own["note"])
