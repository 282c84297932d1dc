"""A PyTorch module as an ONNX graph whose weights stay in safetensors files."""

import io
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
import torch.onnx.symbolic_helper
from onnx import TensorProto, numpy_helper
from onnxscript import optimizer
from safetensors.numpy import save

from panthoot_core.vision.boxes import Size
from panthoot_export.graphs.weights import SourceFile

OPSET = 18
"""From 17 on LayerNorm is one node, which FP16 graphs can keep in FP32; TensorRT 10.3 reads up to 20."""

RUNNING_OPSET = 17
"""onnx2torch writes the axes of reductions as attributes, which 18 ended."""


def trace(module: torch.nn.Module, size: Size) -> onnx.ModelProto:
    """A graph that takes pictures of this size."""
    return cast_first(trace_with(module, "pixels", torch.zeros(2, size[1], size[0], 3, dtype=torch.uint8)))


def trace_by_running(module: torch.nn.Module, size: Size) -> onnx.ModelProto:
    """The same through PyTorch's older exporter, the only one that onnx2torch's modules support."""
    example, graph = torch.zeros(2, size[1], size[0], 3, dtype=torch.uint8), io.BytesIO()
    # onnx2torch looks the opset up here, where PyTorch no longer keeps it.
    torch.onnx.symbolic_helper._export_onnx_opset_version = RUNNING_OPSET  # type: ignore[attr-defined]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=["output"],
            dynamic_axes={"pixels": {0: "batch"}, "output": {0: "batch"}},
            opset_version=RUNNING_OPSET,
            dynamo=False,
        )
    return cast_first(optimizer.optimize(onnx.load_from_string(graph.getvalue())))


def trace_with(module: torch.nn.Module, input_name: str, example: torch.Tensor) -> onnx.ModelProto:
    """A graph with a dynamic batch and one `output`, in which weights keep their checkpoint names."""
    weights = module.state_dict().keys()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module.eval(),
            (example,),
            input_names=[input_name],
            output_names=["output"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=OPSET,
            optimize=False,  # folding would rename and transpose the weights
            verbose=False,
        )
    assert program is not None
    # TensorRT needs axes as constants and knows no sequences. Whatever reads a weight is left as it is.
    optimizer.fold_constants_ir(
        program.model,
        onnx_shape_inference=True,
        should_fold=lambda node: (
            False if any(value and value.is_initializer() and value.name in weights for value in node.inputs) else None
        ),
    )
    optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that exported.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


def cast_first(model: onnx.ModelProto) -> onnx.ModelProto:
    """TensorRT lets only a Cast read uint8, and exporters ask the input itself for the batch's size."""
    nodes = model.graph.node
    place = next(place for place, node in enumerate(nodes) if node.op_type == "Cast" and "pixels" in node.input)
    nodes.insert(0, cast := nodes.pop(place))
    for node in nodes:
        if node.op_type == "Shape" and node.input[0] == "pixels":
            node.input[0] = cast.output[0]
    return model


def store_weights(model: onnx.ModelProto, path: Path) -> None:
    """Save the graph's large tensors. Small ones may be shapes, which a parser needs in the graph itself."""
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    path.write_bytes(save({name: each for name, each in tensors.items() if each.dtype.kind == "f" and each.size > 64}))


def bind_weights(model: onnx.ModelProto, folder: Path, files: Mapping[str, SourceFile]) -> None:
    """Point initializers into the copies of these files in `folder`, in place of holding their values.

    `files` maps the prefix that a checkpoint's names have in the graph to the checkpoint's file.
    """
    for prefix, source in files.items():
        spans = source.tensors()
        for tensor in model.graph.initializer:
            if span := tensor.name.startswith(prefix) and spans.get(tensor.name.removeprefix(prefix)):
                with (folder / source.name).open("rb") as file:
                    file.seek(span.start)
                    if file.read(len(span)) != tensor.raw_data:
                        raise ValueError(f"{tensor.name} differs from its copy in {source.name}")
                tensor.ClearField("raw_data")
                tensor.data_location = TensorProto.EXTERNAL
                for key, value in {"location": source.name, "offset": span.start, "length": len(span)}.items():
                    tensor.external_data.add(key=key, value=str(value))
