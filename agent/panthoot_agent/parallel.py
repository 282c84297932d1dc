"""The same work on each of many files: on this machine, or over a Ray cluster, with the same results in order."""

import platform
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.inference.selection import Selection
from panthoot_core.settings import Settings

type Work[Result] = Callable[[Path, Models], Result]

THREADS = 2
"""One file is decoded while another has the engines."""

RETRIES = 5
"""Of a file whose worker dies."""


def each_file[Result](
    work: Work[Result], paths: Sequence[Path], settings: Settings, models: Models, ray_address: str | None = None
) -> Iterator[Result]:
    if ray_address:
        yield from _on_ray(work, paths, settings, models, ray_address)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        yield from _in_order(lambda path: pool.submit(work, path, models).result, paths, THREADS)


def _in_order[Result](
    start: Callable[[Path], Callable[[], Result]], paths: Sequence[Path], window: int
) -> Iterator[Result]:
    """`start` gives a function that waits for the result. At most `window` are under way, which bounds memory."""
    waiting: deque[Callable[[], Result]] = deque()
    for path in paths:
        waiting.append(start(path))
        if len(waiting) >= window:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


def _on_ray[Result](
    work: Work[Result], paths: Sequence[Path], settings: Settings, models: Models, address: str
) -> Iterator[Result]:
    import ray

    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise PanthootError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    try:
        gpus, cpus = (int(ray.cluster_resources().get(kind, 0)) for kind in ("GPU", "CPU"))
        task: Any = ray.remote(num_cpus=1, num_gpus=int(gpus > 0), max_retries=RETRIES, max_calls=0)(_on_worker)
        # The secrets stay here. Each worker gets one core, and uses no more.
        secrets = {"broker_password", "database", "alert_urls"}
        shared = settings.model_copy(update={"threads": 1}).model_dump_json(exclude=secrets)

        def start(path: Path) -> Callable[[], Result]:
            pending = task.remote(work, path.absolute(), path.exists(), shared, models.bundle.id)
            return lambda: ray.get(pending)

        yield from _in_order(start, paths, 4 * max(gpus or cpus, 1))
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise PanthootError(f"A worker of the Ray cluster failed: {cause}") from error
    finally:
        ray.shutdown()


def _on_worker[Result](work: Work[Result], path: Path, exists: bool, settings: str, bundle: str) -> Result:
    models = _models(settings)
    if models.bundle.id != bundle:
        raise PanthootError(f"{platform.node()} has {models.name}. Give every machine the same bundle.")
    if exists and not path.exists():  # it would otherwise be reported as unreadable
        raise PanthootError(f"{platform.node()} cannot see {path}. Mount the files at one path on every machine.")
    return work(path, models)


@cache
def _models(settings: str) -> Models:
    return Selection(Settings.model_validate_json(settings)).current()
