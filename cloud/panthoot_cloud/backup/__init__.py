"""Backing HQ up and restoring it, while it runs. A backup's database is SQLite, whatever HQ's own is."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Table, delete, func, insert, select
from sqlalchemy.orm import Session

from panthoot_cloud.backup.carry_over import CarryOver
from panthoot_cloud.ingest.epochs import begin_epoch
from panthoot_cloud.stations.access import ACCESS_FOLDER, Access
from panthoot_cloud.stations.rollouts import PUBLISHED_FOLDER
from panthoot_cloud.store import DATABASE_FILE, Store, state_of, tables
from panthoot_core.durable import move_into_place, replacing
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings

ROWS_AT_ONCE = 1000

_FOLDERS = (PUBLISHED_FOLDER, ACCESS_FOLDER)
_TABLES = tables.Table.metadata.sorted_tables


def back_up(store: Store, data: Path, out: Path) -> None:
    """It holds one moment of the database, and appears only once it is whole."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise PanthootError(f"{out} exists already. Name a new folder, so that no earlier backup is overwritten.")
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=out.absolute().parent) as work:
        (made := Path(work, "backup")).mkdir(mode=0o700)
        with _sqlite(made) as copy, store.snapshot() as source, copy.writing() as target:
            _replace_rows(source, target, _TABLES)
        for name in _FOLDERS:
            if (data / name).is_dir():
                shutil.copytree(data / name, made / name)
        move_into_place(made, out)


def go_back(settings: Settings, backup: Path, on_kept: Callable[[Path], None]) -> None:
    """Restore an HQ and its broker's files. What it held is first backed up, in the folder that `on_kept` is told."""
    require_backup(backup)
    with Store.open(settings) as store:
        if store.state().changes:
            kept = settings.private_data() / f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S}"
            back_up(store, settings.data, kept)
            on_kept(kept)
        restore(store, settings.private_data(), backup)
        Access(store, settings.data).write_broker_files()


def restore(store: Store, data: Path, backup: Path) -> None:
    """In one transaction. All goes back but what is `Lasting`."""
    require_backup(backup)
    with TemporaryDirectory(dir=data) as work:
        shutil.copyfile(backup / DATABASE_FILE, Path(work, DATABASE_FILE))  # opening it may migrate it
        with _sqlite(Path(work)) as copy, copy.reading() as source:
            if source.connection().exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise PanthootError(f"The database in {backup} is damaged. Nothing was changed; try an earlier backup.")
            for name in _FOLDERS:
                if (backup / name).is_dir():
                    shutil.copytree(backup / name, data / name, copy_function=_copy_if_absent, dirs_exist_ok=True)
            with store.writing() as target:
                _restore_rows(source, target)


def require_backup(backup: Path) -> None:
    if not (backup / DATABASE_FILE).is_file() or not (backup / DATABASE_FILE).stat().st_size:
        raise PanthootError(f"{backup} is not a backup: it has no {DATABASE_FILE}.")


def _restore_rows(source: Session, target: Session) -> None:
    lasting = CarryOver(source, target)
    _replace_rows(source, target, [table for table in _TABLES if table not in lasting.tables])
    _count_on(target)
    lasting.carry_over()

    then, now = state_of(source), state_of(target)
    now.face_space, now.looked_over = then.face_space, then.looked_over
    begin_epoch(now, after=then)
    for counter in ("changes", "catalogue_version", "labels_version"):  # so that nothing fitted passes for current
        setattr(now, counter, max(getattr(now, counter), getattr(then, counter)) + 1)


def _replace_rows(source: Session, target: Session, chosen: list[Table]) -> None:
    for table in reversed(chosen):
        target.execute(delete(table))
    for table in progress(chosen, "Copying tables"):
        for rows in source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])


def _count_on(target: Session) -> None:
    """PostgreSQL does not notice the ids of rows that were copied in."""
    for table in _TABLES:
        if target.get_bind().dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
            counter = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(select(func.setval(counter, func.greatest(func.max(key), func.nextval(counter)))))


def _sqlite(folder: Path) -> Store:
    return Store(URL.create("sqlite", database=str(folder / DATABASE_FILE)))


def _copy_if_absent(source: str, target: str) -> None:
    if not Path(target).exists():
        with replacing(Path(target)) as unfinished:
            shutil.copy2(source, unfinished)
