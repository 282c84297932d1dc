"""One set of deployments, written in many ways, is read back the same."""

import csv
import io
from datetime import datetime

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Proj
from support.samples import deliver, report

from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.survey.sheets.columns import deployment_rows

DEPLOYMENTS = [
    ("rivière", "Forêt de Taï", -4.6725, 29.63, datetime(2026, 3, 1, 9, 30), datetime(2026, 5, 30, 15, 5)),
    ("7", "Ford; upper, “old”", -4.75, 29.5125, datetime(2025, 12, 24, 0, 45), datetime(2026, 2, 3, 12, 0)),
]
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%y-%m-%d", "%d/%m/%y", "%m-%d-%y", "%d-%b-%y", "%B %d, %Y"]
TIMES = ["%H:%M", "%H:%M:%S", "%I:%M %p"]
STARTS = [("start", "start time"), ("Date Deployed", "Time Deployed"), ("Setup_date", "Setup_time")]
ENDS = [("end", "end_time"), ("Date Retrieved", "Time Retrieved"), ("deploymentEnd", "Retrieval time")]


def in_minutes(value, side):
    seconds = round(abs(value) * 3600)
    return f"{seconds // 3600}°{seconds // 60 % 60}'{seconds % 60}\" {side}"


POSITIONS = [
    lambda north, east: {"latitude": north, "longitude": east},
    lambda north, east: {"Lat": str(north).replace(".", ","), "Long": str(east).replace(".", ",")},
    lambda north, east: {"Latitude (°S)": -north, "Longitude [E]": east},
    lambda north, east: {"lat_south": -north, "lon_e": east},
    lambda north, east: {"GPS lat": in_minutes(north, "S"), "GPS long": in_minutes(east, "E")},
    lambda north, east: {"Coordinates": f"{-north} S {east} E"},
    lambda north, east: dict(zip(("utm_x", "utm_y"), Proj("EPSG:32735")(east, north), strict=True), zone="35S"),
]


@st.composite
def tables(draw):
    def one_of(options):
        return draw(st.sampled_from(options))

    camera, place = one_of(["camera", "Camera ID", "camera_name"]), one_of(["place", "Site Name", "placename"])
    position, headings, day, time = one_of(POSITIONS), (one_of(STARTS), one_of(ENDS)), one_of(DAYS), one_of(TIMES)
    in_workbook, apart, typed = (draw(st.booleans()) for _ in range(3))
    rows = []
    for name, where, north, east, *moments in DEPLOYMENTS:
        rows.append(row := {camera: name, place: where, **position(north, east)})
        for (of_day, of_time), at in zip(headings, moments, strict=True):
            if in_workbook and not typed:
                row |= {of_day: at.date(), of_time: at.time()} if apart else {of_day: at}
            else:
                row |= {of_day: f"{at:{day}}", of_time: f"{at:{time}}"} if apart else {of_day: f"{at:{day} {time}}"}

    order, case = draw(st.permutations(list(rows[0]))), one_of([str, str.upper, str.lower])
    lines = [*one_of([[], [["Cameras, dry season"], []]]), [case(each) for each in order]]
    lines += [*([row[each] for each in order] for row in rows), *one_of([[], [[""] * len(order)]])]
    if in_workbook:
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(content := io.BytesIO())
        return "t.xlsx", content.getvalue()
    csv.writer(text := io.StringIO(), delimiter=one_of(",;\t"), lineterminator=one_of(["\n", "\r\n"])).writerows(lines)
    return "t.csv", text.getvalue().encode(one_of(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@settings(max_examples=200)
@given(tables())
def test_one_set_of_deployments_in_many_spellings(store, table):
    deliver(store, report(1))
    assert SurveyEditor(store, "ada", dry_run=True).deploy(deployment_rows(*table)).notes == [
        f"{camera} (north) is at {place} ({north:.5f}, {east:.5f}) from {start:%F %R} until {end:%F %R}."
        for camera, place, north, east, start, end in DEPLOYMENTS
    ]
