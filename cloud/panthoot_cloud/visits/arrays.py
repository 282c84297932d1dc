"""All visits of the store at once, for its figures. It is the rule of `grouping` on arrays; a test holds them equal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import String, func, select, type_coerce
from sqlalchemy.orm import aliased

from panthoot_cloud.matching.enrolled import Integers
from panthoot_cloud.store.batches import read_columns
from panthoot_cloud.store.tables import Media
from panthoot_cloud.visits.grouping import LONGEST_LINK
from panthoot_cloud.visits.places import Places
from panthoot_cloud.visits.reader import VisitReader

Times = NDArray[np.datetime64]

_SHIFT = 34
"""Bits that hold any time in seconds, below the number of a camera or a place."""

_LINK = int(LONGEST_LINK.total_seconds())

_FILES = select(
    Media.camera_id, type_coerce(Media.taken_at, String), Media.duration, func.coalesce(Media.starts_visit, False)
).where(Media.status != "unreadable")
_OTHER = aliased(Media)
_JOINS = select(Media.camera_id, Media.taken_at, _OTHER.camera_id, _OTHER.taken_at).where(
    _OTHER.id == Media.joined_to, Media.joined_to.is_not(None), _OTHER.status != "unreadable"
)


class VisitArrays(NamedTuple):
    files: Integers
    """The `moments` of all files that have a true time, in order."""
    of_file: Integers
    place: Integers
    start: Times
    end: Times
    """These three are by visit. One place's visits are numbered in order."""


def moments(camera: Integers, time: Times) -> Integers:
    """One number for a camera and a second. Files that share it are in one visit."""
    return np.asarray((camera << _SHIFT) + time.view(np.int64))


def every_visit(reader: VisitReader) -> VisitArrays:
    camera, time, seconds, splits = read_columns(reader.session, _FILES, "i8", "M8[s]", "f8", "?")
    timed = np.flatnonzero(~np.isnat(time))
    timed = timed[moments(camera[timed], time[timed]).argsort()]
    files, start, seconds = moments(camera[timed], time[timed]), time[timed].view(np.int64), seconds[timed]
    place = _places(reader.places, camera[timed], time[timed])
    held_until = np.minimum(start + np.ceil(seconds).astype(np.int64), start + _LINK)
    for earlier, later in _joins(reader, files):
        if place[earlier] == place[later] and start[later] - start[earlier] <= _LINK:
            held_until[earlier] = max(held_until[earlier], start[later])

    order = np.lexsort((~splits[timed], start, place))
    place, start, is_first = place[order], start[order], np.ones(len(order), bool)
    is_first[1:] = (np.diff(place) != 0) | (splits[timed][order][1:] & (np.diff(start) > 0))
    stretch = np.cumsum(is_first) << _SHIFT  # so that the running maximum starts anew at a place or a split
    open_until = np.maximum.accumulate(stretch + held_until[order]) + int(reader.gap.total_seconds())
    is_first[1:] |= (stretch + start)[1:] >= open_until[:-1]

    firsts, of_file = np.flatnonzero(is_first), np.empty_like(files)
    of_file[order] = np.cumsum(is_first) - 1
    end = np.maximum.reduceat(start + seconds[order].astype(np.int64), firsts)
    return VisitArrays(files, of_file, place[firsts], start[firsts].view("M8[s]"), end.view("M8[s]"))


def _places(places: Places, camera: Integers, time: Times) -> Integers:
    """The files are in order of camera, and then of time."""
    found = np.zeros(len(camera), np.int64)
    for number, place in enumerate(places):
        for stay in places.stays(place):
            first, last = np.searchsorted(camera, [stay.camera, stay.camera + 1])
            since, until = first + np.searchsorted(time[first:last], np.array([stay.start, stay.end], "M8[s]"))
            found[since:until] = number
    return found


def _joins(reader: VisitReader, files: Integers) -> list[tuple[int, int]]:
    """Pairs of rows of the files, the earlier first."""
    pairs = []
    for camera, at, other_camera, other_at in reader.session.execute(_JOINS):
        if at and other_at:
            wanted = moments(np.array([camera, other_camera]), np.array([at, other_at], "M8[s]"))
            if ((rows := np.searchsorted(files, wanted)) < len(files)).all() and (files[rows] == wanted).all():
                one, other = rows.tolist()
                pairs.append((one, other) if at <= other_at else (other, one))
    return pairs
