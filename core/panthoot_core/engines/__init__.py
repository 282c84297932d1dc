"""One small interface to whatever runs an ONNX graph. `backend` chooses among the files beside this one."""

from typing import Literal, Protocol

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.pictures import Pixels

Arithmetic = Literal["fastest", "int8", "fp32"]


class EngineError(PanthootError):
    pass


class GpuError(EngineError):
    """The CPU may still do the work."""


class Engine(Protocol):
    """One thread at a time may use it."""

    device: str
    """Such as `OpenVINO on the CPU`."""
    precision: str
    """Such as `fp16`."""

    def run(self, pixels: Pixels) -> Floats:
        """Take uint8 RGB of shape (batch, height, width, 3) and give the graph's one output, which is ours to keep.

        A batch has one picture or more. Any other shape or type raises `ValueError`.
        """
        ...


def require_batch(pixels: Pixels, picture_shape: tuple[int, ...], dtype: type) -> None:
    """An engine would otherwise broadcast or convert, and answer for a picture that nobody gave it."""
    if pixels.shape[1:] != picture_shape or pixels.dtype != dtype or not len(pixels):
        raise ValueError(f"expected a batch of {picture_shape} {dtype.__name__}, not {pixels.shape} {pixels.dtype}")
