"""Whether an engine gives what its source model gave. A broken FP16 engine raises nothing; it is just wrong."""

import numpy as np

from panthoot_core.bundles.manifest import ModelEntry
from panthoot_core.engines import Engine, EngineError
from panthoot_core.vision.boxes import Floats, Size
from panthoot_core.vision.pictures import Pixels

SAMPLE_VALUES = 64

LEAST_PARITY = {"fp32": 0.999, "fp16": 0.995, "bf16": 0.99, "int8": 0.9}
"""INT8 is calibrated on photos, which the reference picture is not; export holds it to more on those."""


def reference_input(size: Size) -> Pixels:
    """A batch of one fixed picture of coloured waves."""
    y, x, channel = np.ogrid[: size[1], : size[0], :3]
    return np.array([127.5 + 127 * np.sin(x / (9 + 4 * channel)) * np.cos(y / (23 - 5 * channel))], np.uint8)


def in_order(output: Floats) -> Floats:
    """A detector's guesses come in any order, so each of their columns is sorted."""
    return np.sort(output, axis=1) if output.ndim == 3 else output


def reference_sample(output: Floats) -> Floats:
    return in_order(output).take(np.linspace(0, output.size - 1, SAMPLE_VALUES, dtype=np.int64))


def agreement(output: Floats, expected: Floats) -> float:
    """1 if they are equal. For vectors of one length it is their cosine, but a wrong scale lowers it too."""
    ours, theirs = np.asarray(output, np.float64), np.asarray(expected, np.float64)
    return float(1 - np.square(ours - theirs).sum() / (2 * np.square(theirs).sum() + 1e-30))


def parity(engine: Engine, entry: ModelEntry) -> float:
    output = engine.run(reference_input(entry.size))
    return agreement(reference_sample(output), np.array(entry.reference)) if np.isfinite(output).all() else -np.inf


def require_parity(engine: Engine, entry: ModelEntry) -> Engine:
    if (found := parity(engine, entry)) < LEAST_PARITY[engine.precision]:
        raise EngineError(
            f"{entry.graphs['fp32']} does not give its reference outputs in {engine.precision} "
            f"with {engine.device} (parity {found:.3f})"
        )
    return engine
