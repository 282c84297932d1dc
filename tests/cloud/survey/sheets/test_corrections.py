from datetime import datetime

import pytest
from sqlalchemy import select
from support.samples import column, deliver, media_id, other, report

from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store.tables import Camera, Media, Sighting
from panthoot_cloud.survey.sheets.columns import correction_rows


def correct(store, table):
    return SurveyEditor(store, "ada").correct(correction_rows("t.csv", table.encode()))


def placed(store):
    query = select(Camera.name, Sighting.taken_at).join(Camera, Camera.id == Sighting.camera_id).order_by(Sighting.id)
    with store.reading() as session:
        assert all(
            (each.camera_id, each.taken_at) == (each.media.camera_id, each.media.taken_at)
            for each in session.scalars(select(Sighting))
        )
        return [(name, at and f"{at:%Y-%m-%d %H:%M}") for name, at in session.execute(query)]


@pytest.mark.parametrize("at", ["1992-01-01", "2000-01-01", "2099-12-31", "0001-01-01", "9999-12-31"])
def test_a_reset_clock_is_kept_but_gives_no_time(any_store, at):
    deliver(any_store, report(1, other(), at=at))
    assert (column(any_store, Media.captured_at), placed(any_store)) == (
        [datetime.fromisoformat(at)],
        [("ridge", None)],
    )


def test_a_reset_is_corrected_backwards_and_forwards_sparing_good_files_until_it_is_undone(any_store):
    deliver(any_store, report(1, other(), at="2026-01-01 10:00"), report(2, other(), at="2000-01-01 01:00"))
    for _ in range(2):  # shifts do not add up
        correct(any_store, "camera;shown;time\nRidge;2000-01-01 00:00;2026-02-01 12:00")
    deliver(any_store, report(3, other(), at="2000-01-02 00:00"), report(2, other(), at="2000-01-01 01:00", revision=2))
    assert [at for _, at in placed(any_store)] == ["2026-01-01 10:00", "2026-02-01 13:00", "2026-02-02 12:00"]
    for _ in range(2):
        undo(any_store, "ada")
    assert [at for _, at in placed(any_store)] == ["2026-01-01 10:00", None, None]


def test_a_table_moves_a_folder_a_stretch_of_time_and_one_file(any_store):
    deliver(any_store, *(report(n, other(), camera=None, path=f"DCIM/{n}.jpg") for n in range(3)))
    rows = ["DCIM,,,,,,ford", ",ford,,2026-01-02,,-12,", r",,DCIM\2.jpg,,2026-05-05 05:05,,"]
    action = correct(any_store, "\n".join(["folder,camera,file,from,time,hours,new camera", *rows]))
    assert action.summary.startswith("corrected 3 files")
    assert placed(any_store) == [
        ("ford", "2026-01-01 00:00"),
        ("ford", "2026-01-01 12:00"),
        ("ford", "2026-05-05 05:05"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg,,2026-05-05 05:05", "2 files are called"),
        ("b.jpg,,2026-05-05 05:05", "has no file"),
        (f"{media_id(1)},,2062-05-05 05:05", "in the future"),
        (f"{media_id(1)},,2026-05-05", "time of day"),
        (",ford,2026-05-05 05:05", "has no camera"),
        (",ridge,2026-05-05 05:05", "had `shown`"),
    ],
)
def test_an_unclear_correction_changes_nothing(store, row, cause):
    deliver(store, *(report(n, other(), path="ridge/a.jpg") for n in range(2)))
    before = placed(store)
    with pytest.raises(RefusedError, match=f"line 3: .*{cause}"):
        correct(store, f"file,camera,time\n{media_id(0)},,2026-05-05 05:05\n{row}")
    assert placed(store) == before


def test_clips_of_one_camera_that_overlap_are_marked_as_guesses(any_store):
    clips = [("ridge", "10:00:00"), ("ridge", "10:00:10"), ("ridge", "10:00:39"), ("ford", "10:00:05")]
    for number, (camera, at) in enumerate(clips):
        deliver(any_store, report(number, camera=camera, at=f"2026-01-01 {at}", found={"duration": 30.0}))
    with any_store.reading() as session:
        assert [session.get(Media, media_id(n)).time_is_guess for n in range(4)] == [True, True, False, False]


@pytest.mark.parametrize(
    "table",
    [
        "camera,filename,hours\nridge,2.MP4,-12",
        "Camera,Start,End,Hours,Notes\nridge,2026-01-03,2026-01-03,-12,pm for am",
        "folder,file,hours\nridge,2.mp4,-12",
    ],
)
def test_other_names_for_the_columns_that_narrow_a_correction(store, table):
    deliver(store, *(report(n, other()) for n in (1, 2, 3)))
    correct(store, table)
    assert [at for _, at in placed(store)] == ["2026-01-02 00:00", "2026-01-02 12:00", "2026-01-04 00:00"]


@pytest.mark.parametrize(("heading", "named"), [("which clip", "'which clip'"), ("", "'column 2'")])
def test_a_column_that_is_not_understood_never_widens_a_correction(heading, named):
    with pytest.raises(RefusedError, match=f"{named} is not understood"):
        correction_rows("t.csv", f"camera,{heading},hours\nridge,2.mp4,-12".encode())


def test_a_dry_run_says_what_would_move_and_keeps_nothing(any_store):
    deliver(any_store, *(report(n, other()) for n in (1, 2, 3)))
    before = placed(any_store), any_store.state().changes
    sheet = correction_rows("t.csv", b"camera,from,hours,new_camera,comment\nridge,2026-01-03,-12,ford,swapped")
    summary, notes, action = SurveyEditor(any_store, "ada", dry_run=True).correct(sheet)
    assert summary == "would correct 2 files: clock -12:00:00 and camera ford; ignoring the column comment"
    assert notes[0] == (
        "2 files of ridge (north), by the camera's clock 2026-01-03 00:00 to 2026-01-04 00:00: "
        "camera ford (north), and true time 2026-01-02 12:00 to 2026-01-03 12:00."
    )
    assert (action, placed(any_store), any_store.state().changes) == (None, *before)
    assert column(any_store, Camera.name) == ["ridge"]
    assert SurveyEditor(any_store, "ada").correct(sheet).notes == notes
