"""Work that grows with the store, kept from crowding out ingestion and pages."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import faiss
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from panthoot_cloud.store import Store, state_of
from panthoot_cloud.store.tables import Action

log = logging.getLogger(__name__)


BUSY_SHARE = 0.05
"""Of the time, at most, for each such job. The larger the store, the less often it is done."""

PROMPT_SECONDS = 0.06
"""A page may wait this long for a summary to be made anew."""

PATIENT_SECONDS = 0.5
"""And this long, if the summary is what the page is about."""

AGED_SECONDS = 600
"""Time alone changes a summary too, as when a deployment runs on."""

TROUBLE_SECONDS = 2.0

_failing: set[object] = set()


def keep_doing(step: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Until stopped, with this pause before each step.

    A step that fails is tried again. Ending HQ would stop all the other work too, and a restart would meet the same
    record again.
    """
    try:
        while not stop.wait(seconds):
            try:
                step()
                _failing.discard(step)
            except Exception as error:
                if isinstance(error, OperationalError):
                    log.error("Cannot use HQ's database (%s); will try again", error.orig)
                else:
                    log.exception("A part of HQ's work failed; will try again")
                _failing.add(step)
                stop.wait(TROUBLE_SECONDS)
    finally:
        _failing.discard(step)


def is_any_failing() -> bool:
    return bool(_failing)


class DutyCycle:
    def __init__(self) -> None:
        self.cost = 0.0
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def working(self) -> Iterator[None]:
        faiss.omp_set_num_threads(max((os.cpu_count() or 1) // 2, 1))  # for this thread alone
        started = time.monotonic()
        yield
        self.cost = time.monotonic() - started
        self._next = started + self.cost / BUSY_SHARE


class _Made[Value](NamedTuple):
    changes: int
    action: int | None
    """The latest in the log."""
    at: float
    value: Value


class CachedSummary[Value]:
    """Something worked out from the whole store: current while that is quick, and else as last made."""

    def __init__(self, store: Store, make: Callable[[Session], Value]) -> None:
        self._store = store
        self._make = make
        self._made: _Made[Value] | None = None
        self._pace = DutyCycle()
        self._making = threading.Lock()

    def get(self) -> Value:
        if self._made is None or self._pace.cost < PROMPT_SECONDS:
            return self.refresh()
        self.refresh_soon()
        return self._made.value

    def latest(self) -> tuple[Value, bool]:
        """With whether it is current. What a person has done does not wait for its turn."""
        if (made := self._made) is None or self._pace.cost < PATIENT_SECONDS:
            return self.refresh(), True
        with self._store.reading() as session:
            changes, action = _version(session)
        self.refresh_soon(at_once=action != made.action)
        return made.value, changes == made.changes

    def refresh_soon(self, *, at_once: bool = False) -> None:
        if (at_once or self._pace.is_due) and not self._making.locked():
            threading.Thread(target=self.refresh, daemon=True).start()

    def refresh(self) -> Value:
        with self._making, self._store.reading() as session:
            changes, action = _version(session)
            if self._made is None or self._made.changes != changes or time.monotonic() - self._made.at > AGED_SECONDS:
                with self._pace.working():
                    self._made = _Made(changes, action, time.monotonic(), self._make(session))
            return self._made.value


def _version(session: Session) -> tuple[int, int | None]:
    return state_of(session).changes, session.scalar(select(func.max(Action.id)))
