"""Lists of visits, by the time at which they start."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import func, select, tuple_

from panthoot_cloud.store.tables import Media
from panthoot_cloud.store.tables.media import IS_UNCHECKED
from panthoot_cloud.visits.grouping import File
from panthoot_cloud.visits.reader import FILES, UNTIMED, Visit, VisitReader, as_file

_FILES_PER_QUERY = 200


def latest_visits(reader: VisitReader, before: str | None, limit: int, *, unchecked: bool = False) -> list[Visit]:
    """The latest first, and then those with no true time."""
    return reader.visits(list(islice(_runs_beyond(reader, before, unchecked, backwards=True), limit)))


def next_visit(reader: VisitReader, beyond: str | None, *, unchecked: bool, backwards: bool = False) -> str | None:
    return next((run[0].id for run in _runs_beyond(reader, beyond, unchecked, backwards=backwards)), None)


def unchecked_files(reader: VisitReader, at_most: int) -> int:
    some = select(Media.taken_at).where(IS_UNCHECKED).limit(at_most).subquery()
    return reader.session.scalar(select(func.count()).select_from(some)) or 0


def _runs_beyond(reader: VisitReader, visit: str | None, unchecked: bool, *, backwards: bool) -> Iterator[list[File]]:
    """A visit's turn comes with its earliest file, or its earliest unchecked one."""

    def lead(run: list[File]) -> File:
        wanted = [file for file in run if not (unchecked and file.checked_by)]
        return min(wanted or run, key=lambda file: (file.start, file.id))

    cursor = lead(reader.visit(visit).files) if visit else None
    for file in _files_beyond(reader, cursor, unchecked, backwards):
        if lead(run := reader.run_of(file)).id == file.id:
            yield run


def _files_beyond(reader: VisitReader, cursor: File | None, unchecked: bool, backwards: bool) -> Iterator[File]:
    query = FILES.where(IS_UNCHECKED) if unchecked else FILES
    for is_timed in (True, False):
        if is_timed and cursor and cursor.start == UNTIMED:
            continue
        columns = (Media.taken_at, Media.id) if is_timed else (Media.id,)
        part = query.where(Media.taken_at.is_not(None) if is_timed else Media.taken_at.is_(None))
        part = part.order_by(*(column.desc() if backwards else column for column in columns)).limit(_FILES_PER_QUERY)
        while True:
            rest = part
            if cursor:
                last = (cursor.start, cursor.id) if is_timed else (cursor.id,)
                rest = part.where(tuple_(*columns) < last if backwards else tuple_(*columns) > last)
            files = [as_file(row) for row in reader.session.connection().execute(rest)]
            yield from files
            if len(files) < _FILES_PER_QUERY:
                break
            cursor = files[-1]
        cursor = None
