import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import URL, create_engine, select
from support.samples import ape, column, deliver, face_picture, jpeg, media_id, other, report

from panthoot_cloud.decisions.changes import undo
from panthoot_cloud.store import DATABASE_FILE, Store, migrate
from panthoot_cloud.store.tables import EarlyPicture, Face, Media, Sighting, Table
from panthoot_core.errors import PanthootError
from panthoot_core.settings import Settings


def test_the_migrations_build_exactly_the_tables(any_store):
    with any_store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_a_newer_versions_database_is_left_alone(tmp_path, store):
    with closing(sqlite3.connect(tmp_path / "hq" / DATABASE_FILE)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PanthootError, match="newer panthoot"):
        Store.open(Settings(data=tmp_path / "hq"))


def test_one_report_from_many_writers_is_stored_once(any_store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: deliver(any_store, report(1, ape([1, 0]), other())), range(8)))
    assert sorted(column(any_store, Sighting.label)) == ["chimpanzee", "deer"]


def test_only_a_newer_revision_replaces(any_store):
    deliver(any_store, report(1, ape([1, 0]), ape([0, 1])))
    deliver(any_store, report(1, other(), revision=3), report(1, ape([1, 0]), revision=2))
    assert column(any_store, Sighting.label) == ["deer"]
    assert column(any_store, Face.id) == []


def test_a_whole_copy_replaces_its_unfinished_one(any_store):
    deliver(any_store, report(1, ape([1, 0])), report(2, other(), replaces=media_id(1)))
    assert (column(any_store, Media.id), column(any_store, Face.id)) == ([media_id(2)], [])


def test_one_station_cannot_take_back_or_repaint_anothers_media(store):
    deliver(store, report(1, ape([1, 0])))
    deliver(store, report(2, replaces=media_id(1)), face_picture(1), station="south")
    assert column(store, Face.jpeg) == [None]


def test_a_picture_that_overtakes_its_report_waits_for_it(any_store):
    deliver(any_store, face_picture(1), face_picture(1), report(1, ape([1, 0])))
    assert (column(any_store, Face.jpeg), column(any_store, EarlyPicture.id)) == ([jpeg()], [])


def test_an_unfinished_copy_goes_also_if_the_whole_file_was_known(any_store):
    deliver(any_store, report(1, other()), report(2, ape([1, 0])), report(1, other(), replaces=media_id(2)))
    assert (column(any_store, Media.id), column(any_store, Face.id)) == ([media_id(1)], [])


def test_files_stored_before_there_were_cameras_get_theirs(tmp_path):
    engine = create_engine(url := URL.create("sqlite", database=str(tmp_path / DATABASE_FILE)))
    with engine.begin() as connection:
        migrate(connection, "0002")
        for number, (camera, at) in enumerate([("'ridge'", "2026-01-01"), ("NULL", "2000-01-01")]):
            connection.exec_driver_sql(
                f"""INSERT INTO media (id, revision, station, camera, path, status, duration, captured_at,
                    time_is_guess, bundle, received_at)
                    VALUES ('{number}', 1, 'north', {camera}, 'a', 'ok', 0, '{at} 00:00:00', 0, 'b', '2026-02-01')"""
            )
    with Store(url) as store, store.reading() as session:
        placed = [(media.assigned.name, media.taken_at) for media in session.scalars(select(Media).order_by(Media.id))]
    assert placed == [("ridge", datetime(2026, 1, 1)), ("", None)]


def test_corrections_that_were_stored_in_the_label_alone_can_still_be_undone_one_by_one(data, tmp_path):
    shutil.copyfile(data / "released" / "e3561dc" / "data" / DATABASE_FILE, tmp_path / DATABASE_FILE)
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as database, database:
        faceless = "SELECT id FROM sightings WHERE id NOT IN (SELECT coalesce(sighting_id, 0) FROM faces)"
        (number,) = database.execute(f"{faceless} AND first_label = 'animal'").fetchone()
        database.execute("UPDATE sightings SET label = 'leopard', corrected_by = 'ana' WHERE id = ?", [number])
        for label, by in (("animal", None), ("duiker", "ana")):
            was = {"label": label, "lineage": [], "corrected_by": by, "stage": None, "stage_score": None}
            before = {"sightings": {number: was}, "individuals": {}, "mentions": []}
            database.execute(
                "INSERT INTO actions (kind, summary, actor, at, before, undone) VALUES ('correct', '', 'ana', ?, ?, 0)",
                ["2026-01-01 00:00:00", json.dumps(before)],
            )
    with Store.open(Settings(data=tmp_path)) as store:

        def labels():
            with store.reading() as session:
                return session.execute(select(Sighting.label, Sighting.corrected_label).filter_by(id=number)).one()

        assert labels() == ("leopard", "leopard")
        undo(store, "ana")
        assert labels() == ("duiker", "duiker")
        undo(store, "ana")
        assert labels() == ("animal", None)
        assert not any(column(store, Face.is_own != (Face.face_track == 0)))
