"""The estimate from HQ's own store: on its page, by the command, through secr's files and in the report."""

import json
import re
from dataclasses import replace

import pytest
from support.browsing import match_faces, parts, served, signed_in
from support.samples import ape, deliver, other, report
from support.servers import eventually
from support.surveyed import send
from typer.testing import CliRunner

import panthoot
from panthoot.main import app
from panthoot_cloud import background
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.population.estimate import estimate
from panthoot_cloud.population.simulation import Forest
from panthoot_cloud.population.summary import short
from panthoot_cloud.store import Store
from panthoot_cloud.survey import population
from panthoot_core.settings import Settings

SURVEY = Forest(density=1.2, g0=0.05, columns=4, rows=4, occasions=40).survey(1)
INFANTS = set(SURVEY.individuals[:2])
FIGURES = "density", "se", "lower", "upper", "g0", "sigma", "individuals", "captures", "infants_left_out"
OUTLINE = json.dumps({"type": "Polygon", "coordinates": [[[0, 0], [0.1, 0], [0.1, 0.1], [0, 0.1]]]})


@pytest.fixture(scope="module")
def hq(tmp_path_factory):
    """Besides the survey, it has an unnamed ape, a person, and Gremlin at two cameras that do not count."""
    data = tmp_path_factory.mktemp("surveyed")
    with Store.open(Settings(data=data)) as store:
        send(store, SURVEY, INFANTS)
        day = f"2026-03-{1 + SURVEY.usage[0].argmax():02}"
        faceless = ape([1, 0]).model_copy(update={"face_tracks": ()})
        deliver(
            store,
            report(9001, faceless, camera="P1", at=f"{day} 01:00"),
            report(9002, other("person", "person"), other(label="duiker"), camera="P1", at=f"{day} 02:00"),
        )
        deliver(
            store, *(report(n, ape([1, 0]), camera=at, at="2026-03-02") for n, at in [(9003, "cave"), (9004, "loft")])
        )
        Catalogue(store, "ada").name([len(SURVEY.captures) + 1, len(SURVEY.captures) + 2], "Gremlin")
        hq = parts(store, data=data)
        signed_in(hq).post("/api/v1/deployments", json={"camera": "cave", "start": "2026-03-01", "end": "2026-03-10"})
        yield hq


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.output


def figures(record):
    return [record[key] for key in FIGURES]


def words(html, id_=None):
    shown = re.search(rf'<(\w+) id="{id_}">(.*?)</\1>', html, re.DOTALL)[2] if id_ else html
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", shown, flags=re.DOTALL).split())


@pytest.mark.parametrize(
    ("cuts", "fit"),
    [({}, {}), ({"occasion_days": 7, "split": "2026-03-20"}, {"by_sex": True, "infants": True})],
    ids=["plain", "by sex and period"],
)
def test_the_page_the_commands_and_the_report_give_one_figure(hq, tmp_path, cuts, fit):
    cutting = ["--data", hq.settings.data, *(f"--{name.replace('_', '-')}={value}" for name, value in cuts.items())]
    fitting = [f"--{name.replace('_', '-')}" for name in fit]
    viewer = signed_in(hq, "viewer")
    record = viewer.get("/api/v1/population", params=cuts | fit).json()
    assert json.loads(run("estimate", "density", *cutting, *fitting, "--json")) | {"is_current": True} == record

    run("hq", "export", "secr", "--partial", "--out", tmp_path, *cutting)
    traps = [f"--traps={each}" for each in sorted(tmp_path.glob("traps*.txt"))]
    by_files = json.loads(
        run("estimate", "density", "--captures", tmp_path / "captures.txt", *traps, *fitting, "--json")
    )
    assert figures(by_files) == pytest.approx(figures(record), rel=1e-6)
    assert record["infants_left_out"] == (0 if fit else 2)
    assert [each["name"] for each in by_files["periods"]] == (["2026-03-01", "2026-03-20"] if cuts else ["survey"])

    run("hq", "export", "report", "--partial", "--out", tmp_path, *cutting, *fitting)
    shown = "{} (95%: {} to {})".format(*(short(record[key]) for key in ("density", "lower", "upper")))
    for html in (viewer.get("/population", params=cuts | fit).text, (tmp_path / "survey-report.html").read_text()):
        assert words(html, "density") == shown
        assert ("Times the first" in html, "Share of the population" in html) == (bool(cuts), bool(fit))


def test_hq_finds_the_survey_that_was_simulated_and_says_what_it_left_out(hq):
    found, truth = panthoot.HQ(hq.settings.data).estimate_density(), estimate([replace(SURVEY, infants=INFANTS)])
    assert [found.density, found.lower, found.upper, found.sigma] == pytest.approx(
        [truth.density.value, truth.density.lower, truth.density.upper, truth.sigma], rel=1e-3
    )
    visits = len({each[1:] for each in SURVEY.captures}) + 1
    assert (found.captures, found.infants_left_out, found.visits, found.unnamed_visits) == (
        truth.captures,
        2,
        visits,
        1,
    )
    assert f"1 of {visits} ape visit(s) are still unnamed.\n1 named sighting(s) are left out" in str(found)
    assert found.cautions[-1] == "1 place(s) have no position, and are left out."
    cautions = words(signed_in(hq).get("/population").text, "cautions")
    assert f"still unnamed: 1 of {visits}." in cautions
    assert "outside their camera's working time, or without a deployment, are left out: 1." in cautions
    assert "left out: cave. Dependent infants that are left out: 2." in cautions


def test_only_admins_see_cameras_on_the_map_and_viewers_no_map(hq):
    pages = [signed_in(hq, role).get("/population").text for role in ("viewer", "reviewer", "admin")]
    assert [('class="map"' in each, each.count("<circle")) for each in pages] == [(False, 0), (True, 0), (True, 16)]
    assert not re.search(r"P\d", words(pages[1]))


