"""What every engine promises: OpenVINO, TensorRT against its stand-in, and TensorRT itself where there is a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.tiny import SIZE, Embedder

from panthoot_core.engines.backend import Backend
from panthoot_core.engines.tensorrt_build import MAX_BATCH


@pytest.fixture(params=["fp32", "fastest"])
def arithmetic(request):
    return request.param


@pytest.fixture(params=["OpenVINO", "pretend TensorRT 10.3.0", "pretend TensorRT 11.4.0.106", "TensorRT"])
def engine(request, arithmetic, pretend, tiny):
    if request.param.startswith("pretend"):
        pretend(version=request.param.split()[-1])
    backend = Backend(arithmetic, "cpu" if request.param == "OpenVINO" else "auto")
    if request.param == "TensorRT" and not backend.gpu:
        pytest.skip(backend.problem or "there is no GPU")
    engine = backend.load(tiny, tiny.manifest.face_embedder)
    assert engine.device.startswith(request.param.removeprefix("pretend "))
    return engine


def pictures(count, seed=0):
    return np.random.default_rng(seed).integers(256, size=(count, SIZE[1], SIZE[0], 3), dtype=np.uint8)


def agrees(output, pixels):
    expected = Embedder(8)(torch.tensor(pixels.copy())).detach().numpy()
    return output.dtype == np.float32 and output.shape == expected.shape and np.vecdot(output, expected).min() > 0.999


def test_each_picture_of_any_batch_gets_its_own_output(engine):
    for count in (1, 3, MAX_BATCH, MAX_BATCH + 1, 5 * MAX_BATCH + 2, 2):
        assert agrees(engine.run(pixels := pictures(count, seed=count)), pixels)


def test_an_output_is_the_callers_to_keep_and_the_input_is_left_alone(engine):
    first = engine.run(pixels := pictures(2))
    engine.run(pictures(2, seed=1))[:] = 0
    assert agrees(first, pictures(2))
    assert (pixels == pictures(2)).all()


def test_a_strided_or_read_only_input_is_read_rightly(engine):
    pixels = pictures(6)[::2, :, ::-1]
    pixels.flags.writeable = False
    assert agrees(engine.run(pixels), pixels)


def test_a_wrong_input_is_refused_and_the_engine_goes_on(engine):
    for wrong in (pictures(0), pictures(1)[0], pictures(1)[:, :1], pictures(1).astype(np.float32)):
        with pytest.raises(ValueError, match="expected a batch"):
            engine.run(wrong)
    assert agrees(engine.run(pictures(1)), pictures(1))


def test_any_thread_may_call_it(engine):
    for seed in range(3):
        with ThreadPoolExecutor(1) as thread:
            assert agrees(thread.submit(engine.run, pictures(2, seed)).result(), pictures(2, seed))
