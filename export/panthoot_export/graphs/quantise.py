"""The INT8 twin of an FP32 graph: quantise and dequantise nodes around its products with weights.

The weights stay in their FP32 files, and an engine rounds them when it compiles. Scales are symmetric, as TensorRT
demands. A transformer has a few channels that are far louder than the rest, so before a matrix product each
channel is centred, and part of its loudness is moved into the weights (SmoothQuant; Xiao et al., 2023).
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from panthoot_core.engines.openvino import shared_core
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import Pixels

MOVED_LOUDNESS = 0.6
"""SmoothQuant's alpha."""

HEADROOM = 2.0
"""The range over that of the average picture. Taking in every picture's extremes would round the rest too coarsely."""

MIN_WEIGHTS = 8192
"""A smaller product gains nothing, and the last layers of a head are where rounding shows."""


class _Range(NamedTuple):
    """For each channel: the mean, over the pictures, of its lowest and highest value."""

    low: Floats
    high: Floats


def to_int8(graph: Path, pictures: Iterable[Pixels], spared: Sequence[str] = ()) -> onnx.ModelProto:
    """Each picture is a batch of one. Nodes that read a weight whose name holds one of `spared` stay as they are."""
    model = onnx.load(graph, load_external_data=False)
    products = list(_products(model.graph, spared))
    (weights,) = _evaluate(model, graph.parent, [node.input[1] for node in products], [next(iter(pictures))])
    products = [node for node in products if _gains(node, weights[node.input[1]])]
    ranges = _ranges(model, graph.parent, products, pictures)

    nodes: list[onnx.NodeProto] = []
    for node in map(copy.deepcopy, model.graph.node):
        nodes += _Rewrite(model.graph, node).nodes(ranges, weights) if node in products else [node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


class _Rewrite:
    def __init__(self, graph: onnx.GraphProto, node: onnx.NodeProto) -> None:
        self._graph, self._node = graph, node
        self._nodes: list[onnx.NodeProto] = []
        self._prefix = f"q{len(graph.initializer)}"

    def nodes(self, ranges: dict[str, _Range], weights: dict[str, Floats]) -> list[onnx.NodeProto]:
        node = self._node
        (low, high), weight = ranges[node.input[0]], weights[node.input[1]]
        if node.op_type == "Conv":
            node.input[0] = self._rounded(node.input[0], HEADROOM * np.maximum(-low, high).max())
            node.input[1] = self._rounded(node.input[1], np.abs(weight).max(axis=(1, 2, 3)), axis=0)
            return [*self._nodes, node]

        values, matrix, *bias = node.input
        if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
            matrix, weight = self._add("Transpose", matrix), weight.T
        reach, loudness = ((high - low) / 2).clip(min=1e-4), np.abs(weight).max(axis=1).clip(min=1e-4)
        moved = (reach**MOVED_LOUDNESS / loudness ** (1 - MOVED_LOUDNESS)).clip(1e-2, 1e3).astype(np.float16)
        peak = HEADROOM * (reach / moved).max()
        step = moved * peak / 127  # zero stays exact, as most values after a GELU are near it
        centres = self._constant((np.rint((high + low) / 2 / step) * step).astype(np.float16)[None])
        divisors = self._constant(moved)

        quiet = self._add("Div", self._add("Sub", values, centres), divisors)
        loud = self._add("Mul", matrix, self._add("Transpose", self._add("Unsqueeze", divisors, self._axis())))
        product = self._add(
            "MatMul",
            self._rounded(quiet, peak),
            self._rounded(loud, np.abs(weight * moved[:, None]).max(axis=0), axis=1),
        )
        offset = self._add("Squeeze", self._add("MatMul", centres, matrix), self._axis())
        self._add("Add", product, self._add("Add", offset, *bias) if bias else offset)
        self._nodes[-1].output[:] = node.output
        return self._nodes

    def _rounded(self, name: str, peak: Floats, **axis: int) -> str:
        scale = self._constant(np.asarray(peak / 127, np.float32).clip(min=1e-12))
        zero = self._constant(np.zeros(np.shape(peak), np.int8))
        return self._add(
            "DequantizeLinear", self._add("QuantizeLinear", name, scale, zero, **axis), scale, zero, **axis
        )

    def _axis(self) -> str:
        return self._constant(np.zeros(1, np.int64))

    def _constant(self, values: np.ndarray) -> str:
        self._graph.initializer.append(numpy_helper.from_array(values, name := f"c{len(self._graph.initializer)}"))
        return self._add("Cast", name, to=TensorProto.FLOAT) if values.dtype == np.float16 else name

    def _add(self, operation: str, *inputs: str, **attributes: Any) -> str:  # noqa: ANN401
        self._nodes.append(helper.make_node(operation, inputs, [f"{self._prefix}.{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])


def _products(graph: onnx.GraphProto, spared: Sequence[str]) -> Iterator[onnx.NodeProto]:
    """The nodes that multiply what depends on the picture by what does not."""
    varying = {graph.input[0].name}
    origins = {tensor.name: tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if varying.isdisjoint(node.input):
            origins |= dict.fromkeys(node.output, " ".join(origins.get(name, "") for name in node.input))
            continue
        varying.update(node.output)
        is_product = node.op_type in ("Conv", "Gemm", "MatMul") and node.input[0] in varying
        if is_product and node.input[1] not in varying and not any(name in origins[node.input[1]] for name in spared):
            yield node


def _gains(node: onnx.NodeProto, weight: Floats) -> bool:
    plain = all(
        helper.get_attribute_value(attribute) == {"alpha": 1, "beta": 1, "transA": 0}[attribute.name]
        for attribute in node.attribute
        if attribute.name in ("alpha", "beta", "transA")
    )
    return plain and weight.ndim == (4 if node.op_type == "Conv" else 2) and weight.size >= MIN_WEIGHTS


def _ranges(
    model: onnx.ModelProto, folder: Path, products: list[onnx.NodeProto], pictures: Iterable[Pixels]
) -> dict[str, _Range]:
    channel_axes = {node.input[0]: 1 if node.op_type == "Conv" else -1 for node in products}
    extremes: dict[str, list[tuple[Floats, Floats]]] = {name: [] for name in channel_axes}
    for values in _evaluate(model, folder, list(channel_axes), pictures):
        for name, axis in channel_axes.items():
            rows = np.moveaxis(values[name], axis, -1).reshape(-1, values[name].shape[axis])
            extremes[name].append((rows.min(axis=0), rows.max(axis=0)))
    return {name: _Range(*np.mean(each, axis=0)) for name, each in extremes.items()}


def _evaluate(
    model: onnx.ModelProto, folder: Path, names: list[str], pictures: Iterable[Pixels]
) -> Iterator[dict[str, Floats]]:
    """These inner values, for each picture."""
    probe, names = copy.deepcopy(model), list(dict.fromkeys(names))
    probe.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    del probe.graph.output[:]
    for number, name in enumerate(names):
        probe.graph.node.append(helper.make_node("Identity", [name], [f"probe.{number}"]))
        probe.graph.output.append(helper.make_empty_tensor_value_info(f"probe.{number}"))
    with NamedTemporaryFile(dir=folder, suffix=".onnx") as file:  # beside the weights that it names
        onnx.save(probe, file.name)
        compiled = shared_core().compile_model(file.name, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    for picture in pictures:
        yield dict(zip(names, compiled(picture).to_tuple(), strict=True))
