"""Timing engines. Which precision is fastest depends on the CPU: with AVX2 alone, INT8 is slower than FP32."""

import time
from collections.abc import Sequence

import numpy as np

from panthoot_core.engines import Engine
from panthoot_core.engines.parity import reference_input
from panthoot_core.engines.tensorrt_build import MAX_BATCH
from panthoot_core.vision.boxes import Size
from panthoot_core.vision.pictures import Pixels

ROUNDS = 4

CLEAR_GAIN = 0.9
"""A later engine must take less than this share of an earlier one's time, or chance would choose between them."""

LEAST_GAIN_SECONDS = 0.001
"""Less than this is within the noise of one call."""


def best_seconds(engines: Sequence[Engine], batch: Pixels) -> list[float]:
    """The shortest run of each. They take turns, so that other work on the machine slows all alike."""

    def seconds(engine: Engine) -> float:
        started = time.perf_counter()
        engine.run(batch)
        return time.perf_counter() - started

    rounds = [list(map(seconds, engines)) for _ in range(ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def pictures_a_second(engine: Engine, size: Size) -> float:
    """A GPU needs batches to be kept busy."""
    batch = np.repeat(reference_input(size), 2 * MAX_BATCH if "TensorRT" in engine.device else 1, axis=0)
    return len(batch) / best_seconds([engine], batch)[0]


def fastest(seconds: Sequence[float]) -> int:
    """The place of the first that no other clearly beats."""
    best = min(seconds)
    return next(at for at, each in enumerate(seconds) if best >= min(each * CLEAR_GAIN, each - LEAST_GAIN_SECONDS))
