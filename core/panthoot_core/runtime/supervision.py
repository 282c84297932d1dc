"""Staying alive without a visit: a hung program starts itself again, and systemd does that for a frozen one."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger(__name__)

BEAT_SECONDS = 5.0


def supervise(has_hung: Callable[[], bool], stop: threading.Event) -> None:
    _tell_systemd("READY=1")
    while not stop.wait(BEAT_SECONDS):
        if has_hung():  # no thread can be stopped from outside, so the whole process is replaced
            log.error("The work has hung; starting again")
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        _tell_systemd("WATCHDOG=1")


def _tell_systemd(state: str) -> None:
    """As sd_notify(3) describes it."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(state.encode(), f"\0{address[1:]}" if address.startswith("@") else address)
