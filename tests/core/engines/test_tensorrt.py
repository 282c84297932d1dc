import gc

import numpy as np
import pytest
from PIL import Image
from support.servers import eventually
from support.tiny import SIZE, tiny_bundle

from panthoot_core.engines import EngineError
from panthoot_core.engines.backend import Backend
from panthoot_core.engines.cache import EngineCache
from panthoot_core.engines.parity import reference_input
from panthoot_core.engines.tensorrt_build import MAX_BATCH
from panthoot_core.inference.models import Models

THREE_BATCHES = np.repeat(reference_input(SIZE), 3 * MAX_BATCH, axis=0)


def load(bundle, cache=None):
    backend = Backend(cache=EngineCache(cache))
    return backend.load(bundle, bundle.manifest.face_embedder), backend.problem


def test_a_gpu_box_runs_everything_in_fp16_and_says_so(pretend, tiny):
    pretend()
    assert Models(tiny).compile() == "TensorRT 11.4.0.106 on Pretend 9000, fp16"


def test_buffers_are_allocated_once_and_the_next_batch_is_sent_before_the_last_is_awaited(pretend, tiny):
    machine = pretend()
    engine, _ = load(tiny)
    before = machine.calls["mem_alloc"], machine.calls["pagelocked_empty"]
    machine.log.clear()
    engine.run(THREE_BATCHES)
    assert machine.log == [*["upload", "execute"] * 2, "synchronize", "upload", "execute", *["synchronize"] * 2]
    assert (machine.calls["mem_alloc"], machine.calls["pagelocked_empty"]) == before


def test_an_engine_that_is_dropped_frees_its_memory(pretend, tiny):
    machine = pretend()
    load(tiny)
    gc.collect()
    assert machine.calls["mem_alloc"]
    eventually(lambda: not machine.memory)


def test_an_engine_is_built_again_only_for_another_graph_version_or_gpu_or_when_damaged(pretend, tiny, tmp_path):
    def builds(bundle=tiny, **description):
        machine = pretend(**description)
        assert load(bundle, tmp_path / "cache")[0].device.startswith("TensorRT")
        return machine.calls["build_serialized_network"]

    assert [builds(), builds()] == [1, 0]
    assert [builds(version="10.3.0"), builds(name="Another"), builds(tiny_bundle(tmp_path / "b", ballast=1))] == [1] * 3
    for plan in (tmp_path / "cache").iterdir():
        plan.write_text("damaged")
    assert [builds(), builds()] == [1, 0]


def test_the_cpu_keeps_its_engines_too_and_mends_a_damaged_one(tiny, tmp_path):
    def output():
        engine = Backend("fp32", "cpu", EngineCache(tmp_path)).load(tiny, tiny.manifest.face_embedder)
        return engine.run(THREE_BATCHES[:1]).tolist()

    first = output()
    (kept,) = tmp_path.iterdir()
    written = kept.stat().st_ino
    assert (output(), kept.stat().st_ino) == (first, written)
    kept.write_text("damaged")
    assert (output(), kept.stat().st_size > 100) == (first, True)


def test_an_fp16_engine_that_gives_other_outputs_gives_way_to_fp32(pretend, tiny):
    pretend().garbling.add("fp16.onnx")
    engine, problem = load(tiny)
    assert (engine.device[:8], engine.precision, problem) == ("TensorRT", "fp32", None)


@pytest.mark.parametrize(
    "call",
    [
        "init",
        "create_network",
        "parse_from_file",
        "create_builder_config",
        "create_optimization_profile",
        "add_optimization_profile",
        "build_serialized_network",
        "deserialize_cuda_engine",
        "create_execution_context",
        "mem_alloc",
        "set_input_shape",
        "set_tensor_address",
        "execute_async_v3",
    ],
)
def test_any_failure_hands_over_to_the_cpu_as_a_problem(pretend, tiny, call):
    pretend().failing.add(call)
    engine, problem = load(tiny)
    assert engine.device == "OpenVINO on the CPU"
    assert "fell back to its CPU" in problem
    assert "NoneType" not in problem


def test_a_gpu_that_fails_at_work_never_gives_the_last_batch_again(pretend, tiny):
    machine, models = pretend(), Models(tiny)
    red, blue = ([Image.new("RGB", SIZE, colour)] for colour in ("red", "blue"))
    expected = models.face_embedder.embed(blue)
    models.face_embedder.embed(red)
    machine.failing.add("execute_async_v3")
    assert models.face_embedder.embed(blue) == pytest.approx(expected, abs=0.01)
    assert "cannot run the engine" in models.backend.problem


def test_a_model_that_no_engine_runs_faithfully_is_refused(tmp_path):
    bundle = tiny_bundle(tmp_path / "b", face_embedder={"reference": [0.1] * 64})
    with pytest.raises(EngineError, match=r"face_embedder\.fp32\.onnx does not give its reference outputs"):
        Models(bundle).compile()
