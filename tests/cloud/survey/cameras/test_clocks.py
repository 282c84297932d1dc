"""Which files a correction of a clock or a card takes, and what HQ's own clock has to do with it."""

from datetime import datetime, timedelta
from itertools import count

import pytest
from sqlalchemy import URL, create_engine, make_url, select, text, update
from support.samples import deliver, media_id, other, report

from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.decisions.survey_editor import SurveyEditor
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.store import Store, migrate
from panthoot_cloud.store.tables import Camera, Media, Sighting, base, now
from panthoot_cloud.survey.cameras.hq_clock import HqClockCheck
from panthoot_cloud.survey.cameras.placement import place_anew
from panthoot_cloud.survey.sheets.columns import correction_rows, deployment_rows

FIRST_RESET = "camera,shown,time\nridge,2000-01-01 00:00,2026-02-01 00:00"
SECOND_RESET = "camera,shown,time\nridge,2000-01-01 00:00,2026-06-01 00:00"


class Field:
    def __init__(self, store):
        self.store, self._numbers = store, count()

    def card(self, *times, folder="ridge/DCIM/100MEDIA", first=1, **found):
        camera = None if folder.startswith("DCIM") else folder.partition("/")[0]
        for number, at in enumerate(times, first):
            path = f"{folder}/IMG_{number:04}.JPG"
            deliver(self.store, report(next(self._numbers), other(), at=at, path=path, camera=camera, found=found))

    def correct(self, table):
        return SurveyEditor(self.store, "ada").correct(correction_rows("t.csv", table.encode()))

    def days(self):
        return [at and f"{at:%Y-%m-%d}" for at in self.column(Sighting.taken_at)]

    def column(self, column):
        with self.store.reading() as session:
            query = select(column).select_from(Sighting).join(Camera, Camera.id == Sighting.camera_id)
            return session.scalars(query.order_by(Sighting.id)).all()


@pytest.fixture
def field(store):
    return Field(store)


@pytest.mark.parametrize("card", [{}, {"first": 3}, {"folder": "ridge/june"}, {"folder": "ridge/DCIM/101MEDIA"}])
@pytest.mark.parametrize("first_reset", [FIRST_RESET, "camera,hours\nridge,228672"])
def test_a_second_reset_does_not_inherit_the_first_ones_correction(field, card, first_reset):
    field.card("2000-01-01 01:00", "2000-01-03")
    field.correct(first_reset)
    field.card("2000-01-01 00:30", "2000-01-09", **card)
    assert field.days() == ["2026-02-01", "2026-02-03", None, None]
    field.correct(SECOND_RESET)
    field.card("2000-01-10", **card | {"first": 9})
    assert field.days() == ["2026-02-01", "2026-02-03", "2026-06-01", "2026-06-09", "2026-06-10"]
    undo(field.store, "ada")
    assert field.days() == ["2026-02-01", "2026-02-03", None, None, None]


def test_a_report_that_overtook_the_start_of_a_second_reset_is_let_go_again(any_store):
    (field := Field(any_store)).card("2000-01-01 01:00", "2000-01-03")
    field.correct(FIRST_RESET)
    field.card("2000-01-09", first=4)
    field.card("2000-01-01 00:30", first=3)
    assert field.days() == ["2026-02-01", "2026-02-03", None, None]


def test_two_resets_are_told_apart_by_the_good_files_between_or_else_by_asking(field):
    field.card("2000-01-01 01:00", "2000-01-03", "2000-01-01 02:00", "2026-05-01", "2000-01-01 03:00")
    field.correct(SECOND_RESET)
    assert field.days() == [None, None, None, "2026-05-01", "2026-06-01"]
    with pytest.raises(RefusedError, match=r"2 times, starting at .*IMG_0001.JPG and at .*IMG_0003.JPG"):
        field.correct(FIRST_RESET)
    field.correct("camera,like,time\nridge,IMG_0002.JPG,2026-02-03 00:00")
    assert field.days() == ["2026-02-01", "2026-02-03", None, "2026-05-01", "2026-06-01"]


@pytest.mark.parametrize("wrong", ["2000", "2012", "2013", "2016", "2099"])
def test_a_correction_by_what_the_clock_showed_spares_the_good_files_before_and_after(field, wrong):
    field.card("2014-05-01", "2014-06-20", f"{wrong}-01-01 08:00", f"{wrong}-01-05", "2014-07-20")
    outcome = field.correct(f"camera,shown,time\nridge,{wrong}-01-07 12:00,2014-07-07 12:00")
    field.card("2014-08-01", first=6)
    assert field.days() == ["2014-05-01", "2014-06-20", "2014-07-01", "2014-07-05", "2014-07-20", "2014-08-01"]
    assert "spares 3 files" in outcome.notes[-1]


def test_a_small_error_is_corrected_on_its_own_card_alone(field):
    field.card("2026-03-01 20:00", "2026-03-20 20:00")
    field.card("2026-04-01 20:00", "2026-04-20 20:00")
    field.correct("camera,shown,time\nridge,2026-04-21 02:00,2026-04-21 14:00")
    field.card("2026-05-01 20:00", first=3)
    assert field.days() == ["2026-03-01", "2026-03-20", "2026-04-02", "2026-04-21", "2026-05-01"]
    with pytest.raises(RefusedError, match="no such file whose clock is near"):
        field.correct("camera,shown,time\nridge,2026-09-21 02:00,2026-09-21 14:00")


