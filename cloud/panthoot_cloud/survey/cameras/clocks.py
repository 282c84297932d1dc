"""From what a file says of its camera and time to what is true."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from panthoot_cloud import names
from panthoot_cloud.store.tables import Correction

EARLIEST = datetime(2002, 1, 1)
"""A clock that has lost its battery starts again in 1970, 1992 or 2000, and then runs on."""

AHEAD = timedelta(days=1)
"""Local time is at most 14 hours ahead of HQ's UTC."""


class Placed(NamedTuple):
    camera: str
    taken_at: datetime | None
    shift: int | None


def place(
    reported: Placed, path: str, captured_at: datetime | None, corrections: Iterable[Correction], now: datetime
) -> Placed:
    """Corrections count oldest first. Shifts do not add up: each starts from the camera's own clock.

    A shift is passed over where it gives a time that cannot be true.
    """
    placed = reported
    for correction in corrections:
        if covers(correction, path, captured_at) and is_camera(correction, placed.camera):
            if correction.new_camera is not None:
                placed = placed._replace(camera=correction.new_camera)
            if correction.shift is not None and (true := shifted(captured_at, correction.shift, now)):
                placed = placed._replace(taken_at=true, shift=correction.shift)
    return placed


def shifted(at: datetime | None, seconds: int, now: datetime) -> datetime | None:
    """None unless the result can be true."""
    shift = timedelta(seconds=seconds)
    return at + shift if at and EARLIEST - at <= shift <= now + AHEAD - at else None


def is_camera(correction: Correction, camera: str) -> bool:
    return correction.camera is None or names.key(correction.camera) == names.key(camera)


def covers(correction: Correction, path: str, at: datetime | None) -> bool:
    return (
        (correction.folder is None or names.key(path).startswith(f"{names.key(correction.folder)}/"))
        and (correction.start is None or (at is not None and at >= correction.start))
        and (correction.end is None or (at is not None and at < correction.end))
    )
