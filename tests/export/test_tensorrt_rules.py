"""Every graph keeps to TensorRT's documented rules. The importers' are checked where their tests export them."""

import onnx
import pytest
from support.tensorrt_rules import broken_rules

from panthoot_core.bundles.starter import PACKAGED


@pytest.mark.parametrize("graph", sorted(str(path.relative_to(PACKAGED)) for path in PACKAGED.rglob("*.onnx")))
def test_every_packaged_graph_keeps_to_them(graph):
    assert broken_rules(PACKAGED / graph) == []


@pytest.mark.parametrize(
    ("nodes", "rule"),
    [
        ("s = Shape(pixels)", "Shape: takes no UINT8"),
        ("s = Cast<to=6>(pixels)", "Cast: UINT8 may only be an input that is cast to FP32 or FP16"),
        ("s = Cast<to=11>(y)", "Cast: has a tensor of DOUBLE"),
        ("s = Shape(y) c = Clip(s)", "Clip: takes no INT64"),
        ("s = Shape(y) m = ReduceSum(y, s)", "ReduceSum: its second input must be a constant"),
        ("s = Det(y)", "Det: not a listed operator"),
        (
            "s = Constant<value=float{1}>() z = Constant<value=int8{3}>() q = QuantizeLinear(y, s, z)",
            "QuantizeLinear: the zero point must be 0",
        ),
    ],
)
def test_a_broken_rule_is_named(nodes, rule):
    def model(more):
        graph = f"g (uint8[n,4,4,3] pixels) => (float[n,4,4,3] y) {{ y = Cast<to=1>(pixels) {more} }}"
        return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {graph}')

    assert broken_rules(model("")) == []
    assert rule in broken_rules(model(nodes))