def test_a_small_error_is_corrected_in_its_own_deployment_alone(field):
    field.card("2026-03-01 20:00", "2026-04-01 20:00")
    table = b"camera,start,end\nridge,2026-03-01,2026-03-31\nridge,2026-04-01,2026-04-30"
    SurveyEditor(field.store, "ada").deploy(deployment_rows("t.csv", table))
    field.correct("camera,shown,time\nridge,2026-04-21 02:00,2026-04-21 14:00")
    assert field.days() == ["2026-03-01", "2026-04-02"]


def test_a_reset_can_be_corrected_before_its_card_comes_and_a_guessed_time_does_not_end_it(field):
    field.card("2026-01-20")
    field.correct(FIRST_RESET)
    field.card("2000-01-01 01:00", first=2)
    field.card("2026-12-01", first=3, time_is_guess=True)
    field.card("2000-01-03", first=4)
    assert field.days() == ["2026-01-20", "2026-02-01", "2026-12-01", "2026-02-03"]


@pytest.mark.parametrize("folder", ["DCIM/100MEDIA", "dcim\\100media\\", "DCIM"])
@pytest.mark.parametrize("first", [1, 3])
def test_a_correction_of_a_cards_own_folder_leaves_the_next_card_alone(field, folder, first):
    field.card("2026-03-01", "2026-03-02", folder="DCIM/100MEDIA")
    field.correct(f"folder,new_camera\n{folder},swamp")
    field.card("2026-03-03", "2026-03-04", folder="DCIM/100MEDIA", first=first)
    assert field.column(Camera.name) == ["swamp", "swamp", "", ""]
    field.correct(f"folder,new_camera\n{folder},ford")
    assert field.column(Camera.name) == ["swamp", "swamp", "ford", "ford"]
    field.correct(f"folder,like,new_camera\n{folder},{media_id(0)},hill")
    assert field.column(Camera.name) == ["hill", "hill", "ford", "ford"]


def test_a_folder_that_a_person_named_is_corrected_for_good(field):
    field.card("2026-03-01", folder="misc/swamp")
    field.correct("folder,new_camera\nmisc/swamp,swamp")
    field.card("2026-03-02", folder="misc/swamp")
    assert field.column(Camera.name) == ["swamp", "swamp"]


def test_stored_corrections_keep_their_files_and_take_no_other_cards(tmp_path, database_url):
    url = URL.create("sqlite", database=str(tmp_path / "hq.db"))
    url = make_url(database_url).set(drivername="postgresql+psycopg") if database_url else url
    with (engine := create_engine(url)).begin() as connection:
        migrate(connection, "0003")
        for statement in (
            "INSERT INTO cameras (station, name) VALUES ('north', 'ridge')",
            """INSERT INTO corrections (station, camera, folder, shift, new_camera, retired) VALUES
               ('north', NULL, 'DCIM/100MEDIA', NULL, 'ridge', false),
               ('north', 'ridge', NULL, 823219200, NULL, false)""",
            """INSERT INTO media (id, revision, station, path, status, duration, captured_at, time_is_guess, bundle,
               received_at, camera_id, taken_at, shift) VALUES ('a', 1, 'north', 'DCIM/100MEDIA/IMG_0001.JPG', 'ok', 0,
               '2000-01-03 00:00:00', false, 'b', '2026-03-01 00:00:00', 1, '2026-02-03 00:00:00', 823219200)""",
        ):
            connection.execute(text(statement))
    engine.dispose()
    with Store(url) as store:
        (field := Field(store)).card("2026-03-01", folder="DCIM/100MEDIA")
        field.card("2000-01-01 01:00")
        assert (field.column(Camera.name), field.days()) == (["", "ridge"], ["2026-03-01", None])
        with store.writing() as session:
            assert place_anew(session, ["a"]) == []


@pytest.fixture
def set_clock(monkeypatch):
    class Clock(datetime):
        error = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.error

    monkeypatch.setattr(base, "datetime", Clock)
    return lambda days: setattr(Clock, "error", timedelta(days=days))


@pytest.mark.parametrize("restarted", [False, True])
def test_files_that_came_while_hqs_clock_was_slow_get_their_times_when_it_is_right(any_store, set_clock, restarted):
    taken, field = now() - timedelta(days=3), Field(any_store)
    set_clock(-20_000)
    clock_check = HqClockCheck(any_store)
    field.card(f"{taken:%F}", "2099-01-01", "2000-01-01")
    for days in (-20_000, -400):
        set_clock(days)
        clock_check.look()
        assert field.days() == [None] * 3
    set_clock(0)
    (HqClockCheck(any_store) if restarted else clock_check).look()
    assert field.days() == [f"{taken:%F}", None, None]


def test_a_clock_that_is_ahead_stays_flagged_as_time_passes(field):
    clock_check = HqClockCheck(field.store)
    clock_check.look()
    field.card(f"{now() + timedelta(days=9):%F}")
    with field.store.writing() as session:
        session.execute(update(Media).values(captured_at=now(), received_at=now() - timedelta(days=9)))
    clock_check.look()
    field.correct("camera,new_camera\nridge,ford")
    assert field.days() == [None]
