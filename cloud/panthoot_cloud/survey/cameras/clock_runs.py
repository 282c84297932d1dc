"""Telling one card from the next, and one run of a camera's clock from the next, by names, times and arrival alone.

A run ends where the clock goes back, as at a reset, or leaps ahead, as when someone sets it right.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from panthoot_core.media.cards import file_number, is_card_folder

NEXT_CARD = timedelta(days=2)
"""Files that reach HQ after a pause this long are from another visit."""

OUT_OF_STEP = timedelta(minutes=3)
"""Some cameras stamp a clip with its end, so times may go back by the length of one."""

SLACK = timedelta(days=1)
"""By this much a guessed time, or a time that someone remembers, may be off."""

PLAIN_ERROR = timedelta(days=14)
"""A clock that is wrong by less makes no leap that stands out from a camera's quiet spells."""

LONGEST_QUIET = timedelta(days=365)

NEAR = timedelta(days=30)
"""A clock is read on a visit, which comes within this of the camera's first or last file."""


class CardFile(NamedTuple):
    id: str
    path: str
    captured_at: datetime
    received_at: datetime
    time_is_guess: bool
    taken_at: datetime | None
    shift: int | None


Files = list[CardFile]


def is_plain_error(shift: int) -> bool:
    return abs(shift) >= PLAIN_ERROR.total_seconds()


def leap_of(shift: int) -> timedelta:
    """Setting right a clock that is wrong by these seconds leaves at least this gap, allowing for drift."""
    return min(0.9 * timedelta(seconds=abs(shift)), LONGEST_QUIET) if is_plain_error(shift) else timedelta.max


def cards_of(files: Iterable[CardFile]) -> list[Files]:
    """In the order of arrival, each with its files in the order of writing."""
    cards: list[dict[str, CardFile]] = []
    latest: dict[tuple[str, ...], dict[str, CardFile]] = {}
    for file in sorted(files, key=lambda file: (file.received_at, file.path)):
        folder = tuple(name for name in file.path.split("/")[:-1] if not is_card_folder(name))
        card = latest.get(folder)
        if not card or file.path in card or file.received_at - next(reversed(card.values())).received_at > NEXT_CARD:
            cards.append(card := {})
        latest[folder], card[file.path] = card, file
    return [_as_written(card.values()) for card in cards]


def runs_of(cards: Iterable[Files], leap: timedelta) -> list[Files]:
    """A guessed time ends no run. Those that fit none form their own, after the others."""
    runs: list[Files] = []
    strays: Files = []
    last = None
    for file in (file for card in cards for file in card):
        back = SLACK if file.time_is_guess else OUT_OF_STEP
        if last and -back <= file.captured_at - last.captured_at < leap:
            runs[-1].append(file)
        elif last and file.time_is_guess and not last.time_is_guess:
            strays.append(file)
        else:
            runs.append([last := file])
        last = last if file.time_is_guess and last and not last.time_is_guess else file
    return runs + (runs_of([strays], leap) if strays else [])


def runs_meant(runs: Sequence[Files], shown: datetime, shift: int) -> list[Files]:
    """Those that a person can mean who saw the clock show this time, wrong by these seconds."""

    def distance(run: Files) -> timedelta:
        times = [file.captured_at for file in run]
        return max(min(times) - shown, shown - max(times), timedelta())

    def fits_between_its_neighbours(number: int) -> bool:
        before, after = _sure_times(reversed(runs[:number])), _sure_times(runs[number + 1 :])
        first, last, by = runs[number][0].captured_at, runs[number][-1].captured_at, timedelta(seconds=shift)
        return all(at - first <= by + SLACK for at in before) and all(at - last >= by - SLACK for at in after)

    distances = [distance(run) for run in runs]
    nearest = min(distances, default=timedelta.max)
    if nearest > (leap_of(shift) if is_plain_error(shift) else NEAR):
        return []
    rivals = [at for at, each in enumerate(distances) if each <= nearest + NEAR * is_plain_error(shift)]
    preferences: tuple[Callable[[int], bool], ...] = (
        lambda at: any(
            file.shift is not None and abs(file.shift - shift) <= SLACK.total_seconds() for file in runs[at]
        ),
        fits_between_its_neighbours,
        lambda at: any(file.shift is None for file in runs[at]),
        lambda at: any(file.captured_at == shown for file in runs[at]),
        lambda at: any(file.taken_at is None for file in runs[at]),
    )
    for prefers in preferences:
        rivals = list(filter(prefers, rivals)) or rivals
    return [runs[at] for at in rivals]


def _sure_times(runs: Iterable[Files]) -> list[datetime]:
    """Of the first that has any."""
    times = ([file.taken_at for file in run if file.taken_at and not file.time_is_guess] for run in runs)
    return next(filter(None, times), [])


def _as_written(card: Iterable[CardFile]) -> Files:
    """By name, unless the names were not given by a camera, and so say nothing."""
    files = sorted(
        card, key=lambda file: (file.path.split("/")[:-1], file_number(file.path.rpartition("/")[2]), file.captured_at)
    )
    times = [file.captured_at for file in files if not file.time_is_guess]
    setbacks = sum(earlier - later > OUT_OF_STEP for earlier, later in pairwise(times))
    return sorted(files, key=lambda file: file.captured_at) if setbacks > max(3, len(times) // 4) else files
