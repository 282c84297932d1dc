"""Telling HQ how the station is: on connecting, on any change but that of a figure, and every few minutes."""

import threading
import time
from collections.abc import Callable

from panthoot_agent.link.uplink import Uplink
from panthoot_core.protocol.messages import Gauges, StationStatus

BEAT_SECONDS = 300.0
BUSY_BEAT_SECONDS = 60.0
"""While there is a backlog of files."""

FIRST_RETRY_SECONDS = 5.0
"""Until HQ answers, the wait doubles from this up to a beat."""


def beat(
    uplink: Uplink,
    status: Callable[[], StationStatus],
    busy: Callable[[], set[str]],
    gauges: Callable[[], Gauges],
    stop: threading.Event,
) -> None:
    """`busy` gives the cameras with a backlog, whose alerts HQ gathers until it is through."""
    told, answers, due, wait = None, 0, 0.0, FIRST_RETRY_SECONDS
    while not stop.wait(0.5):
        now = status(), busy(), uplink.connections, uplink.epoch  # in a new epoch, HQ may lack what it confirmed
        if uplink.assignments != answers:
            answers, wait = uplink.assignments, FIRST_RETRY_SECONDS
            due = time.monotonic() + (BUSY_BEAT_SECONDS if now[1] else BEAT_SECONDS)
        if (
            (now != told or time.monotonic() >= due)
            and uplink.link.ready
            and uplink.send(now[0].model_copy(update={"gauges": gauges()}))
        ):
            told, due, wait = now, time.monotonic() + wait, min(2 * wait, BEAT_SECONDS)
