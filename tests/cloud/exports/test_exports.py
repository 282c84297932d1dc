import csv
import json
import math
import zipfile
from datetime import datetime, timedelta

import frictionless
import jsonschema
import pytest
from support.browsing import match_faces, parts, signed_in
from support.samples import animal, ape, deliver, media_id, other, report, sure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports import export
from panthoot_cloud.exports.options import Options
from panthoot_cloud.population.secr_files import read_surveys
from panthoot_cloud.survey.sheets.columns import deployment_rows
from panthoot_core.species.taxonomy import BLANK

FIFI, FLO = [1, 0], [0, 1]
ODD_NAME = '=Flo "the, old"'

DEPLOYMENTS = """camera,place,latitude,longitude,start,end,utc_offset,down_from,down_until
ridge,High ridge,5.81,-7.31,2026-03-01,2026-03-06,-1,2026-03-03 12:00,2026-03-04
ford,ford,5.82,-7.30,2026-03-02 12:00,2026-03-05,-1,,
"""


def deploy(store, table):
    SurveyEditor(store, "ada").deploy(deployment_rows("t.csv", table.encode()))


@pytest.fixture
def survey(any_store):
    """Faces 1 to 4 are Fifi's, 5 and 6 Flo's, and 7 is unreviewed."""
    faceless = ape(FIFI).model_copy(update={"face_tracks": ()})
    files = [
        ("ridge", "01 08:00", [ape(FIFI, times=(0.0, 2.5))]),
        ("ridge", "02 23:59", [ape(FIFI)]),
        ("ford", "03 00:00", [ape(FIFI)]),
        ("ridge", "09 08:00", [ape(FIFI)]),  # after the camera was taken down
        ("ridge", "06 23:00", [ape(FLO)]),
        ("ford", "02 13:00", [ape(FLO), other("person", "person")]),
        ("ford", "05 10:00", [ape(FIFI), faceless, other()]),
        ("ford", "04 10:00", []),
    ]
    for number, (camera, at, tracks) in enumerate(files):
        clip = {"duration": 10.0, "frame_rate": 24.0} if number == 0 else {}
        deliver(
            any_store,
            report(number, *tracks, camera=camera, at=f"2026-03-{at}", path=f"{camera}/={number}..jpg", found=clip),
        )
    deliver(any_store, report(8, found={"status": "unreadable", "error": "the file is empty", "captured_at": None}))
    (catalogue := Catalogue(any_store, "ada")).name([1, 2, 3, 4], "Fifi")
    catalogue.name([5, 6], ODD_NAME)
    catalogue.describe(1, "Fifi", "female", "infant", "")
    deploy(any_store, DEPLOYMENTS)
    match_faces(parts(any_store))
    return any_store


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(store, name, out, **options):
    return " ".join(export(store, name, Options(**options), "ada", out))


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def words(path):
    return [line.split() for line in path.read_text().splitlines() if not line.startswith("#")]


def test_camtrap_dp_is_valid_and_holds_the_individuals(survey, out, data):
    notes, standard = run(survey, "camtrap-dp", out), data / "formats" / "camtrap-dp"
    package = json.loads((out / "datapackage.json").read_text())
    profile = json.loads((standard / "camtrap-dp-profile.json").read_text())
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]["$ref"]  # these two are on the web
    jsonschema.validate(package, profile)
    for resource in package["resources"][:3]:
        resource["schema"] = json.loads((standard / resource["schema"].rpartition("/")[2]).read_text())
    del package["profile"]
    checked = frictionless.Package(package, basepath=str(out)).validate()
    assert (checked.flatten(["message"]), len(checked.tasks)) == ([], 4)

    observations = [each for each in rows(out / "observations.csv") if each["observationLevel"] == "media"]
    assert [each["individualID"] for each in observations if each["individualID"]] == [
        "Fifi",
        f"'{ODD_NAME}",
        "Fifi",
        "Fifi",
        f"'{ODD_NAME}",
    ]
    first = [observations[0][name] for name in ("eventEnd", "scientificName", "lifeStage", "classifiedBy")]
    assert first == ["2026-03-01T08:00:02-01:00", "Pan troglodytes", "juvenile", "ada"]
    assert {each["observationType"] for each in observations} == {"animal", "human", "blank"}
    assert {(each["latitude"], each["longitude"]) for each in rows(out / "deployments.csv")} == {("5.8", "-7.3")}
    assert "1 file(s) are left out because they fall outside the deployments: 1 at ridge (north)" in notes
    cells = [cell for table in out.glob("*.csv") for row in rows(table) for cell in row.values()]
    assert not any(cell.startswith("=") for cell in cells)


