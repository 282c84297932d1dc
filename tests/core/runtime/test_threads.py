import signal
import threading
import time

import pytest

from panthoot_core.runtime.threads import run_together


def test_one_service_that_fails_stops_the_others_and_its_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        run_together(threading.Event(), lambda stop: stop.wait(), lambda _: 1 / 0)


def test_a_signal_that_lands_on_a_services_thread_is_handled():
    stop, was_stopped = threading.Event(), []

    def service(stop):
        time.sleep(0.1)  # for the main thread to fall asleep
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        was_stopped.append(stop.wait(30))

    earlier = signal.signal(signal.SIGUSR1, lambda *_: stop.set())
    try:
        run_together(stop, service)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert was_stopped == [True]
