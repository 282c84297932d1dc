"""One file on how this machine runs every graph of its bundle, for its owner to send to the project."""

import json
import os
import platform
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from panthoot_core import __version__
from panthoot_core.bundles.manifest import ModelEntry
from panthoot_core.durable import write_whole
from panthoot_core.engines.backend import Loader
from panthoot_core.engines.parity import LEAST_PARITY, parity
from panthoot_core.engines.speed import pictures_a_second
from panthoot_core.errors import PanthootError
from panthoot_core.inference.models import Models
from panthoot_core.inference.selection import Selection
from panthoot_core.media.nvdec import nvdec_works
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings

LIBRARIES = ("av", "cuda", "numpy", "nvidia", "pycuda", "tensorrt")
"""The first words of their packages' names."""

GPU_QUERY = "nvidia-smi", "--query-gpu=name,driver_version,compute_cap,memory.total", "--format=csv,noheader"


def write_report(settings: Settings, path: Path) -> None:
    """A failure goes into the report, which is most wanted when nothing works."""
    report: dict[str, Any] = {"versions": _versions(), "gpus": _gpus()}
    try:
        models = Selection(settings).current()
        report |= {"bundle": models.name, "engines": list(progress(_trials(models), "Trying every engine"))}
        report |= {"nvdec": bool(models.backend.gpu and nvdec_works()), "problem": models.backend.problem}
    except PanthootError as error:
        report["problem"] = str(error)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, f"{json.dumps(report, indent=1)}\n".encode())


def _versions() -> dict[str, object]:
    from panthoot_core.engines.openvino import cpu_identity  # slow to import

    installed = {each.name.lower().replace("_", "-"): each.version for each in distributions() if each.name}
    libraries = {name: installed[name] for name in sorted(installed) if name.partition("-")[0] in LIBRARIES}
    system = {"panthoot": __version__, "python": platform.python_version(), "system": platform.platform()}
    return {**system, "cores": os.cpu_count(), **cpu_identity(), **libraries}


def _gpus() -> list[str]:
    """As the driver describes them, or its complaint."""
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(GPU_QUERY, capture_output=True, text=True, timeout=30, check=False).stdout.splitlines()
    return []


def _trials(models: Models) -> Iterator[dict[str, object]]:
    bundle, backend = models.bundle, models.backend
    for role, entry in bundle.manifest.models.items():
        on_gpu = backend.on_gpu(backend.gpu, bundle, entry) if backend.gpu else {}
        for device, loaders in {"GPU": on_gpu, "CPU": backend.on_cpu(bundle, entry)}.items():
            for precision, load in loaders.items():
                yield {"role": role, "device": device, "precision": precision} | _trial(load, entry)


def _trial(load: Loader, entry: ModelEntry) -> dict[str, object]:
    try:
        found = max(parity(engine := load(), entry), -1.0)  # JSON has no infinity
        return {
            "device": engine.device,
            "precision": engine.precision,
            "parity": round(found, 5),
            "passes": found >= LEAST_PARITY[engine.precision],
            "pictures_a_second": round(pictures_a_second(engine, entry.size), 1),
        }
    except PanthootError as error:
        return {"passes": False, "error": str(error)}
