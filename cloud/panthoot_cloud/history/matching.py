"""Which of HQ's files an imported entry is about.

Cameras use each name many times, so the time must agree too. Cameras that face each other may agree in both, and
then the folders, the place or the camera decide. A tie matches nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from panthoot_cloud.names import key
from panthoot_cloud.store import AnyRow
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Camera, History, HistoryEntry, Media
from panthoot_cloud.store.tables.history import IS_UNUSED
from panthoot_cloud.visits.places import Places
from panthoot_core.tables import plain

_FILES_PER_QUERY = 1000
_MINUTES_PER_QUERY = 100

_ENTRIES = select(
    *(HistoryEntry.id, HistoryEntry.history_id, HistoryEntry.media_id),
    *(HistoryEntry.path, HistoryEntry.at, HistoryEntry.place, HistoryEntry.camera),
).join(History.__table__, (History.id == HistoryEntry.history_id) & ~History.retired)
_WAITING = _ENTRIES.where(IS_UNUSED, HistoryEntry.media_id.is_(None))
_FILES = select(Media.id, Media.path, Media.camera_id, Media.taken_at, Media.captured_at)


def is_any_waiting(session: Session) -> bool:
    return session.execute(_WAITING.limit(1)).first() is not None


def matches(session: Session, among: ColumnElement[bool] | None = None) -> dict[int, str]:
    """By waiting entry, its file: among these, or else among all."""
    of_entry, of_file = defaultdict(list), defaultdict(list)
    for entry, file, fit in _pairs(session, _files(session, _at_waiting_times(session) if among is None else [among])):
        of_file[entry.history_id, file].append((fit, entry.id))
        if entry.media_id is None:
            of_entry[entry.history_id, entry.id].append((fit, file))
    return {
        number: best
        for (history, number), files in of_entry.items()
        if (best := _best(files)) and _best(of_file[history, best]) == number
    }


def _at_waiting_times(session: Session) -> Iterator[ColumnElement[bool]]:
    """Conditions that find every file that may match. No index holds the camera's own time of a corrected one."""
    times = set(session.scalars(_WAITING.with_only_columns(HistoryEntry.at).where(HistoryEntry.at.is_not(None))))
    minutes = {at for at in times if at and not at.second}
    yield from (Media.taken_at.in_(some) for some in in_batches(times - minutes))
    for some in batched(sorted(minutes), _MINUTES_PER_QUERY):
        yield or_(*(Media.taken_at.between(at, at.replace(second=59)) for at in some))
    yield Media.taken_at.is_distinct_from(Media.captured_at)


def _files(session: Session, conditions: Iterable[ColumnElement[bool]]) -> Iterator[AnyRow]:
    given = set()
    for condition in conditions:
        query = _FILES.where(condition, Media.status != "unreadable").execution_options(yield_per=_FILES_PER_QUERY)
        for file in session.connection().execute(query):
            if file.id not in given:
                given.add(file.id)
                yield file


def _pairs(session: Session, candidates: Iterable[AnyRow]) -> Iterator[tuple[AnyRow, str, int]]:
    """Entries and files of one name and time, with how many other words they share."""
    connection, places = session.connection(), Places(session)
    cameras = {each.id: each for each in session.scalars(select(Camera))}
    heard = {plain(each.name) for each in cameras.values() if each.heard_at}
    for files in batched(candidates, _FILES_PER_QUERY):
        entries = defaultdict(list)
        times = {at for file in files for at in _times(file)}
        for entry in connection.execute(_ENTRIES.where(HistoryEntry.at.in_(times))):
            entries[entry.at, _name(entry.path)].append(entry)
        for file in files:
            for entry in (each for at in _times(file) for each in entries.get((at, _name(file.path)), ())):
                place = places.at(file.camera_id, file.taken_at or datetime.min).name
                ours = _words(file.path, place, cameras[file.camera_id].name)
                theirs = _words(entry.path, entry.place, entry.camera)
                is_another_cameras = theirs & heard and not theirs & heard & ours
                if entry.media_id in (None, file.id) and not is_another_cameras:
                    yield entry, file.id, len(ours & theirs)


def _times(file: AnyRow) -> set[datetime]:
    """As the camera gave it or as corrected, and without the seconds, which a spreadsheet drops."""
    times = [each.replace(microsecond=0) for each in (file.taken_at, file.captured_at) if each]
    return {*times, *(each.replace(second=0) for each in times)}


def _name(path: str) -> str:
    """Agouti puts the time of the upload before it."""
    return re.sub(r"^\d{14}-", "", key(path.rpartition("/")[2]))


def _words(path: str, place: str, camera: str) -> set[str]:
    return {plain(each) for each in (*path.split("/")[:-1], place, camera, *camera.split("/"))} - {""}


def _best[Choice](fits: Sequence[tuple[int, Choice]]) -> Choice | None:
    most = max(fit for fit, _ in fits)
    first, *others = (choice for fit, choice in fits if fit == most)
    return None if others else first
