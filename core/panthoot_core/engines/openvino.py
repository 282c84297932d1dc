"""The CPU back end."""

import functools
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import openvino
from numpy.typing import NDArray

from panthoot_core.engines import EngineError, require_batch
from panthoot_core.engines.cache import NO_CACHE, EngineCache
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import Pixels

_OLDER_CPU = "ONEDNN_MAX_CPU_ISA"
"""This variable makes a CPU act as an older one. OpenVINO obeys it, yet would still choose bfloat16, and fail."""


class OpenVinoEngine:
    device = "OpenVINO on the CPU"

    def __init__(
        self, graph: Path, precision: str, digest: str = "", cache: EngineCache = NO_CACHE, threads: int = 0
    ) -> None:
        """Unless `precision` is `fp32`, OpenVINO computes in 16 bits on a CPU that can. `digest` is for the cache."""
        core = shared_core()
        options = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" or not has_16_bits() else {}
        # Pinned threads would all sit on the first cores, whichever other engines and processes are there.
        options |= {"INFERENCE_NUM_THREADS": str(threads), "ENABLE_CPU_PINNING": "NO"}
        key = digest, precision, cpu_identity()
        compiled = None
        if cached := cache.find(key):
            with suppress(RuntimeError, ValueError):  # it is then compiled again
                self._blob = np.memmap(cached, mode="c")  # the engine goes on reading its weights from this
                compiled = core.import_model(openvino.Tensor(self._blob, shared_memory=True), "CPU", options)
        if compiled is None:
            compiled = _compile(core, graph, options)
            cache.store(key, lambda: compiled.export_model().getbuffer())
        self._request = compiled.create_infer_request()
        self._input = tuple(compiled.input().shape)[1:], compiled.input().element_type.to_dtype().type
        floats = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.precision = precision if precision == "int8" else {"f32": "fp32", "f16": "fp16"}.get(floats, floats)

    def run(self, pixels: Pixels | NDArray[np.int32]) -> Floats:
        require_batch(pixels, *self._input)  # type: ignore[arg-type]
        return np.concatenate([self._request.infer(picture[None])[0] for picture in pixels])


@functools.cache
def shared_core() -> openvino.Core:
    """Never dropped: once its CPU plugin has been unloaded, the next signal can crash the process."""
    return openvino.Core()


def cpu_identity() -> dict[str, str]:
    """All that a compiled engine, and its speed, depend on."""
    return {
        "openvino": openvino.__version__,
        "cpu": shared_core().get_property("CPU", "FULL_DEVICE_NAME").strip(),
        "cpu_capabilities": " ".join(shared_core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")),
        "cpu_held_to": os.environ.get(_OLDER_CPU, ""),
    }


def has_16_bits() -> bool:
    """Whether OpenVINO would compute in bfloat16, or on Arm in FP16."""
    by_default = shared_core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return by_default != "f32" and not os.environ.get(_OLDER_CPU)


def _compile(core: openvino.Core, graph: Path, options: dict[str, str]) -> openvino.CompiledModel:
    try:
        model = core.read_model(graph)
        # On a CPU a batch is no faster than its pictures in turn, and a fixed shape compiles to better code.
        shape = model.input().partial_shape
        shape[0] = 1
        model.reshape(shape)
        return core.compile_model(model, "CPU", options)
    except RuntimeError as error:
        raise EngineError(f"OpenVINO cannot load {graph}: {error}") from error