def test_the_report_stands_alone_and_has_no_position_and_no_person(hq):
    admin = signed_in(hq)
    made = admin.post("/api/v1/exports/report", json={"title": "<b>Taï</b>", "exact": True, "partial": True}).json()
    html = admin.get(made["download"]).text
    assert [each for each in re.findall(r'(?:src|href)="(.{5})|url\(|<script', html) if each != "data:"] == []
    text = words(html)
    assert not re.search(r"\b(5\.[89]\d+|7\.3\d+|ada|admin|person \d)\b", text)
    assert "&lt;b&gt;Taï" in text
    assert f"Days of effort {SURVEY.usage.sum() + 10:.0f}" in text
    assert f"duiker 1 {100 / (SURVEY.usage.sum() + 10):.2f} 1" in text
    assert "Gremlin chimpanzee - - 2026-03-02 1 1" in text.replace("\N{EN DASH}", "-")
    assert all(f" {name} " in text for name in SURVEY.individuals)


def test_too_little_is_refused_with_what_is_missing(hq):
    viewer = signed_in(hq, "viewer")
    answer = viewer.get("/api/v1/population?species=gorilla")
    assert (answer.status_code, "needs at least 5 individuals (it has 0)" in answer.json()["detail"]) == (409, True)
    assert "Found Needed Individuals 0 5 Recaptures 0 5" in words(viewer.get("/population?species=gorilla").text)
    assert "no camera with a position worked" in viewer.get("/population?start=2027-01-01&area=").text
    assert "Choose fewer days" in viewer.get("/population?start=1970-01-01&end=2199-01-01").text
    assert "not for secr's files" in " ".join(
        run("estimate", "density", "--captures", "c", "--traps", "t", "--end", "2026-01-01").replace("│", "").split()
    )


def test_an_infant_of_several_periods_is_one_infant(hq):
    assert panthoot.HQ(hq.settings.data).estimate_density(split="2026-03-20").infants_left_out == 2


def test_the_estimate_follows_a_review_at_once_or_says_that_it_is_behind(store, monkeypatch):
    def asked():
        record = admin.get("/api/v1/population").json()
        return record["individuals"], record["is_current"]

    def unname(who):
        faces = [number for number, each in enumerate(sorted(SURVEY.captures), 1) if each.individual == who]
        Catalogue(store, "ada").mark_unidentifiable(faces)

    send(store, SURVEY)
    admin, everyone = signed_in(parts(store)), len(SURVEY.individuals)
    monkeypatch.setattr(background, "PATIENT_SECONDS", 100)
    monkeypatch.setattr(population, "PATIENT_SECONDS", 100)
    assert asked() == (everyone, True)
    unname(SURVEY.individuals[0])
    assert asked() == (everyone - 1, True)
    monkeypatch.setattr(population, "PATIENT_SECONDS", 0)
    unname(SURVEY.individuals[1])
    assert asked() == (everyone - 1, False)
    eventually(lambda: asked() == (everyone - 2, True))


def test_a_session_of_over_a_year_gets_a_caution(store):
    admin = signed_in(parts(store))
    send(store, SURVEY)
    earlier = {
        "camera": "P1",
        "start": "2025-01-01",
        "end": "2025-01-10",
        "latitude": "5.87654",
        "longitude": "-7.34567",
    }
    admin.post("/api/v1/deployments", json=earlier).raise_for_status()
    pages = [admin.get("/population", params={"sessions": each}).text for each in ("one", "year")]
    assert [("runs high" in each, "Nobody was seen" in each) for each in pages] == [(True, False), (False, True)]


def test_the_discovery_curve_runs_to_the_surveys_end(hq):
    for page in ("/survey", "/population"):
        assert "2026-03-01 2026-04-09" in words(signed_in(hq).get(page).text)


def test_automatic_names_count_only_when_asked_for(store):
    hq = parts(store)
    send(store, replace(SURVEY, captures={each for each in SURVEY.captures if each.occasion < 1}))
    admin, day = signed_in(hq), f"2026-03-{1 + SURVEY.usage[0].argmax():02}"
    deliver(store, report(9001, ape([0, 1]), camera="P1", at=f"{day} 01:00"))
    stranger = admin.get("/api/v1/sightings").json()[0]["faces"][0]["id"]
    Catalogue(store, "ada").name([stranger], "Flo")
    deliver(store, report(9002, ape([0, 1]), camera="P1", at=f"{day} 03:00"))
    match_faces(hq)
    assert "still unnamed: 1 of" in admin.get("/population").text
    assert "Every ape visit has at least one named" in admin.get("/population?identities=automatic").text


def test_a_reviewer_counts_the_animals_in_an_outline_and_goes_back(hq, page):
    with served(hq) as address:
        cookie = {
            "name": f"panthoot_{address.rpartition(':')[2]}",
            "value": signed_in(hq, "reviewer").cookies["panthoot_hq"],
        }
        page.context.add_cookies([cookie | {"url": address}])
        page.goto(f"{address}/population?infants=true")
        before = page.inner_text("#animals")
        page.set_input_files(
            "[name=outline]", {"name": "park.geojson", "mimeType": "text/plain", "buffer": OUTLINE.encode()}
        )
        page.get_by_role("button", name="Measure").click()
        page.get_by_text("Animals in the outline of 123 km²").wait_for()
        density = panthoot.HQ(hq.settings.data).estimate_density(infants=True).density
        assert page.inner_text("#animals").split()[0] == short(123.1 * density)
        page.go_back()
        assert page.inner_text("#animals") == before
