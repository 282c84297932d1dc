"""The GPU back end. TensorRT reports most failures by a return value, and would then hand out the last batch again."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from panthoot_core.engines import GpuError, require_batch
from panthoot_core.engines.cache import EngineCache
from panthoot_core.engines.gpu import Gpu, library_of
from panthoot_core.engines.tensorrt_build import build_plan, largest_batch
from panthoot_core.vision.boxes import Floats, Size
from panthoot_core.vision.pictures import Pixels

log = logging.getLogger(__name__)

INPUT, OUTPUT = "pixels", "output"


class TensorRtEngine:
    def __init__(
        self,
        gpu: Gpu,
        graph: Path,
        digest: str,
        size: Size,
        precision: str,
        cache: EngineCache,
        prebuilt: Callable[[], bytes | None],
    ) -> None:
        """`digest` names the graph with its weights. `prebuilt` gives the plan that came with its bundle, if any."""
        self.device = f"{library_of(gpu.trt)} on {gpu.name}"
        self.precision = precision
        self._gpu = gpu
        self._picture_shape = size[1], size[0], 3
        key = digest, self.device, gpu.capability, size, largest_batch(size)

        def load() -> _Execution:
            runtime = gpu.trt.Runtime(gpu.logger)
            engine = runtime.deserialize_cuda_engine(cached.read_bytes()) if (cached := cache.find(key)) else None
            if engine is None and (plan := prebuilt()):
                engine = runtime.deserialize_cuda_engine(plan)
            if engine is None:
                log.info("Building %s for %s; this takes minutes, once", graph.name, gpu.name)
                built = build_plan(gpu.trt, gpu.logger, graph, size)
                engine = _checked(runtime.deserialize_cuda_engine(built), "load the engine that it built")
                cache.store(key, lambda: built)
            return _Execution(gpu, runtime, engine, (largest_batch(size), size[1], size[0], 3))

        self._execution = gpu.keep(self, load)

    def run(self, pixels: Pixels) -> Floats:
        require_batch(pixels, self._picture_shape, np.uint8)
        output = self._gpu.call(lambda: self._execution().run(pixels))
        if not np.isfinite(output).all():
            raise GpuError(f"the {self.precision} engine gave values that are not finite")
        return output


class _Lane:
    """The buffers of one batch, and the stream that copies them."""

    def __init__(self, gpu: Gpu, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> None:
        cuda = gpu.cuda
        self.host_input = cuda.pagelocked_empty(input_shape, np.uint8)
        self.host_output = cuda.pagelocked_empty(output_shape, np.float32)
        self.input, self.output = cuda.mem_alloc(self.host_input.nbytes), cuda.mem_alloc(self.host_output.nbytes)
        self.stream = cuda.Stream()
        self.uploaded, self.computed = cuda.Event(), cuda.Event()


class _Execution:
    """Two lanes take turns, so one batch is copied while the other is computed."""

    def __init__(self, gpu: Gpu, runtime: object, engine: Any, input_shape: tuple[int, ...]) -> None:  # noqa: ANN401
        self._cuda = gpu.cuda
        self._context = _checked(engine.create_execution_context(), "create an execution context")
        _checked(self._context.set_input_shape(INPUT, input_shape), f"take the shape {input_shape}")
        output_shape = tuple(self._context.get_tensor_shape(OUTPUT))
        if engine.get_tensor_dtype(OUTPUT) != gpu.trt.float32 or min(output_shape) < 1:
            raise GpuError(f"a graph's output must be FP32 and of a known shape, not {output_shape}")
        self._compute = gpu.cuda.Stream()
        self._lanes = [_Lane(gpu, input_shape, output_shape) for _ in range(2)]
        self._parents = runtime, engine  # set last and so freed last: they must outlive the context

    def run(self, pixels: Pixels) -> Floats:
        capacity, *shape = self._lanes[0].host_output.shape
        outputs = np.empty((len(pixels), *shape), np.float32)
        in_flight: list[tuple[_Lane, Floats]] = []
        try:
            for turn, start in enumerate(range(0, len(pixels), capacity)):
                if len(in_flight) == len(self._lanes):
                    _collect(*in_flight.pop(0))
                lane = self._lanes[turn % len(self._lanes)]
                in_flight.append((lane, outputs[start : start + capacity]))
                self._launch(lane, pixels[start : start + capacity])
        finally:  # also after a failure, so that no buffer is still in use at the next call
            for lane, target in in_flight:
                _collect(lane, target)
        return outputs

    def _launch(self, lane: _Lane, batch: Pixels) -> None:
        context, count = self._context, len(batch)
        lane.host_input[:count] = batch
        self._cuda.memcpy_htod_async(lane.input, lane.host_input[:count], lane.stream)
        lane.uploaded.record(lane.stream)

        self._compute.wait_for_event(lane.uploaded)
        _checked(context.set_input_shape(INPUT, batch.shape), f"take a batch of {count}")
        _checked(context.set_tensor_address(INPUT, int(lane.input)), "bind the input")
        _checked(context.set_tensor_address(OUTPUT, int(lane.output)), "bind the output")
        _checked(context.execute_async_v3(self._compute.handle), "run the engine")
        lane.computed.record(self._compute)

        lane.stream.wait_for_event(lane.computed)
        self._cuda.memcpy_dtoh_async(lane.host_output[:count], lane.output, lane.stream)


def _collect(lane: _Lane, target: Floats) -> None:
    lane.stream.synchronize()
    target[:] = lane.host_output[: len(target)]


def _checked(result: Any, doing: str) -> Any:  # noqa: ANN401
    if result is None or result is False:
        raise GpuError(f"TensorRT cannot {doing}")
    return result
