"""TensorRT engines that were built ahead of time, and lie in a bundle's folder.

They are not in the manifest. So they leave the bundle's identity as it is, and never take up a station's link.
"""

import logging
import platform
import re
import shutil
from collections.abc import Collection, Iterator
from functools import partial
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from panthoot_core.bundles.manifest import Bundle, ModelEntry, Precision
from panthoot_core.durable import write_whole
from panthoot_core.engines import GpuError
from panthoot_core.engines.gpu import RTX, Gpu, Module, library_of
from panthoot_core.engines.tensorrt_build import build_plan, largest_batch
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress

log = logging.getLogger(__name__)

FOLDER = "engines"


class Built(NamedTuple):
    role: str
    precision: Precision
    target: str
    file: Path


def target_of(trt: Module, gpu: Gpu | None) -> str:
    """What a station must have to use an engine. TensorRT-RTX finishes its engines on whichever GPU loads them."""
    if gpu is None or trt.__name__ == RTX:
        return library_of(trt)
    return f"{library_of(trt)} on {gpu.name}, {platform.system()} {platform.machine()}"


def build_ahead(bundle: Bundle, precisions: Collection[str], gpu: Gpu | None) -> Iterator[Built]:
    """For this GPU; without one, by TensorRT-RTX."""
    trt = gpu.trt if gpu else _rtx()
    logger, target = gpu.logger if gpu else trt.Logger(trt.Logger.ERROR), target_of(trt, gpu)
    models = bundle.manifest.models
    due = [(role, precision) for role, entry in models.items() for precision in entry.graphs if precision in precisions]
    if not due:
        raise PanthootError(f"{bundle.manifest.title} has no {' or '.join(precisions)} graph.")
    for role, precision in progress(due, "Building engines"):
        entry = models[role]
        build = partial(build_plan, trt, logger, bundle.folder / entry.graphs[precision], entry.size)
        plan, file = gpu.call(build) if gpu else build(), _place(bundle, entry, precision, target)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, plan)
        write_whole(_checksum_of(file), sha256(plan).hexdigest().encode())
        yield Built(role, precision, target, file)


def find_prebuilt(bundle: Bundle, entry: ModelEntry, precision: Precision, gpu: Gpu) -> bytes | None:
    file = _place(bundle, entry, precision, target_of(gpu.trt, gpu))
    try:
        plan, checksum = file.read_bytes(), _checksum_of(file).read_bytes()
    except OSError:
        return None
    if sha256(plan).hexdigest().encode() != checksum:
        log.warning("Passing over %s, which is damaged", file)
        return None
    return plan


def copy_prebuilt(source: Path, target: Path) -> None:
    """From one folder of a bundle to another."""
    if (source / FOLDER).is_dir() and not source.samefile(target):
        shutil.copytree(source / FOLDER, target / FOLDER, copy_function=shutil.copyfile, dirs_exist_ok=True)


def _place(bundle: Bundle, entry: ModelEntry, precision: Precision, target: str) -> Path:
    graph = entry.graphs[precision]
    digest = bundle.manifest.digest(graph, *entry.weights)[:16]
    name = f"{Path(graph).stem}.batch{largest_batch(entry.size)}.{digest}.engine"
    return bundle.folder / FOLDER / re.sub(r"[^\w.]+", "-", target) / name


def _checksum_of(file: Path) -> Path:
    return file.with_suffix(".sha256")


def _rtx() -> Module:
    try:
        return import_module(RTX)
    except ImportError as error:
        raise GpuError(f'Without a GPU this needs TensorRT-RTX ({error}). Run `pip install ".[rtx]"`.') from error
