"""Deployment tables as spreadsheets save them."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import column, deliver, report

from panthoot_cloud.changes import undo
from panthoot_cloud.store.tables import Camera, Deployment
from panthoot_cloud.survey.cells import Dates, degrees, utc_offset
from panthoot_cloud.survey.deployments import Calendar, days_worked
from panthoot_cloud.survey.fieldwork import Fieldwork
from panthoot_cloud.survey.sheets import deployment_rows
from panthoot_core.errors import PanthootError

HEADER = "camera,place,latitude,longitude,start,end,utc_offset\n"
CLEAN = HEADER + "ridge,Crête,5.5,-7.25,2026-03-02,2026-03-20,-3.5\n"


@pytest.fixture
def load(store):
    def loaded(text, order=None):
        content = text.encode() if isinstance(text, str) else text
        Fieldwork(store, "ada").deploy(deployment_rows("t.csv", content), order)
        return standing(store)

    deliver(store, report(1))
    return loaded


def standing(store):
    found = [each for each in column(store, Deployment) if not each.retired]
    return [(d.camera.name, d.place, d.latitude, d.longitude, d.start, d.end, d.utc_offset) for d in found]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,,\r\n",
        "Cameras, 2026\n\n" + CLEAN.replace(HEADER, HEADER.title().replace("_", " ")),
        "sep=;\n" + HEADER.replace(",", ";") + "Ridge;Crête;5,5;\u22127,25;02.03.2026;20.03.2026;-3,5\n",
        HEADER.replace(",", "\t") + "ridge\tCre\u0302te \t5°30'N\t7° 15' 0\" W\t3/2/26\t3/20/26\tUTC-03:30\n",
        HEADER + 'ridge,Crête,N 5.5,-7.25,2-Mar-26,"March 20, 2026",-0330\n',
        HEADER + "ridge,Crête,5.5,-7.25,46083,46101,-3:30:00\n",
        HEADER + "ridge,Crête,5.5,-7.25,02/03/2026 12:00 AM,21/03/2026 00:00,-3.5\n",
        "notes,cameraID,locationName,Lat (°),Lon (°),deploymentStart,deploymentEnd\n"
        '"two\nlines",ridge,Crête,5.5,-7.25,2026-03-02T00:00:00-03:30,2026-03-21T03:30:00Z\n',
    ],
)
def test_every_spelling_gives_the_same_deployment_also_twice(load, text):
    assert (
        load(text) == load(text) == [("ridge", "Crête", 5.5, -7.25, datetime(2026, 3, 2), datetime(2026, 3, 21), -210)]
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,,,,02/03/2026,04/05/2026,", "line 3: '02/03/2026' could have its day or its month first"),
        ("b,,,,13/03/2026,03/14/2026,", "differs in that from other dates"),
        ("b,,,,March 2026,,", "not a whole date"),
        ("b,,,,2026-02-30,,", "not a date"),
        ("b,,,,2026-03-02,2026-02-02,", "is not after the start"),
        ("b,,95,1,2026-03-02,,", "'95' is not a latitude"),
        ("b,,7 W,5 N,2026-03-02,,", "'7 W' is not a latitude"),
        ("b,,5,,2026-03-02,,", "both latitude and longitude"),
        ("b,,5,5,-7,25,2026-03-02,2026-03-20,1", "more cells than the header"),
        ("b,,,,2026-03-02,,5.30", "not an offset"),
        ("ridge,ford,,,2026-03-10,,", "at Crête and at ford"),
        ("b,crête,5.6,-7.25,2026-03-02,,", "two positions"),
        ('"b,,,,2026-03-02,,', "quotation marks"),
    ],
)
def test_an_unclear_table_names_the_cause_and_changes_nothing(store, load, row, cause):
    with pytest.raises(PanthootError, match=cause):
        load(CLEAN + row)
    assert (standing(store), column(store, Camera.name)) == ([], ["ridge"])


def test_what_cannot_be_known_from_the_table_is_asked_for(store, load):
    with pytest.raises(PanthootError, match="CSV UTF-8"):
        load(CLEAN.encode("cp1252"))
    with pytest.raises(PanthootError, match="A station is the computer"):
        load("station,camera,start\nS1,ridge,2026-01-01")
    assert load("camera,start\nridge,02/03/2026", "month-first")[0][4] == datetime(2026, 2, 3)
    deliver(store, report(2), station="south")
    with pytest.raises(PanthootError, match="north or south"):
        load(CLEAN)


def test_a_camera_that_is_moved_within_a_day_counts_that_day_once_and_an_import_can_be_undone(store, load):
    before = load(CLEAN)
    load(CLEAN.replace("03-20", "03-10") + "ridge,ford,,,2026-03-10,2026-03-11,\n")
    with store.reading() as session:
        assert [days_worked(period.working) for period in Calendar(session).periods] == [8, 2]
    undo(store, "ada")
    assert standing(store) == before


@given(st.text("0123456789/-.: +°'NWTZamp,", max_size=24))
def test_any_cell_is_read_or_refused(cell):
    for read in (Dates([cell]).read, utc_offset, lambda cell: degrees(cell, "longitude")):
        try:
            assert read(cell) == read(cell)
        except PanthootError as error:
            assert repr(cell) in str(error)  # noqa: PT017


def test_a_later_table_keeps_what_it_has_no_column_for_and_clears_what_it_leaves_empty(load):
    (first,) = load(CLEAN)
    (longer,) = load("camera,start,end\nridge,2026-03-02,2026-06-30\n")
    assert longer == (*first[:5], datetime(2026, 7, 1), first[6])
    assert load("camera,start,end\nridge,2026-03-02,\n")[0][5] is None


def test_a_camera_that_has_sent_nothing_is_named_since_it_may_be_misspelt(store, load):
    rows = deployment_rows("t.csv", b"camera,start\nridge,2026-03-02\nrigde,2026-03-02\n")
    assert Fieldwork(store, "ada").deploy(rows).summary == "saved 2 deployments; no file has come yet from rigde"