def test_capture_histories_equal_a_case_worked_out_by_hand(survey, out):
    notes = run(survey, "secr", out, occasion_days=2, unreviewed="leave-out")
    flo = "_Flo__the__old_"
    expected = [["Fifi", "1", "High_ridge"], [flo, "1", "ford"], ["Fifi", "2", "ford"], [flo, "3", "High_ridge"]]
    assert [each[1:4] for each in words(out / "captures.txt")] == expected
    ridge, ford = words(out / "traps.txt")
    assert (ridge[0], ridge[3:], ford[3:]) == ("High_ridge", ["2", "0.5", "2"], ["0.5", "2", "1"])
    # A hundredth of a degree is 1,105.9 m north and 1,107.5 m east here.
    assert [float(each) for each in (*ridge[1:3], *ford[1:3])] == pytest.approx([0, 0, 1107.5, 1105.9], abs=0.3)
    assert "1 sighting(s) of the species have no usable face" in notes

    run(survey, "secr", out, occasion_days=2, identities="automatic", exact=True)
    assert [each[1:4] for each in words(out / "captures.txt")][3] == ["Fifi", "3", "ford"]
    points = [[float(each) for each in trap[1:3]] for trap in words(out / "traps.txt")]
    assert (points[0][1] > 600_000, math.dist(*points)) == (True, pytest.approx(1565, abs=1))


def test_an_unreviewed_sighting_in_the_period_stops_capture_histories(survey, out):
    with pytest.raises(RefusedError, match=r"^1 sighting\(s\) in this period"):
        run(survey, "secr", out)
    assert not out.exists()
    assert "0 sighting(s) of the species have no usable face" in run(survey, "secr", out, end="2026-03-04")
    Catalogue(survey, "ada").mark_unidentifiable([7])
    assert "2 sighting(s) of the species have no usable face" in run(survey, "secr", out)


def test_an_export_says_which_camera_lacks_what(survey, out):
    deliver(survey, report(20, other(), camera="cave"))
    deploy(survey, "camera,start,latitude,longitude,utc_offset\nford,2026-03-02 12:00,,,")
    lacks = r"cave \(north\) has no deployment; camera ford \(north\) has no position or UTC offset"
    with pytest.raises(RefusedError, match=lacks):
        run(survey, "camtrap-dp", out)
    assert "Left out, as asked" in run(survey, "camtrap-dp", out, partial=True)
    assert [each["locationName"] for each in rows(out / "deployments.csv")] == ["High ridge"] * 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("10:00:00", "0"), ("11:10:00", "30")]),
        ({"since": "last-independent"}, [("10:00:00", "0"), ("10:40:00", "40"), ("11:10:00", "30")]),
        ({"independent_minutes": 0}, [("10:00:00", "0"), ("10:20:00", "20"), ("10:40:00", "20"), ("11:10:00", "30")]),
    ],
)
def test_the_record_table_follows_the_chosen_rule(store, out, options, expected):
    times = ["10:40", "10:00", "10:20", "11:10"]
    deliver(store, *(report(n, other(), other(), at=f"2026-03-01 {at}") for n, at in enumerate(times)))
    run(store, "camtrapr", out, **options)
    assert [(each["Time"], each["delta.time.mins"]) for each in rows(out)] == expected


def test_the_record_table_names_individuals_or_only_species(survey, out):
    run(survey, "camtrapr", out, end="2026-03-02")
    assert [(each["Station"], each["Species"], each["Individual"]) for each in rows(out)][:3] == [
        ("High ridge", "chimpanzee", "Fifi"),
        ("ford", "chimpanzee", f"'{ODD_NAME}"),
        ("ford", "person", "NA"),
    ]
    run(survey, "camtrapr", out, by="species")
    assert "Individual" not in rows(out)[0]


