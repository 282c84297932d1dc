"""Deployments on the pages, and the figures that rest on them."""

import json
import re
from datetime import timedelta

import pytest
from support.browsing import parts, signed_in
from support.samples import animal, deliver, other, report, sure
from support.servers import eventually

from panthoot_cloud import background
from panthoot_cloud.exports import export
from panthoot_cloud.exports.options import Options
from panthoot_cloud.stations.overview import station_views
from panthoot_cloud.store.tables import Station, now

MARCH = {"camera": "ridge", "place": "Fig tree", "start": "2026-03-01", "end": "2026-03-10"}


@pytest.fixture
def admin(store):
    deliver(store, report(0, other(), at="2026-03-02 10:00"))
    return signed_in(parts(store))


def deploy(admin, **cells):
    return admin.post("/api/v1/deployments", json=MARCH | cells)


def survey(admin):
    return admin.get("/api/v1/survey").json()


def in_days(days):
    return f"{now() + timedelta(days=days):%F %T}"


@pytest.mark.parametrize("end", ["2026-03-10", "2026-03-10 14:30", "2026-03-10 14:30:15"])
def test_the_edit_form_shows_what_was_typed_and_saves_it_unchanged(admin, end):
    typed = MARCH | {"end": end, "down1_from": "2026-03-03", "down1_until": "2026-03-04", "latitude": "0.00001"}
    deploy(admin, **typed, longitude="0")
    (before,) = admin.get("/api/v1/deployments").json()
    form = admin.get("/stations/deployments?edit=1").text
    fields = dict(re.findall(r'<input name="(\w+)" type="text" value="([^"]+)"', form))
    assert typed.items() <= fields.items()
    admin.put("/api/v1/deployments/1", json=fields)
    assert admin.get("/api/v1/deployments").json() == [before | {"id": 2}]


def test_neither_add_nor_edit_replaces_another_deployment(admin):
    deploy(admin)
    deploy(admin, start="2026-04-01", end="2026-04-10")
    before = admin.get("/api/v1/deployments").json()
    for answer in (deploy(admin, place="Ford"), admin.put("/api/v1/deployments/2", json=MARCH)):
        assert "already has a deployment from 2026-03-01, at Fig tree" in answer.json()["detail"]
    assert admin.get("/api/v1/deployments").json() == before


def test_an_import_shows_what_it_would_replace_and_ignore(admin):
    deploy(admin)
    table = {"table": ("t.csv", "camera,start,end,Crew\nridge,2026-03-01,2026-03-20,A")}
    assert admin.post("/api/v1/deployments/import?dry_run=true", files=table, data={"dates": ""}).json() == {
        "summary": "would save 1 deployment, 1 in place of an earlier one; ignoring the column Crew",
        "notes": [
            "ridge (north) is at Fig tree (no position) from 2026-03-01 until 2026-03-20. "
            "Until now: at Fig tree (no position) from 2026-03-01 until 2026-03-10."
        ],
    }
    assert survey(admin)["days"] == 10


def test_days_that_are_still_to_come_are_no_effort(admin):
    deploy(admin, start=in_days(-5), end=in_days(100))
    deploy(admin, camera="ford", start=in_days(10), end=in_days(100))
    assert survey(admin)["days"] == pytest.approx(5, abs=0.02)


def test_two_cameras_at_one_place_see_one_animal_once(store, admin):
    deliver(store, report(1, other(), camera="pair", at="2026-03-02 10:01"))
    deliver(store, report(2, other(), camera="ford", at="2026-03-02 10:02"))
    for camera, place in (("ridge", "Fig tree"), ("pair", "Fig tree"), ("ford", "Ford")):
        deploy(admin, camera=camera, place=place)
    assert [(each["days"], each["per_100_days"]) for each in survey(admin)["places"]] == [(10, 10), (10, 10)]


def test_a_group_takes_in_its_species(store, admin):
    deliver(store, report(1, animal([1, 0], sure("lion"))), report(2, animal([1, 0], sure("leopard"))))
    assert admin.get("/api/v1/survey?label=cat family").json()["detections"] == 2


def test_a_camera_that_died_is_silent_though_its_card_has_just_come(store, admin):
    deliver(store, report(1, camera="ford", at=in_days(-1)))
    deliver(store, report(2, at=in_days(-1), found={"status": "unreadable"}))
    with store.writing() as session:
        session.add(Station(name="north", heard_at=now(), status={}))
        session.flush()
        assert {each.name: each.silent for each in station_views(session, 12)[0].cameras} == {
            "ridge": True,
            "ford": False,
        }
    deploy(admin, end="2026-04-30")
    assert "no file after 2026-03-02" in admin.get("/survey").text
    deploy(admin, camera="ford", place="Ford", start=in_days(-20), end=in_days(100))
    assert [each["quiet_since"] for each in survey(admin)["places"]] == [["2026-03-02"], []]


def test_the_survey_is_current_or_says_that_it_is_not(admin, monkeypatch):
    monkeypatch.setattr(background, "PROMPT_SECONDS", 0)
    monkeypatch.setattr(background, "BUSY_SHARE", 1e-9)
    monkeypatch.setattr(background, "PATIENT_SECONDS", 100)
    survey(admin)
    deploy(admin)
    assert (survey(admin)["days"], "as of just now" in admin.get("/survey").text) == (10, True)
    monkeypatch.setattr(background, "PATIENT_SECONDS", 0)
    deploy(admin, start="2026-04-01", end="2026-04-10")
    assert "still being counted" in admin.get("/survey").text
    eventually(lambda: survey(admin)["is_current"])
    assert survey(admin)["days"] == 20


def test_the_timelapse_export_keeps_to_its_period_whatever_a_files_clock(store, admin, tmp_path):
    def files(**options):
        notes = export(store, "megadetector", Options(**options), "ada", out := tmp_path / "out.json")
        return [each["file"] for each in json.loads(out.read_text())["images"]], notes

    deliver(store, report(1, at="2000-01-01"), report(2, at="2026-05-01"))
    assert files() == (["ridge/0.mp4", "ridge/1.mp4", "ridge/2.mp4"], [])
    assert files(end="2026-03-31") == (
        ["ridge/0.mp4"],
        ["1 file(s) are left out because their clock cannot be right: 1 at ridge (north)."],
    )
