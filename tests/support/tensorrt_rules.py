"""What TensorRT's documents allow in a graph. TensorRT-RTX, which builds without a GPU, accepts more.

The types and limits are those of `docs/operators.md` in onnx/onnx-tensorrt at 10.15, and the newest opset is 10.0's.
Only operators that this project's graphs might hold are listed: look a new one up there before adding it.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSETS = range(9, 21)
MAX_RANK = 8
MAX_TOP_K = 3839

FLOATS = {"FLOAT", "FLOAT16", "BFLOAT16"}
NUMBERS = FLOATS | {"INT32", "INT64"}
PLAIN = NUMBERS | {"BOOL"}

_TYPES = [
    (FLOATS, "AveragePool BatchNormalization Ceil Clip Conv ConvTranspose Cos Einsum Erf Exp Floor Gemm"),
    (FLOATS, "GlobalAveragePool HardSigmoid HardSwish LayerNormalization LeakyRelu Log MatMul MaxPool QuantizeLinear"),
    (FLOATS, "Reciprocal Resize Sigmoid Sin Softmax Softplus Sqrt Tanh"),
    ({"FLOAT", "FLOAT16"}, "GridSample"),
    (NUMBERS, "Abs Add ArgMax Div Equal Gelu Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg Pad Pow"),
    (NUMBERS, "Range ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum Relu ScatterND Sub TopK"),
    (PLAIN, "Concat Constant ConstantOfShape Expand Flatten Gather GatherElements GatherND Identity Reshape Shape"),
    (PLAIN, "Slice Split Squeeze Tile Transpose Unsqueeze Where"),
    (PLAIN | {"UINT8"}, "Cast CastLike"),
    ({"BOOL"}, "And Not Or"),
    ({"INT8"}, "DequantizeLinear"),
]
TYPES = {operator: types for types, operators in _TYPES for operator in operators.split()}
"""Of each operator's data: its first input, or else its output."""

CONSTANT_SECOND_INPUT = {"Squeeze", "Unsqueeze", "TopK", *(each for each in TYPES if each.startswith("Reduce"))}

_HALF_PIXEL = {b"half_pixel", b"pytorch_half_pixel", b"tf_half_pixel_for_nn"}
RESIZING = {
    "mode": {b"nearest", b"linear"},
    "coordinate_transformation_mode": {*_HALF_PIXEL, b"asymmetric", b"align_corners"},
    "keep_aspect_ratio_policy": {b"stretch"},
    "antialias": {0},
}


def broken_rules(model):
    """A sorted line for each. `model` is a graph's file, or the graph."""
    model = model if isinstance(model, onnx.ModelProto) else onnx.load(model, load_external_data=False)
    graph = _Graph(model)
    broken = {f"{node.op_type}: {rule}" for node in model.graph.node for rule in graph.broken_by(node)}
    opsets = (each.version for each in model.opset_import if not each.domain)
    return sorted(broken | {f"opset {version}" for version in opsets if version not in OPSETS})


class _Graph:
    def __init__(self, model):
        graph = onnx.shape_inference.infer_shapes(model).graph
        values = {each.name: each.type.tensor_type for each in (*graph.input, *graph.value_info, *graph.output)}
        codes = {name: each.elem_type for name, each in values.items()}
        codes |= {each.name: each.data_type for each in graph.initializer}
        self.types = {name: TensorProto.DataType.Name(code) for name, code in codes.items()}
        self.ranks = {name: len(each.shape.dim) for name, each in values.items()}
        self.inputs = {each.name for each in graph.input}
        self.constants = {each.name: each for each in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant":
                self.constants[node.output[0]] = helper.get_attribute_value(node.attribute[0])

    def broken_by(self, node):
        operator, inputs = node.op_type, list(filter(None, node.input))
        if node.domain or operator not in TYPES:
            yield "not a listed operator"
            return
        if (data := self.types.get([*inputs, *node.output][0])) not in TYPES[operator]:
            yield f"takes no {data}"
        yield from self._of_tensors(node, inputs)
        yield from self._of_options(node, {each.name: helper.get_attribute_value(each) for each in node.attribute})

    def _of_tensors(self, node, inputs):
        casts_to_float = node.op_type == "Cast" and self.types.get(node.output[0]) in ("FLOAT", "FLOAT16")
        for name in (*inputs, *node.output):
            kind = self.types.get(name)
            if kind == "UINT8" and not (casts_to_float and name in self.inputs):
                yield "UINT8 may only be an input that is cast to FP32 or FP16"
            if kind == "INT8" and not node.op_type.endswith(("QuantizeLinear", "DequantizeLinear")):
                yield "INT8 is only for quantising"
            if kind not in PLAIN | {"UINT8", "INT8"}:
                yield f"has a tensor of {kind}"
            if self.ranks.get(name, 0) > MAX_RANK:
                yield f"has over {MAX_RANK} dimensions"

    def _of_options(self, node, attributes):
        operator, second, third = node.op_type, *[*node.input[1:], "", ""][:2]
        if operator in CONSTANT_SECOND_INPUT and second and second not in self.constants:
            yield "its second input must be a constant"
        elif operator == "TopK" and (self._value(second).max() > MAX_TOP_K or not attributes.get("sorted", 1)):
            yield f"must be sorted, and take {MAX_TOP_K} at most"
        if operator in ("QuantizeLinear", "DequantizeLinear"):
            if third and self._value(third).any():
                yield "the zero point must be 0"
            if second not in self.constants or not (self._value(second) > 0).all():
                yield "the scale must be a positive constant"
        if operator in ("MaxPool", "LayerNormalization") and any(node.output[1:]):
            yield "has only its first output"
        if operator in ("MaxPool", "AveragePool") and set(attributes.get("dilations", ())) - {1}:
            yield "has no dilations"
        if operator == "GridSample" and self.ranks.get(node.input[0]) not in (0, 4):
            yield "takes four dimensions"
        if operator == "ScatterND" and attributes.get("reduction", b"none") != b"none":
            yield "has no reduction"
        if operator == "Resize":
            named = RESIZING.keys() & attributes.keys()
            yield from (f"has no {name} {attributes[name]}" for name in named if attributes[name] not in RESIZING[name])

    def _value(self, name):
        constant = self.constants[name]
        return numpy_helper.to_array(constant) if isinstance(constant, TensorProto) else np.array(constant)
