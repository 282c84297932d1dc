"""Room on the station's disks."""

import shutil
from collections.abc import Mapping
from datetime import date
from pathlib import Path

RESERVE_BYTES = 50_000_000
"""With less than this free for the ledger, intake pauses, so that receipts can still be written."""

LEAST_DAYS = 7
"""One card on the first day is not a day's worth."""


def free_bytes(folder: Path) -> int | None:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return None


def is_full(data: Path) -> bool:
    return (free_bytes(data) or 0) < RESERVE_BYTES


def days_left(free: int | None, taken: Mapping[date, int], today: date) -> int | None:
    """`taken` holds the bytes of media that arrived on each recent day."""
    if free is None or not (total := sum(taken.values())):
        return None
    return min(free * max((today - min(taken)).days + 1, LEAST_DAYS) // total, 100_000)
