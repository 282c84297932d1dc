"""Long-running work: side by side, stopping together, and once per data folder."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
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
        # A signal may land on any thread, but its handler runs only once the main one wakes.
        while wait(running, timeout=0.5).not_done:
            pass
        for future in running:
            future.result()


@contextmanager
def ahead[Item](items: Iterable[Item], count: int) -> Iterator[Iterator[Item]]:
    """The same items, made on another thread up to `count` in advance. Leaving waits until that thread has stopped."""
    made: queue.SimpleQueue[tuple[Item] | None] = queue.SimpleQueue()
    room, stop = threading.Semaphore(count), threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put((item,))
                room.acquire()
                if stop.is_set():
                    break
        finally:
            made.put(None)

    def take() -> Iterator[Item]:
        while wrapped := made.get():
            room.release()
            yield wrapped[0]
        making.result()

    with ThreadPoolExecutor(1) as thread:
        making = thread.submit(make)
        try:
            yield take()
        finally:
            stop.set()
            room.release()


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