def test_megadetector_json_has_what_timelapse_needs(survey, out):
    Catalogue(survey, "ada").correct([10], BLANK)
    run(survey, "megadetector", out)
    result = json.loads(out.read_text())
    images = {each["file"]: each for each in result["images"]}
    clip = images["ridge/=0..jpg"]
    assert (clip["frame_rate"], clip["frames_processed"]) == (24, [0, 60])
    assert [(each["frame_number"], each["bbox"]) for each in clip["detections"]][1] == (60, [0.25, 0.25, 0.5, 0.5])
    assert result["classification_categories"] == {"1": "chimpanzee"}  # Timelapse takes "0" for empty
    assert clip["detections"][0]["classifications"][0][0] == "1"
    assert [result["detection_categories"][each["category"]] for each in images["ford/=5..jpg"]["detections"]] == [
        "animal",
        "person",
    ]
    assert (images["ford/=7..jpg"]["detections"], images["ridge/8.mp4"]["failure"]) == ([], "the file is empty")


def test_a_blank_that_a_person_gave_is_credited_to_that_person(store, out):
    deliver(store, report(1, other(), at="2026-03-02"), report(2, at="2026-03-03"))
    Catalogue(store, "ada").correct([1], BLANK)
    deploy(store, DEPLOYMENTS)
    run(store, "camtrap-dp", out)
    assert [
        (each["observationType"], each["classificationMethod"], each["classifiedBy"])
        for each in rows(out / "observations.csv")
    ] == [*[("blank", "human", "ada")] * 2, *[("blank", "machine", "painted 1")] * 2]  # of the file, and of its visit


def days_in(table, start, end):
    spans = ([datetime.fromisoformat(row[name]) for name in (start, end)] for row in table if row[start])
    return sum((last - first) / timedelta(1) for first, last in spans)


def test_camtrap_dp_has_what_camtrapr_camtrapdp_and_gbif_need(survey, out):
    run(survey, "camtrap-dp", out, licence="CC0-1.0", contact="Park office", email="office@example.org")
    package = json.loads((out / "datapackage.json").read_text())
    common = {each["scientificName"]: each["vernacularNames"]["eng"] for each in package["taxonomic"]}
    observations = rows(out / "observations.csv")
    assert {each["scientificName"] for each in observations} - {""} == set(common)
    assert common["Pan troglodytes"] == "chimpanzee"
    occurrences = [
        (each["scientificName"], each["count"])
        for each in observations
        if (each["observationLevel"], each["observationType"])
        == (package["gbifIngestion"]["observationLevel"], "animal")
    ]
    assert sorted(occurrences) == [("Deer", "1"), *[("Pan troglodytes", "1")] * 5, ("Pan troglodytes", "2")]
    assert package["licenses"] == [{"name": "CC0-1.0", "scope": "data"}, {"name": "CC0-1.0", "scope": "media"}]
    assert package["contributors"] == [{"title": "Park office", "role": "contact", "email": "office@example.org"}]
    assert package["spatial"]["bbox"] == [-7.3, 5.8, -7.3, 5.8]
    individuals = package["resources"][3]
    assert individuals["profile"] == "tabular-data-resource"
    assert [each["name"] for each in individuals["schema"]["fields"]] == list(rows(out / "individuals.csv")[0])


def test_camtrap_dps_deployments_add_up_to_the_effort_and_hold_their_files(survey, out):
    deliver(survey, report(20, other(), at="2026-03-04 10:00"))
    notes = run(survey, "camtrap-dp", out)
    deployments = {each["deploymentID"]: each for each in rows(out / "deployments.csv")}
    effort = signed_in(parts(survey)).get("/api/v1/survey").json()["days"]
    assert (len(deployments), days_in(deployments.values(), "deploymentStart", "deploymentEnd"), effort) == (3, 8, 8)
    for media in rows(out / "media.csv"):
        own = deployments[media["deploymentID"]]
        assert own["deploymentStart"] <= media["timestamp"] < own["deploymentEnd"]
    assert "1 file(s) fall in a downtime, and are left out" in notes
    run(survey, "camtrap-dp", out, start="2026-03-04")
    assert days_in(rows(out / "deployments.csv"), "deploymentStart", "deploymentEnd") == 4


