import csv
import json
import math

import frictionless
import jsonschema
import pytest
from support.browsing import match_faces, parts
from support.samples import ape, deliver, other, report

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.exports import export
from panthoot_cloud.exports.options import Options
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
    assert [each[1:] for each in words(out / "captures.txt")] == expected
    ridge, ford = words(out / "traps.txt")
    assert (ridge[0], ridge[3:], ford[3:]) == ("High_ridge", ["2", "0.5", "2"], ["0.5", "2", "1"])
    # A hundredth of a degree is 1,105.9 m north and 1,107.5 m east here.
    assert [float(each) for each in (*ridge[1:3], *ford[1:3])] == pytest.approx([0, 0, 1107.5, 1105.9], abs=0.3)
    assert "1 sighting(s) of the species have no usable face" in notes

    run(survey, "secr", out, occasion_days=2, identities="automatic", exact=True)
    assert [each[1:] for each in words(out / "captures.txt")][3] == ["Fifi", "3", "ford"]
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
    assert [each["locationName"] for each in rows(out / "deployments.csv")] == ["High ridge"]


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
    assert result["classification_categories"] == {clip["detections"][0]["classifications"][0][0]: "chimpanzee"}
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
