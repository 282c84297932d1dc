"""Which files of one place make one visit."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

LONGEST_LINK = timedelta(hours=1)
"""Neither a clip's length nor a person's join holds a visit open for longer, so a visit is found from near it."""


class File(NamedTuple):
    id: str
    camera: int
    start: datetime
    seconds: float = 0.0
    starts_visit: bool | None = None
    """A person split a visit here."""
    joined_to: str | None = None
    """A file that a person put in the same visit."""
    checked_by: str | None = None

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=self.seconds)


def runs(files: Iterable[File], gap: timedelta) -> list[list[File]]:
    """In order of time. Clocks count whole seconds, so files of one second are never parted."""
    ordered = sorted(files, key=lambda file: (file.start, not file.starts_visit, file.id))
    joins = _joins(ordered)
    found: list[list[File]] = []
    open_until = last = datetime.min
    for file in ordered:
        if file.start >= open_until or (file.starts_visit and file.start > last):
            found.append([])
            open_until = file.start
        found[-1].append(file)
        last = file.start
        open_until = max(open_until, min(joins.get(file.id, file.end), last + LONGEST_LINK) + gap)
    return found


def _joins(files: list[File]) -> dict[str, datetime]:
    """For the earlier file of each joined pair, the moment at which it is taken to end."""
    joined = [file for file in files if file.joined_to]
    by_id = {file.id: file for file in files} if joined else {}
    ends: dict[str, datetime] = {}
    for file in joined:
        if (other := by_id.get(str(file.joined_to))) and abs(other.start - file.start) <= LONGEST_LINK:
            earlier, later = sorted((file, other), key=lambda each: each.start)
            ends[earlier.id] = max(ends.get(earlier.id, earlier.end), later.start)
    return ends
