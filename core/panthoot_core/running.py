"""Long-running work: side by side, stopping together, and once per data folder."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from panthoot_core.errors import PanthootError

Service = Callable[[threading.Event], None]
"""Works until the event is set."""


def run_together(stop: threading.Event, *services: Service) -> None:
    """Run each on a thread. When one ends all do, and its error is raised: nothing carries on half dead."""
    with ThreadPoolExecutor(len(services)) as pool:
        running = [pool.submit(service, stop) for service in services]
        for future in running:
            future.add_done_callback(lambda _: stop.set())
        for future in running:
            future.result()


@contextmanager
def exclusive(data: Path, role: str) -> Iterator[None]:
    lock = FileLock(data / f"{role}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise PanthootError(f"Another {role} is running on {data}. Stop it, or choose another --data.") from error
    try:
        yield
    finally:
        lock.release()
