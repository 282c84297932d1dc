"""The pages and the report in French."""

import html
import re

import pytest
from support.browsing import match_faces, parts, visitor
from support.samples import animal, ape, column, deliver, face_picture, media_id, report, sure
from support.surveyed import send
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.languages import speaking
from panthoot_cloud.languages.messages import told
from panthoot_cloud.population.simulation import Forest
from panthoot_cloud.store.tables import Action, Sighting

FRENCH_BROWSER = {"Accept-Language": "fr-CI,fr;q=0.9,en;q=0.8"}
FRENCH_SCRIPT = {"Panthoot-Language": "fr"}
ODD_NAME = '<b>Zoé</b> %(id)s {0} "&'


@pytest.fixture
def hq(store, tmp_path):
    return parts(store, data=tmp_path / "hq")


@pytest.fixture
def seen(hq):
    duiker = animal([1, 0], sure("blue duiker"))
    deliver(hq.store, report(1, ape([1, 0])), report(2, ape([1, 0.1])), report(3, duiker), face_picture(2))
    Catalogue(hq.store, "ana maria").name([1], ODD_NAME)
    match_faces(hq)


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page)).replace("\u2019", "'").split())


@pytest.mark.parametrize(
    ("accepted", "language"),
    [
        ("fr-CI,fr;q=0.9", "fr"),
        ("FR-ga", "fr"),
        ("pt, fr;q=0.5", "fr"),
        ("en-GB,fr;q=0.8", "en"),
        ("sw,*", "en"),
        ("", "en"),
    ],
)
def test_the_browser_chooses(hq, accepted, language):
    page = visitor(hq).get("/sign-in", headers={"Accept-Language": accepted}).text
    assert f'<html lang="{language}">' in page
    assert ("modèle de langage" in page) == (language == "fr")


@pytest.mark.parametrize(
    ("came_from", "back"),
    [("http://testserver/sign-in?then=%2Flog", "/sign-in?then=%2Flog"), ("http://testserver//example.org", "/")],
)
def test_a_user_overrules_the_browser_and_stays_on_the_page(hq, came_from, back):
    (client := visitor(hq)).headers.update(FRENCH_BROWSER)
    assert client.post("/language", data={"language": "en"}, headers={"Referer": came_from}).headers["location"] == back
    assert client.post("/language", data={"language": "xx"}).status_code == 422
    assert "Sign in" in client.get("/sign-in").text


def test_pages_are_french_and_names_stay_text(admin, seen):
    expected = {
        "/": "céphalophe bleu 95 %",
        "/visits/all": "04/01/2026 00:00",
        "/sightings/3": "Corriger son heure",
        "/review": "ressemblance 0,9",
        "/individuals/1": f"{ODD_NAME} chimpanzé",
        "/log": f"ana maria : 1 visage nommé {ODD_NAME}",
        "/sightings/99": "L'observation 99 n'existe pas.",
    }
    for path, text in expected.items():
        page = admin.get(path, headers=FRENCH_BROWSER).text
        assert text in words(page), path
        assert "<b>" not in page


def test_the_api_is_english_unless_asked_and_what_is_stored_always_is(hq, admin, seen):
    def label(name, headers):
        return admin.post("/api/v1/species/correct", json={"sightings": [3], "label": name}, headers=headers).json()

    assert label("okapi", FRENCH_BROWSER)["summary"] == "labelled 1 sighting okapi"
    assert words(label("Cephalophe zebre", FRENCH_SCRIPT)["summary"]) == "1 observation étiquetée « céphalophe zébré »"
    assert admin.get("/api/v1/sightings/3", headers=FRENCH_SCRIPT).json()["label"] == "zebra duiker"
    assert column(hq.store, Action.summary)[-1] == "labelled 1 sighting zebra duiker"
    assert label("dahu", FRENCH_SCRIPT)["detail"].startswith("Le QG ne connaît aucun animal nommé 'dahu'.")
    offered = admin.get("/api/v1/species/names?typed=potamochere r", headers=FRENCH_SCRIPT).json()
    assert offered[0]["name"] == "potamochère roux"


def test_checking_a_visit_as_its_page_fills_it_in_keeps_the_label(hq, admin, seen):
    assert 'value="céphalophe bleu"' in admin.get(f"/visits/{media_id(3)}", headers=FRENCH_BROWSER).text
    sent = {"observations": [{"was": "blue duiker", "label": "céphalophe bleu", "count": 2}]}
    done = admin.post(f"/api/v1/visits/{media_id(3)}", json=sent, headers=FRENCH_SCRIPT).json()
    assert words(done["summary"]) == "passage du 04/01/2026 00:00 à ridge (north) vérifié : céphalophe bleu \u00d72"
    assert "blue duiker" in column(hq.store, Sighting.label)


@pytest.mark.parametrize(
    ("english", "french"),
    [
        ("labelled 1,200 sightings blank", "1 200 observations étiquetées « vide »"),
        ("checked 0 empty files", "0 fichier vide vérifié"),
        ("undid action 7: named 2 faces St. Blank", "action 7 annulée : 2 visages nommés St. Blank"),
        (
            "Since you last looked, ana maria renamed A to B; bo merged B into C. There is no face 3.",
            "Depuis l'affichage de cette page : nom A remplacé par B (ana maria) ; individu B fusionné avec C (bo). "
            "Le visage 3 n'existe pas.",
        ),
        (
            "a.csv, line 2: '99' is not a latitude. Write degrees like -7.3412, at most 90. Nothing was changed.",
            "a.csv, ligne 2 : '99' n'est pas une latitude. Écrivez des degrés sous la forme -7.3412, au plus 90. "
            "Rien n'a été modifié.",
        ),
        ("what an older HQ once logged", "what an older HQ once logged"),
    ],
)
def test_a_message_is_translated_part_by_part(english, french):
    assert told(english) == english
    with speaking("fr"):
        assert words(told(english)) == french


def test_the_report_gives_the_same_figures_in_french(hq, tmp_path):
    send(hq.store, Forest(density=1.2, g0=0.05, columns=4, rows=4, occasions=20).survey(1), set())
    reports = {}
    for language in ("en", "fr"):
        options = ["--language", language, "--out", tmp_path / "report.html", "--data", hq.settings.data]
        assert CliRunner().invoke(app, ["hq", "export", "report", *map(str, options)]).exit_code == 0
        reports[language] = words((tmp_path / "report.html").read_text(encoding="utf-8"))
    density = re.search(r"Animals a km² (\d+\.\d+)", reports["en"])[1]
    assert f"Animaux par km² {density.replace('.', ',')} " in reports["fr"]
    assert reports["fr"].startswith("Inventaire par pièges photographiques")
    assert "modèle de langage" in reports["fr"]
    assert "Population : chimpanzé" in reports["fr"]
