"""Which engine runs a model: the fastest one here that gives the source model's outputs."""

import logging
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Literal

from panthoot_core.bundle import Bundle, ModelEntry, Precision
from panthoot_core.engines import Arithmetic, Engine, EngineError, GpuError
from panthoot_core.engines.cache import NO_CACHE, EngineCache
from panthoot_core.engines.gpu import Gpu, open_gpu
from panthoot_core.engines.parity import require_parity
from panthoot_core.engines.tensorrt import TensorRtEngine

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu"]

_ON_GPU: dict[Arithmetic, tuple[Precision, ...]] = {
    "fastest": ("fp16", "fp32"),
    "int8": ("int8", "fp16", "fp32"),
    "fp32": ("fp32",),
}


def is_gpu_box() -> bool:
    """Going by what is installed, so that a box whose driver has broken still counts, and is reported."""
    return bool(shutil.which("nvidia-smi") or find_spec("tensorrt"))


class Backend:
    def __init__(
        self,
        arithmetic: Arithmetic = "fastest",
        device: Device = "auto",
        cache: EngineCache = NO_CACHE,
        threads: int = 0,
    ) -> None:
        self.problem: str | None = None
        """Why a GPU box runs a model on its CPU."""
        self._arithmetic: Arithmetic = arithmetic
        self._device = device
        self.cache = cache
        self._threads = threads
        self._devices: set[str] = set()

    @cached_property
    def gpu(self) -> Gpu | None:
        try:
            return open_gpu() if self._device == "auto" and is_gpu_box() else None
        except GpuError as error:
            self.complain(error)
            return None

    def load(self, bundle: Bundle, entry: ModelEntry) -> Engine:
        if self.gpu:
            try:
                return self._named(_first_faithful(entry, self._on_gpu(self.gpu, bundle, entry)))
            except EngineError as error:
                self.complain(error)
        return self.load_on_cpu(bundle, entry)

    def load_on_cpu(self, bundle: Bundle, entry: ModelEntry) -> Engine:
        return self._named(_first_faithful(entry, self._on_cpu(bundle, entry)))

    def complain(self, error: EngineError) -> None:
        self.problem = f"This GPU box fell back to its CPU: {error}"
        log.warning("%s", self.problem)

    def _named(self, engine: Engine) -> Engine:
        if engine.device not in self._devices:
            self._devices.add(engine.device)
            log.info("Running models with %s", engine.device)
        return engine

    def _on_gpu(self, gpu: Gpu, bundle: Bundle, entry: ModelEntry) -> Iterator[Callable[[], Engine]]:
        for precision in _ON_GPU[self._arithmetic]:
            if graph := entry.graphs.get(precision):
                digest = bundle.manifest.digest(graph, *entry.weights)
                yield partial(TensorRtEngine, gpu, bundle.folder / graph, digest, entry.size, precision, self.cache)

    def _on_cpu(self, bundle: Bundle, entry: ModelEntry) -> Iterator[Callable[[], Engine]]:
        from panthoot_core.engines.openvino import OpenVinoEngine  # slow to import

        choices = [
            (entry.graphs.get("int8"), "int8"),
            (entry.graphs["fp32"], "fastest"),
            (entry.graphs["fp32"], "fp32"),
        ]
        for graph, precision in choices[-1:] if self._arithmetic == "fp32" else choices:
            if graph:
                digest = bundle.manifest.digest(graph, *entry.weights)
                yield partial(OpenVinoEngine, bundle.folder / graph, precision, digest, self.cache, self._threads)


def _first_faithful(entry: ModelEntry, loaders: Iterator[Callable[[], Engine]]) -> Engine:
    *faster, last = loaders
    for load in faster:
        try:
            return require_parity(load(), entry)
        except EngineError as error:
            log.warning("Trying a higher precision: %s", error)
    return require_parity(last(), entry)
