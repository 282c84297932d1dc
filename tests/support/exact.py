"""Running an ONNX graph in the types that it names. CPU engines compute FP16 graphs more exactly than a GPU would."""

import numpy as np
import onnx
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from torch.nn import functional


def _wide(*arrays):
    return [None if array is None else torch.from_numpy(array.astype(np.float32)) for array in arrays]


# ONNX's own versions of these are too slow. Like tensor cores, they sum in FP32 and round the result.
class MatMul(OpRun):
    def _run(self, a, b):
        return (torch.matmul(*_wide(a, b)).numpy().astype(a.dtype),)


class Gemm(OpRun):
    def _run(self, a, b, c=None, alpha=1.0, beta=1.0, transA=0, transB=0):  # noqa: N803
        left, right = _wide(a.T if transA else a, b.T if transB else b)
        return ((alpha * (left @ right).numpy() + (0 if c is None else beta * c)).astype(a.dtype),)


class Conv(OpRun):
    def _run(self, x, weight, bias=None, *, strides, pads, dilations, group, **_):
        padded = np.pad(x, [(0, 0), (0, 0), pads[0::2], pads[1::2]])
        return (functional.conv2d(*_wide(padded, weight, bias), strides, 0, dilations, group).numpy().astype(x.dtype),)


class Erf(OpRun):
    def _run(self, x):
        return (torch.erf(*_wide(x)).numpy().astype(x.dtype),)


def evaluator(graph):
    """A function from pixels to the graph's output."""
    session = ReferenceEvaluator(onnx.load(graph), new_ops=[MatMul, Gemm, Conv, Erf])
    return lambda pixels: session.run(None, {"pixels": pixels})[0]
