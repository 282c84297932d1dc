"""The FP16 twin of an FP32 graph. TensorRT takes its precision from a graph's types, and stations cannot convert."""

import copy

import onnx
from onnx import TensorProto, helper

HALF_OPERATIONS = frozenset({"Conv", "Gemm", "MatMul"})
"""These do nearly all the work, and always run in FP16."""

FULL_OPERATIONS = frozenset(
    {"LayerNormalization", "BatchNormalization", "ReduceL2", "Exp", "Log", "Pow", "Cast", "CastLike"}
)
"""Squares and exponentials overflow FP16. Any other operation runs in FP16 if one of its inputs is."""


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """Insert casts, leaving inputs, outputs and weights in FP32: both graphs then read the same weight files."""
    half = copy.deepcopy(model)
    graph = half.graph
    typed = onnx.shape_inference.infer_shapes(model).graph
    floats = {v.name for v in (*typed.value_info, *typed.output) if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
    outputs = {output.name for output in graph.output}
    halved: set[str] = set()
    twins: set[str] = set()
    nodes = []

    def in_precision(name: str, wanted_half: bool) -> str:
        if name not in floats or (name in halved) == wanted_half:
            return name
        if name not in twins:
            twins.add(name)
            wanted = TensorProto.FLOAT16 if wanted_half else TensorProto.FLOAT
            nodes.append(helper.make_node("Cast", [name], [f"{name}.cast"], to=wanted))
        return f"{name}.cast"

    # A value stays in FP32 once it has passed a reduction or exponential, up to the next matrix product.
    guarded: set[str] = set()
    for node in map(copy.deepcopy, graph.node):
        needs_full = node.op_type in FULL_OPERATIONS or not outputs.isdisjoint(node.output)
        after_full = node.op_type not in HALF_OPERATIONS and not guarded.isdisjoint(node.input)
        if needs_full or after_full:
            guarded.update(floats.intersection(node.output))
        runs_half = not (needs_full or after_full) and (
            node.op_type in HALF_OPERATIONS or not halved.isdisjoint(node.input)
        )
        typed_inputs = 1 if node.op_type == "Resize" else len(node.input)  # its scales are always FP32
        node.input[:typed_inputs] = [in_precision(name, runs_half) for name in node.input[:typed_inputs]]
        if runs_half:
            halved.update(floats.intersection(node.output))
        nodes.append(node)

    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    return half
