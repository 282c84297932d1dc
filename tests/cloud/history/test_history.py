"""Labels from other tools, before and after their files."""

import csv
import io
import json
import shutil
import zipfile
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import frictionless
import pytest
from support.browsing import parts, signed_in
from support.samples import animal, ape, column, deliver, media_id, other, report, sure

from panthoot_cloud.alerts.monitor import SightingMonitor
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.exports import export
from panthoot_cloud.exports.options import Options
from panthoot_cloud.history.matcher import HistoryMatcher
from panthoot_cloud.store.tables import Individual, Media, Occurrence, Sighting, now
from panthoot_core.settings import Settings

LION = animal([1, 0], sure("lion"))
PEOPLES_ANIMALS = "event", "animal", "human"

TIMELAPSE = """RootFolder,File,RelativePath,DateTime,DeleteFlag,Species,Count,Sex,Species2,Count2,Empty,Comments
trip,IMG_1.JPG,ridge\\100MEDIA, 2026-03-01 08:00:11,false,Leopard,2,F,,0,false,limps
trip,IMG_1.JPG,facing\\100MEDIA, 2026-03-01 08:00:11,false,,0,,,0,true,
trip,IMG_2.JPG,ridge\\100MEDIA, 2026-03-01 09:00:12,false,Panthera leo,1,cub?,Forest sprite,3,false,
trip,IMG_3.JPG,ridge\\100MEDIA, 2026-03-01 10:00:13,false,,0,,,0,false,
"""

CAMTRAPR = """"","Station","Species","Individual","DateTimeOriginal","Date","Time","n_images","Directory","FileName"
"1","ridge","Chimpanzee","Fifi","2026-03-01 08:00:11","2026-03-01","08:00:11",0,"D:/cams/ridge/Chimpanzee","IMG_1.JPG"
"2","ridge","Chimpanzee","Flo","2026-03-01 09:00:12","2026-03-01","09:00:12",0,"D:/cams/ridge/Chimpanzee","IMG_2.JPG"
"3","ridge","Chimpanzee","Fifi","2026-03-01 09:00:12","2026-03-01","09:00:12",0,"D:/cams/ridge/Chimpanzee","IMG_2.JPG"
"""


def photo(number, *tracks, camera="ridge", at=None, id_=None):
    at, path = at or f"2026-03-01 {7 + number:02}:00:1{number}", f"{camera}/100MEDIA/IMG_{number}.JPG"
    return report(id_ or number, *tracks, at=at, path=path, camera=camera)


def bring(client, content, name="labels.csv", **fields):
    return client.post("/api/v1/history/import", files={"table": (name, content)}, data=fields)


def seen(client, *details):
    return [
        [tuple(each[name] for name in ("label", "count", *details)) for each in visit["observations"]]
        for visit in client.get("/api/v1/visits").json()[::-1]
    ]


def unused(client):
    return [(each["path"], each["problem"]) for each in client.get("/api/v1/history/1/unused").json()]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def admin(store):
    return signed_in(parts(store))


def test_rows_find_their_files_whenever_those_come_and_one_undo_takes_all_back(any_store):
    admin, matcher = signed_in(parts(any_store)), HistoryMatcher(any_store)
    deliver(any_store, photo(1, LION, camera="facing", id_=11), photo(3, LION))
    deliver(any_store, photo(2, LION, at="2025-03-01 09:00:12", id_=12))  # of last year's card
    answer = bring(admin, TIMELAPSE).json()
    assert answer["summary"] == "imported labels.csv: 3 files, of which HQ has 1"
    matcher.catch_up()
    assert [path for path, _ in unused(admin)] == ["trip/ridge/100MEDIA/IMG_1.JPG", "trip/ridge/100MEDIA/IMG_2.JPG"]
    assert "IMG_2.JPG" in admin.get("/visits/history").text

    deliver(any_store, photo(1, LION), photo(2))
    matcher.catch_up()
    assert unused(admin) == []
    assert sorted(seen(admin, "sex", "note")) == [
        [],
        [("forest sprite", 3, None, None), ("lion", 1, None, "sex cub?")],
        [("leopard", 2, "female", "limps")],
        *[[("lion", 1, None, None)]] * 2,
    ]
    assert len(admin.get("/api/v1/visits?unchecked=true").json()) == 2

    assert admin.post("/api/v1/actions/undo").json()["summary"].endswith(answer["summary"])
    matcher.catch_up()
    assert column(any_store, Sighting.label) == ["lion"] * 4
    assert not any(column(any_store, Media.checked_by))
    assert admin.get("/api/v1/history").json() == []


