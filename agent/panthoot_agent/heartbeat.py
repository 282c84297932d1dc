"""Telling HQ how the station is: on connecting, on any change, and every few minutes."""

import threading
import time
from collections.abc import Callable

from panthoot_agent.uplink import Uplink
from panthoot_core.messages import StationStatus

BEAT_SECONDS = 300.0

FIRST_RETRY_SECONDS = 2.0
"""Until HQ answers, the wait doubles from this up to a beat."""


def beat(uplink: Uplink, status: Callable[[], StationStatus], stop: threading.Event) -> None:
    told, answers, due, wait = None, 0, 0.0, FIRST_RETRY_SECONDS
    while not stop.wait(0.5):
        if uplink.assignments != answers:
            answers, due, wait = uplink.assignments, time.monotonic() + BEAT_SECONDS, FIRST_RETRY_SECONDS
        now = status(), uplink.connections
        if (now != told or time.monotonic() >= due) and uplink.send(now[0]):
            told, due, wait = now, time.monotonic() + wait, min(2 * wait, BEAT_SECONDS)
