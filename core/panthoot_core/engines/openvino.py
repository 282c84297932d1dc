"""The CPU back end."""

from pathlib import Path

import numpy as np
import openvino
from numpy.typing import NDArray

from panthoot_core.boxes import Floats
from panthoot_core.engines import Arithmetic
from panthoot_core.errors import PanthootError
from panthoot_core.pictures import Pixels


class OpenVinoEngine:
    def __init__(self, graph: Path, arithmetic: Arithmetic) -> None:
        # Left alone, OpenVINO computes in 16 bits on a CPU that can.
        options = {"INFERENCE_PRECISION_HINT": "f32"} if arithmetic == "fp32" else {}
        try:
            core = openvino.Core()
            model = core.read_model(graph)
            # On a CPU a batch is no faster than its pictures in turn, and a fixed shape compiles to better code.
            shape = model.input().partial_shape
            shape[0] = 1
            model.reshape(shape)
            compiled = core.compile_model(model, "CPU", options)
        except RuntimeError as error:
            raise PanthootError(f"OpenVINO cannot load {graph}: {error}") from error
        self._request = compiled.create_infer_request()
        self.description = f"OpenVINO on the CPU, {compiled.get_property('INFERENCE_PRECISION_HINT').get_type_name()}"

    def run(self, pixels: Pixels | NDArray[np.int32]) -> Floats:
        return np.concatenate([self._request.infer(picture[None])[0] for picture in pixels])