def test_what_a_person_decided_at_hq_stands_and_the_row_is_listed(store, admin):
    deliver(store, photo(1, LION))
    admin.post(f"/api/v1/visits/{media_id(1)}").raise_for_status()
    bring(admin, TIMELAPSE)
    HistoryMatcher(store).catch_up()
    assert seen(admin) == [[("lion", 1)]]
    assert unused(admin)[0][1] == "At HQ, a person has found lion in this file."
    assert "imported before" in bring(admin, TIMELAPSE).text


def test_a_record_table_names_individuals_without_enrolling_a_face(store, admin):
    deliver(store, photo(1, ape([1, 0])), photo(2, ape([0, 1])))
    bring(admin, CAMTRAPR).raise_for_status()
    HistoryMatcher(store).catch_up()
    assert seen(admin, "individuals") == [[("chimpanzee", 1, [1])], [("chimpanzee", 2, [1, 2])]]
    assert admin.get("/api/v1/faces?state=confirmed").json() == []
    admin.post("/api/v1/actions/undo", json={"action": 2}).raise_for_status()  # the part, and so the whole
    assert column(store, Individual.retired) == [True, True]


def test_a_row_that_breaks_a_rule_holds_up_no_other(store, admin):
    bring(admin, CAMTRAPR).raise_for_status()
    Catalogue(store, "ada").merge(2, 1)
    deliver(store, photo(1, ape([1, 0])), photo(2, ape([0, 1])))
    HistoryMatcher(store).catch_up()
    assert [path[-9:] for path, problem in unused(admin) if problem] == ["IMG_2.JPG"]
    assert seen(admin, "individuals")[0] == [("chimpanzee", 1, [1])]


def test_a_tie_matches_nothing_and_a_corrected_clock_or_dropped_seconds_do_not_matter(store, admin):
    deliver(store, photo(1, LION), photo(1, LION, camera="facing", id_=11), photo(2, LION, at="2026-03-01 21:00:12"))
    bring(admin, "File;Date;Time;Leopard\nimg_1.jpg;1.3.2026;08:00;1\nimg_2.jpg;1.3.2026;09:00;4").raise_for_status()
    (matcher := HistoryMatcher(store)).catch_up()
    assert len(unused(admin)) == 2
    admin.post("/api/v1/corrections", json={"file": media_id(2), "hours": -12}).raise_for_status()
    matcher.catch_up()
    assert (unused(admin), seen(admin)[-1]) == ([("img_1.jpg", None)], [("leopard", 4)])


