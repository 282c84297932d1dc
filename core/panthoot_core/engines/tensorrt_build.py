"""From an ONNX graph to a TensorRT plan, by the calls that versions 10.3 and 11 share."""

from pathlib import Path

from panthoot_core.engines import GpuError
from panthoot_core.engines.gpu import Module
from panthoot_core.vision.boxes import Size

MAX_BATCH = 8
MAX_BATCH_PIXELS = 3_000_000
"""Large inputs get smaller batches, so that a whole bundle fits a small GPU."""

WORKSPACE_BYTES = 2 << 30


def largest_batch(size: Size) -> int:
    return max(1, min(MAX_BATCH, MAX_BATCH_PIXELS // (size[0] * size[1])))


def build_plan(trt: Module, logger: object, graph: Path, size: Size) -> bytes:
    """The graph's own types decide the precision. The plan takes batches of 1 to `largest_batch`."""
    builder = trt.Builder(logger)
    # The flag's bit differs between the two versions.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    if network is None:
        raise GpuError("TensorRT cannot create a network")
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):
        causes = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise GpuError(f"TensorRT cannot read {graph.name}: {causes}")

    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    if config is None or profile is None:
        raise GpuError("TensorRT cannot configure a build")
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    largest = largest_batch(size)
    profile.set_shape("pixels", *((batch, size[1], size[0], 3) for batch in (1, (largest + 1) // 2, largest)))
    if config.add_optimization_profile(profile) < 0:
        raise GpuError(f"TensorRT refuses batches of up to {largest} for {graph.name}")
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise GpuError(f"TensorRT cannot build {graph.name}; its own log, above, has the cause")
    return bytes(plan)
