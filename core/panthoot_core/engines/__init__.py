"""One small interface to whatever runs an ONNX graph. Each back end is a file beside this one."""

from typing import Literal, Protocol

from panthoot_core.boxes import Floats
from panthoot_core.bundle import Bundle, ModelEntry
from panthoot_core.pictures import Pixels

Arithmetic = Literal["fastest", "fp32"]


class Engine(Protocol):
    """Not thread-safe: one thread owns an engine."""

    description: str

    def run(self, pixels: Pixels) -> Floats:
        """Take uint8 RGB of shape (batch, height, width, 3) and give the graph's one output, which is ours to keep."""
        ...


def load_engine(bundle: Bundle, model: ModelEntry, arithmetic: Arithmetic) -> Engine:
    from panthoot_core.engines.openvino import OpenVinoEngine  # slow to import

    return OpenVinoEngine(bundle.folder / model.graphs["fp32"], arithmetic)
