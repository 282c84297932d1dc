"""Which engine runs a model: the fastest one here that gives the source model's outputs."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Literal

from panthoot_core.bundles.manifest import Bundle, ModelEntry, Precision
from panthoot_core.engines import Arithmetic, Engine, EngineError, GpuError
from panthoot_core.engines.cache import NO_CACHE, EngineCache
from panthoot_core.engines.gpu import Gpu, open_gpu
from panthoot_core.engines.parity import reference_input, require_parity
from panthoot_core.engines.prebuilt import find_prebuilt
from panthoot_core.engines.speed import best_seconds, fastest
from panthoot_core.engines.tensorrt import TensorRtEngine

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu"]

Loader = Callable[[], Engine]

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
                loaders = self.on_gpu(self.gpu, bundle, entry)
                return self._named(_first_faithful(entry, loaders, _ON_GPU[self._arithmetic]))
            except EngineError as error:
                self.complain(error)
        return self.load_on_cpu(bundle, entry)

    def load_on_cpu(self, bundle: Bundle, entry: ModelEntry) -> Engine:
        """Without a cache a timing could not be kept, so it goes by the usual order."""
        loaders = self.on_cpu(bundle, entry, self.cache)
        names = ["fp32"] if self._arithmetic == "fp32" else list(loaders)
        if self._arithmetic == "fastest" and self.cache.folder:
            names = list(dict.fromkeys([self._fastest_on_cpu(bundle, entry), "fp32"]))
        return self._named(_first_faithful(entry, loaders, names))

    def complain(self, error: EngineError) -> None:
        self.problem = f"This GPU box fell back to its CPU: {error}"
        log.warning("%s", self.problem)

    def on_gpu(self, gpu: Gpu, bundle: Bundle, entry: ModelEntry) -> dict[str, Loader]:
        def load(precision: Precision) -> Engine:
            graph = entry.graphs[precision]
            digest = bundle.manifest.digest(graph, *entry.weights)
            prebuilt = partial(find_prebuilt, bundle, entry, precision, gpu)
            return TensorRtEngine(gpu, bundle.folder / graph, digest, entry.size, precision, self.cache, prebuilt)

        return {precision: partial(load, precision) for precision in entry.graphs}

    def on_cpu(self, bundle: Bundle, entry: ModelEntry, cache: EngineCache = NO_CACHE) -> dict[str, Loader]:
        """The usually faster come first."""
        from panthoot_core.engines.openvino import OpenVinoEngine, has_16_bits  # slow to import

        def load(graph: str, precision: str) -> Engine:
            digest = bundle.manifest.digest(graph, *entry.weights)
            return OpenVinoEngine(bundle.folder / graph, precision, digest, cache, self._threads)

        full = entry.graphs["fp32"]
        graphs = {"int8": entry.graphs.get("int8"), "16 bits": full if has_16_bits() else None, "fp32": full}
        return {precision: partial(load, graph, precision) for precision, graph in graphs.items() if graph}

    def _fastest_on_cpu(self, bundle: Bundle, entry: ModelEntry) -> str:
        """Timed once for a model and a CPU, so that every process here computes alike."""
        from panthoot_core.engines.openvino import cpu_identity

        def time_them() -> str:
            if len(engines := dict(_faithful(entry, loaders))) < 2:
                return next(iter(engines), "fp32")
            seconds = best_seconds(list(engines.values()), reference_input(entry.size))
            times = (f"{each.precision} {1000 * s:.0f} ms" for each, s in zip(engines.values(), seconds, strict=True))
            log.info("Timed %s, once: %s", entry.graphs["fp32"].partition(".")[0], ", ".join(times))
            return list(engines)[fastest(seconds)]

        if len(loaders := self.on_cpu(bundle, entry)) == 1:
            return "fp32"
        return self.cache.decided(("fastest", bundle.manifest.digest(*entry.files), cpu_identity()), time_them)

    def _named(self, engine: Engine) -> Engine:
        if engine.device not in self._devices:
            self._devices.add(engine.device)
            log.info("Running models with %s", engine.device)
        return engine


def _faithful(entry: ModelEntry, loaders: dict[str, Loader]) -> Iterator[tuple[str, Engine]]:
    for name, load in loaders.items():
        try:
            yield name, require_parity(load(), entry)
        except EngineError as error:
            log.warning("Passing over a precision: %s", error)


def _first_faithful(entry: ModelEntry, loaders: dict[str, Loader], names: Iterable[str]) -> Engine:
    """The last one's failure is raised."""
    *preferred, last = names
    for _, engine in _faithful(entry, {name: loaders[name] for name in preferred if name in loaders}):
        return engine
    return require_parity(loaders[last](), entry)