def test_secr_gets_sex_age_sessions_and_the_calls_that_read_them(survey, out):
    notes = run(survey, "secr", out, split="2026-03-04", end="2026-03-05", unreviewed="leave-out")
    assert words(out / "captures.txt") == [
        ["2026-03-01", "Fifi", "1", "High_ridge", "female", "infant"],
        ["2026-03-01", "Fifi", "2", "High_ridge", "female", "infant"],
        ["2026-03-01", "_Flo__the__old_", "2", "ford", "NA", "NA"],
        ["2026-03-01", "Fifi", "3", "ford", "female", "infant"],
        ["2026-03-04", "NONE", "2", "0", "NA", "NA"],
    ]
    read, fit = (out / "captures.txt").read_text().splitlines()[:2]
    assert read == (
        '# read.capthist("captures.txt", c("traps-2026-03-01.txt", "traps-2026-03-04.txt"), detector = "proximity", '
        'binary.usage = FALSE, noccasions = c(3, 2), covnames = c("sex", "age"))'
    )
    assert ("details = list(fastproximity = FALSE)" in fit, "1 dependent infant(s)" in notes) == (True, True)
    first, second = read_surveys(out / "captures.txt", sorted(out.glob("traps-*.txt")))
    assert (first.infants, first.sexes, second.usage.tolist()) == ({"Fifi"}, {"Fifi": "female"}, [[0, 1], [1, 1]])


@pytest.mark.parametrize(
    ("sessions", "starts"),
    [("year", ["2025-11-20", "2026-01-01"]), ("quarter", ["2025-11-20", "2026-01-01", "2026-07-01"])],
)
def test_sessions_follow_the_calendar_and_skip_what_nobody_watched(store, out, sessions, starts):
    deploy(
        store,
        "camera,station,latitude,longitude,start,end\na,north,5,5,2025-11-20,2026-02-01\nb,north,5,5.1,2026-07-03,2026-07-09",
    )
    run(store, "secr", out, sessions=sessions)
    assert [each[0] for each in words(out / "captures.txt")] == starts


def test_the_camera_table_lies_beside_the_record_table(survey, tmp_path):
    notes = run(survey, "camtrapr", tmp_path / "records.csv")
    ridge, ford = cameras = rows(tmp_path / "records-cameras.csv")
    assert ridge == {
        "Station": "High ridge",
        "Camera": "1",
        "x": "0.0",
        "y": "0.0",
        "Setup_date": "2026-03-01 00:00:00",
        "Retrieval_date": "2026-03-07 00:00:00",
        "Problem1_from": "2026-03-03 12:00:00",
        "Problem1_to": "2026-03-05 00:00:00",
    }
    assert (float(ford["x"]), ford["Problem1_from"]) == (pytest.approx(1107.5, abs=0.3), "")
    assert {each["Station"] for each in rows(tmp_path / "records.csv")} == {each["Station"] for each in cameras}
    assert 'dateFormat = "ymd HMS", hasProblems = TRUE)' in notes


def test_a_place_with_more_gaps_than_camtrapr_reads_gets_more_rows(store, out):
    months = (f"ridge,north,2025-{month:02}-01,2025-{month:02}-10" for month in range(1, 13))
    deploy(store, "\n".join(["camera,station,start,end", *months]))
    assert 'cameraCol = "Camera"' in run(store, "camtrapr-cameras", out)
    cameras = rows(out)
    down = sum(days_in(cameras, f"Problem{number}_from", f"Problem{number}_to") for number in range(1, 10))
    assert (len(cameras), days_in(cameras, "Setup_date", "Retrieval_date") - down) == (2, 120)