def test_people_of_long_ago_are_hidden_and_raise_no_alert_and_one_that_a_table_omits_stays(store, admin):
    deliver(store, photo(1), photo(2, other("person", "person")))
    with store.writing() as session:
        session.get(Media, media_id(1)).received_at = now() - timedelta(days=9)
    bring(admin, "File,DateTime,Species\nIMG_1.JPG,2026-03-01 08:00:11,Human\nIMG_2.JPG,2026-03-01 09:00:12,lion")
    HistoryMatcher(store).catch_up()
    SightingMonitor(store, Settings(), []).look(now())
    assert seen(admin) == [[("person", 1)], [("lion", 1), ("person", 1)]]
    assert column(store, Occurrence.sighting_id) == [1]
    assert [each["id"] for each in admin.get("/api/v1/visits?unchecked=true").json()] == [media_id(2)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "File,Species\nIMG_1.JPG,lion", "needs a column `DateTime`"),
        ("a.csv", "File,DateTime,Weather\nIMG_1.JPG,2026-03-01 08:00,wet", "needs a column `Species`"),
        ("a.csv", "File,DateTime,Species,Count\nIMG_1.JPG,2026-03-01 08:00,lion,many", "line 2: 'many' is not a count"),
        ("a.csv", "File,DateTime,Species\nIMG_1.JPG,01/03/2026 08:00,lion", "choose the order of dates"),
        ("a.zip", "File,DateTime", "no readable zip archive"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(admin, name, content, cause):
    assert cause in bring(admin, content, name).json()["detail"]
    assert admin.get("/api/v1/history").json() == []


def test_columns_that_say_much_the_same_may_stand_side_by_side(store, admin):
    deliver(store, photo(1, LION))
    header = "File,DateTime,Site,Station,Animal,Species,metadata_Species,Notes,Comments"
    bring(
        admin, f"{header}\nIMG_1.JPG,2026-03-01 08:00:11,Park,ridge,true,leopard,leopard,wet,limps"
    ).raise_for_status()
    HistoryMatcher(store).catch_up()
    assert seen(admin, "note") == [[("leopard", 1, "wet; limps")]]


@pytest.fixture
def example(data):
    return data / "formats" / "camtrap-dp" / "example"


def zipped(folder):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"package/{path.name}")
    return content.getvalue()


def test_the_example_package_exports_again_with_the_same_observations(store, admin, example, tmp_path):
    bring(admin, zipped(example), "example.zip", station="north").raise_for_status()
    export(store, "camtrap-dp", Options(), "ada", out := tmp_path / "out")

    def observations(folder):
        places = {row["deploymentID"]: row["locationName"] for row in rows(folder / "deployments.csv")}
        return sorted(
            [places[row.pop("deploymentID")], *(cell.removeprefix("h1-") for cell in row.values())]
            for row in rows(folder / "observations.csv")
        )

    assert observations(out) == observations(example)
    assert (len(observations(out)), len(rows(out / "media.csv"))) == (549, 423)
    package = json.loads((out / "datapackage.json").read_text())
    for resource in package["resources"][:3]:
        resource["schema"] = json.loads((example.parent / resource["schema"].rpartition("/")[2]).read_text())
    del package["profile"]
    assert frictionless.Package(package, basepath=str(out)).validate().flatten(["message"]) == []


@pytest.mark.parametrize("levels", [("media", "event"), ("event",)])
def test_its_events_become_visits_with_the_same_counts_once_its_files_come(store, admin, example, tmp_path, levels):
    shutil.copytree(example, package := tmp_path / "package", copy_function=shutil.copyfile)
    given = [row for row in rows(example / "observations.csv") if row["observationLevel"] in levels]
    with (package / "observations.csv").open("w", newline="") as file:
        (writer := csv.DictWriter(file, given[0])).writeheader()
        writer.writerows(given)
    for number, row in enumerate(rows(example / "media.csv")):
        camera, name = row["deploymentID"], row["fileName"].partition("-")[2]
        tracks = [other(label="animal")] * (number % 3 == 1)
        deliver(store, report(number, *tracks, at=row["timestamp"][:19], camera=camera, path=f"{camera}/{name}"))
    bring(admin, zipped(package), "example.zip").raise_for_status()
    HistoryMatcher(store).catch_up()
    export(store, "camtrap-dp", Options(), "ada", out := tmp_path / "out")

    def counts(observations):
        found = defaultdict(Counter)
        for row in observations:
            if (row["observationLevel"], row["observationType"], row["classificationMethod"]) == PEOPLES_ANIMALS:
                found[datetime.fromisoformat(row["eventStart"])][row["scientificName"]] += int(row["count"])
        return found

    assert counts(rows(out / "observations.csv")) == counts(given)
    assert (unused(admin), len(rows(out / "media.csv")), len(counts(given))) == ([], 423, 22)
    assert "1 adult female, 9 juvenile" in (out / "observations.csv").read_text()
