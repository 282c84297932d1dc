"""Deployment tables as spreadsheets save them."""

from datetime import datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import column, deliver, media_id, report

from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.store.tables import Camera, Deployment, Media
from panthoot_cloud.survey.cameras.deployments import Calendar, days_worked
from panthoot_cloud.survey.sheets.cells import degrees, metres, utc_offset, utm_zone
from panthoot_cloud.survey.sheets.columns import deployment_rows
from panthoot_cloud.survey.sheets.dates import Dates
from panthoot_core.errors import PanthootError

HEADER = "camera,place,latitude,longitude,start,end,utc_offset\n"
CLEAN = HEADER + "ridge,Crête,5.5,-7.25,2026-03-02,2026-03-20,-3.5\n"


@pytest.fixture
def load(store):
    def loaded(text, order=None, **choices):
        content = text.encode() if isinstance(text, str) else text
        SurveyEditor(store, "ada").deploy(deployment_rows("t.csv", content), order, **choices)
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
        CLEAN.encode("cp1252"),
        CLEAN.replace("5.5,-7.25", "\uff15\uff0e\uff15,-7.25E+00"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        HEADER + "ridge,Crête,5.5,-7.25,26/03/02,26/03/20,-3.5\n",
        HEADER + "ridge,Crête,5.5,-7.25,Mon 02/03/2026,Fri 20/03/2026,-3.5\n",
        "Site:,Taï\ncam,site,Lat N,Long_W,Start (dd/mm/yy),End,offset\nridge,Crête,5.5,7.25,2/3/26,20/3/26,-3.5",
        "camera,place,lat,N/S,lon,E/W,start time,end date,offset\nridge,Crête,5.5,N,7.25,W,2026-03-02,2026-03-20,-3.5",
        'camera,place,GPS,Start (UTC),end,offset\nridge,Crête,"5.5, -7.25",2026-03-02 03:30,2026-03-20,-3.5',
        "cameraID,place,Y,X,from,to,offset\nnorth/ridge,Crête,5.5,-7.25,2026-03-02,2026-03-20,-3.5",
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
        ("b,,,,14/03/26,,", "line 3: '14/03/26' could have its year, its day or its month first"),
        ("b,,,,26-Mar-01,,", "would be 2001-03-26"),
        ("b,,,,260301,,", "not a whole date"),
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
    with pytest.raises(PanthootError, match=r"needs a column `start`.*not understood: went out"):
        load("camera,went out\nridge,2026-01-01")
    with pytest.raises(PanthootError, match="A station is the computer"):
        load("station,camera,start\nS1,ridge,2026-01-01")
    assert load("camera,start\nridge,02/03/2026", "month-first")[0][4] == datetime(2026, 2, 3)
    deliver(store, report(2), station="south")
    with pytest.raises(PanthootError, match="north or south"):
        load(CLEAN)
    assert len(load(CLEAN, station="south")) == 2


def test_a_camera_that_is_moved_within_a_day_counts_that_day_once_and_an_import_can_be_undone(store, load):
    before = load(CLEAN)
    load(CLEAN.replace("03-20", "03-10") + "ridge,ford,,,2026-03-10,2026-03-11,\n")
    with store.reading() as session:
        assert [days_worked(period.working) for period in Calendar(session).periods] == [8, 2]
    undo(store, "ada")
    assert standing(store) == before


@given(st.text("0123456789/-.: +°'NWTZamp,", max_size=24))
def test_any_cell_is_read_or_refused(cell):
    for read in (
        Dates([cell]).read,
        partial(Dates([]).read, "2026-03-02"),
        utc_offset,
        utm_zone,
        metres,
        lambda cell: degrees(cell, "longitude"),
    ):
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
    assert SurveyEditor(store, "ada").deploy(rows).summary == "saved 2 deployments; no file has come yet from rigde"


def test_two_digit_years_are_never_spread_over_decades(load):
    table = "camera,start,end\nridge,26-03-01,26-05-30\n"
    with pytest.raises(PanthootError, match="would be 2001-03-26"):
        load(table, "day-first")
    assert load(table)[0][4:6] == (datetime(2026, 3, 1), datetime(2026, 5, 31))
    assert load("camera,start,end\nridge,14/06/26,20/08/26\n")[1][4] == datetime(2026, 6, 14)


@pytest.mark.parametrize("cell", ["9:30", "09:30:00", "9h30", "0930", "930", "9.30", "9:30 AM", "0.39583333"])
def test_a_time_in_a_column_of_its_own_joins_its_date(load, cell):
    assert load(f"camera,Setup date,Setup time\nridge,2026-03-02,{cell}")[0][4] == datetime(2026, 3, 2, 9, 30)


@pytest.mark.parametrize(
    ("columns", "cells", "zone"),
    [
        ("utm_x;utm_y", "790700;9483200", "35S"),
        ("Easting (35S);Northing", "790 700;9 483 200", None),
        ("Easting;Northing;Zone", "790700,0;9.483.200;35M", "29N"),
        ("X;Y;UTM zone", "790700;9483200;35", "EPSG:32736"),
    ],
)
def test_utm_needs_its_zone_from_somewhere(load, columns, cells, zone):
    with pytest.raises(PanthootError, match="Give the UTM zone"):
        load("camera;start;utm_x;utm_y\nridge;2026-03-02;790700;9483200")
    (found,) = load(f"camera;start;{columns}\nridge;2026-03-02;{cells}", utm_zone=zone)
    assert found[2:4] == pytest.approx((-4.67, 29.62), abs=0.01)


def test_paired_cameras_get_the_files_of_their_own_folders(store, load):
    deliver(store, report(2, camera="Ford", path="Ford/cam1/a.jpg"))
    load("Station,Camera,Setup_date\nFord,cam1,2026-01-01\nFord,cam2,2026-01-01\nFig,cam1,2026-01-01")
    deliver(store, report(3, camera="Ford", path="Ford/cam2/a.jpg"), report(4, camera="Fig", path="Fig/cam1/D/a.jpg"))
    with store.reading() as session:
        cameras = [session.get(Media, media_id(n)).assigned.name for n in (2, 3, 4)]
    assert cameras == [each[0] for each in standing(store)] == ["Ford/cam1", "Ford/cam2", "Fig/cam1"]


FIG, FORD = ("Fig tree", 5.8667, -7.3333), ("Ford", 5.8702, -7.341)
FORM = [("ridge", *FIG, "03-01 09:30", "05-31 10:00"), ("ford", *FORD, "03-02 11:00", "05-30 15:20")]
FIG_IN_UTM, FORD_IN_UTM = ("FigTree", 5.8618, -7.3371), ("Ford", 5.8704, -7.3434)
REAL_TABLES = {
    "field-form.csv": (FORM, "column Crew"),
    "field-form.xlsx": (FORM, ""),
    "camtrap-dp-no-camera-id.csv": ([("d-001", *FORM[0][1:]), ("d-002", *FORM[1][1:])], "cameraModel"),
    "camtrapr-one-camera-each.csv": (
        [("FigTree", *FIG_IN_UTM, "04-02 00:00", "05-15 00:00"), ("Ford", *FORD_IN_UTM, "04-03 00:00", "05-17 00:00")],
        "",
    ),
    "camtrapr-paired-cameras.csv": (
        [
            ("FigTree/cam1", *FIG_IN_UTM, "11-01 00:00", "04-21 00:00"),
            ("FigTree/cam2", *FIG_IN_UTM, "11-01 00:00", "04-24 00:00"),
            ("Ford/cam1", *FORD_IN_UTM, "01-03 00:00", "04-26 00:00"),
        ],
        "",
    ),
    "wildlife-insights-deployments.csv": (
        [("ridge", *FIG, "03-01 00:00", "06-01 00:00"), ("ford", *FORD, "03-02 00:00", "05-31 00:00")],
        "camera_functioning, camera_id, deployment_id",
    ),
    "saved-by-excel.csv": ([("rivière", "Forêt de Taï", *FIG[1:], "03-14 00:00", "06-01 00:00")], ""),
    "south-in-header.csv": ([("ridge", "Fig tree", -4.67, 29.63, "03-01 00:00", "06-01 00:00")], ""),
    "two-digit-years.csv": ([("ridge", *FIG, "03-01 00:00", "05-31 00:00")], ""),
}


@pytest.mark.parametrize("name", REAL_TABLES)
def test_the_tables_of_other_tools_and_teams(store, load, data, name):
    sheet = deployment_rows(name, (data / "formats" / "tables" / name).read_bytes())
    summary = SurveyEditor(store, "ada").deploy(sheet, utm_zone="29N").summary
    (expected, ignored), found = REAL_TABLES[name], standing(store)
    assert [(*each[:4], f"{each[4]:%m-%d %H:%M}", f"{each[5]:%m-%d %H:%M}") for each in found] == [
        pytest.approx(each, abs=1e-4) for each in expected
    ]
    assert {each[5].year for each in found} == {2026}
    assert (ignored in summary, "ignoring" in summary) == (True, bool(ignored))