def test_detection_histories_have_effort_and_no_absence_without_it(survey, out):
    run(survey, "unmarked", out, species="Chimpanzee")
    assert out.read_text().splitlines() == [
        "site,y.1,y.2,y.3,y.4,y.5,y.6,place,session,effort.1,effort.2,effort.3,effort.4,effort.5,effort.6",
        "High ridge,1,1,0,NA,0,1,High ridge,survey,1.0,1.0,0.5,NA,1.0,1.0",
        "ford,NA,1,1,0,1,NA,ford,survey,NA,0.5,1.0,1.0,1.0,NA",
    ]
    run(survey, "unmarked", out, species="deer", occasion_days=2, split="2026-03-03")
    assert [[each[name] for name in ("site", "y.1", "y.2")] for each in rows(out)] == [
        ["High ridge 2026-03-01", "0", "NA"],
        ["ford 2026-03-01", "0", "NA"],
        ["High ridge 2026-03-03", "0", "0"],
        ["ford 2026-03-03", "0", "1"],
    ]
    with pytest.raises(RefusedError, match="no sighting of 'dear'"):
        run(survey, "unmarked", out, species="dear")


def test_geojson_has_the_survey_pages_rates_at_rounded_positions(survey, out):
    notes = run(survey, "geojson", out)
    features = json.loads(out.read_text())["features"]
    assert [each["geometry"]["coordinates"] for each in features] == [[-7.3, 5.8]] * 2
    shown = signed_in(parts(survey)).get("/api/v1/survey?label=chimpanzee").json()["places"][:2]
    assert [
        [each["properties"][name] for name in ("place", "days", "chimpanzee in 100 days")] for each in features
    ] == [[each["name"], each["days"], each["per_100_days"]] for each in shown]
    assert "1 detection(s) are left out because they fall outside working time" in notes
    run(survey, "geojson", out, exact=True)
    assert json.loads(out.read_text())["features"][0]["geometry"]["coordinates"] == [-7.31, 5.81]


def test_every_export_can_keep_to_what_a_person_checked(any_store, tmp_path):
    """Of each kind of file, the second is checked. Files 7 and 9 are one visit only by way of 8, which is not."""
    lion, leopard = animal([1, 0], sure("lion")), animal([0, 1], sure("leopard"))
    files = [[ape(FLO)], [ape(FIFI)], [leopard], [lion], [], [], [lion], [leopard], [lion, leopard]]
    times = [f"01 0{hour}:00:00" for hour in range(1, 7)] + ["02 08:00:00", "02 08:01:30", "02 08:03:00"]
    deliver(
        any_store,
        *(report(n, *each, at=f"2026-03-{at}") for n, (each, at) in enumerate(zip(files, times, strict=True), 1)),
    )
    deploy(any_store, DEPLOYMENTS)
    (catalogue := Catalogue(any_store, "ada")).name([2], "Fifi")
    catalogue.correct([5, 7], sure("lion").taxon)
    admin = signed_in(parts(any_store, data=tmp_path))
    for number in (4, 6):
        admin.post(f"/api/v1/visits/{media_id(number)}", json={}).raise_for_status()

    def made(name, **options):
        answer = admin.post(f"/api/v1/exports/{name}", json={"checked": True, **options}).raise_for_status().json()
        assert "4 sighting(s) are left out because nobody has checked them" in " ".join(answer["notes"])
        (path := tmp_path / name).write_bytes(admin.get(answer["download"]).content)
        return path

    assert [each["file"] for each in json.loads(made("megadetector").read_text())["images"]] == [
        f"ridge/{number}.mp4" for number in (2, 4, 6, 7, 9)
    ]
    assert [each["Species"] for each in rows(made("camtrapr"))] == ["chimpanzee", "lion", "lion"]
    observations = rows(zipfile.Path(made("camtrap-dp"), "observations.csv"))
    events = [each["scientificName"] for each in observations if each["observationLevel"] == "event"]
    assert events == ["Pan troglodytes", "Panthera leo", "", "Panthera leo"]
    assert {each["classificationMethod"] for each in observations} == {"human"}
    assert [each[1] for each in words(zipfile.Path(made("secr"), "captures.txt"))] == ["Fifi"]
    assert "1" not in [rows(made("unmarked", species="leopard"))[0][name] for name in ("y.1", "y.2")]
    counts = json.loads(made("geojson").read_text())["features"][0]["properties"]
    assert {name: count for name, count in counts.items() if name.endswith("detections")} == {
        "lion detections": 2,
        "chimpanzee detections": 1,
    }
    assert "leopard" not in made("report").read_text()
    assert admin.post("/api/v1/exports/secr", json={"checked": True, "identities": "automatic"}).status_code == 422
