import numpy as np
import pytest
from servers import require

from panthoot_core.bundle import reference_input
from panthoot_core.engines.openvino import OpenVinoEngine
from panthoot_core.models import MAX_BATCH

ROLES = ("detector", "face_detector", "face_embedder", "species_embedder")


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("role", ROLES)
def test_tensorrt_builds_an_engine_from_the_graph(bundle, role, precision):
    try:
        import tensorrt_rtx as trt
    except ModuleNotFoundError:
        require(False, "tensorrt_rtx is not installed")
    entry, logger = bundle.manifest.models[role], trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    assert parser.parse_from_file(str(bundle.folder / entry.graphs[precision])), parser.get_error(0)
    profile, config = builder.create_optimization_profile(), builder.create_builder_config()
    profile.set_shape("pixels", *((batch, *entry.size[::-1], 3) for batch in (1, 1, MAX_BATCH)))
    config.add_optimization_profile(profile)
    assert builder.build_serialized_network(network, config).nbytes > 10**7


@pytest.mark.parametrize("role", ROLES)
def test_the_fp16_graph_is_wired_like_the_fp32_one(bundle, models, role):
    """OpenVINO may compute it more exactly than a GPU would, so this says nothing of FP16's rounding."""
    model = getattr(models, role)
    pixels = reference_input(model.entry.size)
    half = OpenVinoEngine(bundle.folder / model.entry.graphs["fp16"], "fp32").run(pixels)
    assert np.corrcoef(half.ravel(), model.engine.run(pixels).ravel())[0, 1] > 0.99
