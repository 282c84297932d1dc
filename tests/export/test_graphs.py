import numpy as np
import onnx
import pytest
import timm
import torch
from onnx.reference import ReferenceEvaluator
from safetensors.torch import load_file, save_file
from torch import nn

from panthoot_core.engines.openvino import OpenVinoEngine
from panthoot_core.engines.parity import reference_input
from panthoot_export.graphs.fp16 import to_half
from panthoot_export.graphs.tracing import bind_weights, trace
from panthoot_export.graphs.weights import SourceFile
from panthoot_export.networks import backbones

SIZE = (8, 6)


class Loud(nn.Module):
    """Its activations' squares are past the range of FP16."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.norm = nn.Linear(3, 16), nn.LayerNorm(16)

    def forward(self, pixels):
        loud = self.linear(pixels.float()) * 8
        return nn.functional.normalize((self.norm(loud) + loud).flatten(1), dim=1)


@pytest.fixture(scope="module")
def expected():
    return Loud()(torch.from_numpy(reference_input(SIZE))).detach().numpy()


def test_a_graph_reads_its_weights_from_a_safetensors_file(tmp_path, expected):
    save_file(Loud().linear.state_dict(), tmp_path / "weights.safetensors")
    bind_weights(
        model := trace(Loud(), SIZE),
        tmp_path,
        {"linear.": SourceFile("weights.safetensors", tmp_path / "weights.safetensors")},
    )
    onnx.save(model, tmp_path / "graph.onnx")
    assert {tensor.name for tensor in model.graph.initializer if tensor.external_data} == {
        "linear.weight",
        "linear.bias",
    }
    assert OpenVinoEngine(tmp_path / "graph.onnx", "fp32").run(reference_input(SIZE)) == pytest.approx(
        expected, abs=1e-5
    )


def test_an_fp16_graph_does_not_overflow(expected):
    (output,) = ReferenceEvaluator(to_half(trace(Loud(), SIZE))).run(None, {"pixels": reference_input(SIZE)})
    assert output.dtype == np.float32
    assert 1e-6 < np.abs(output - expected).max() < 1e-3


def test_the_backbone_at_another_size_is_timms():
    ours, pixels = backbones.Dinov2((112, 84)), torch.from_numpy(reference_input((112, 84)))
    theirs = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    theirs.load_state_dict(load_file(backbones.weights_path(backbones.DINOV2)))
    output = ours.vit.norm(ours.vit.blocks(ours.tokens(pixels)))
    assert torch.allclose(output, theirs.forward_features(ours.normalise(pixels)), atol=1e-3)
