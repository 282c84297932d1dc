"""Embeddings as they travel and are stored: one signed byte for each dimension."""

from collections.abc import Sequence

import numpy as np

from panthoot_core.vision.boxes import Floats


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one. A zero vector stays zero."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
    return scaled


def whitening(spread: Floats, shrinkage: float) -> Floats:
    """The matrix after which these rows vary about equally in every direction. Its last columns are the widest.

    Their mean variance is first added to each direction `shrinkage` times, so that none is blown up.
    """
    variances, directions = np.linalg.eigh(spread.T @ spread)
    floor = shrinkage * variances.mean() + 1e-6  # there may be no spread at all
    matrix: Floats = directions / np.sqrt(variances.clip(min=0) + floor)
    return matrix.astype(np.float32)


def pool(crops: Floats, qualities: Sequence[float]) -> Floats:
    """One direction for a face track: the mean of its crops' unit vectors, weighted by quality."""
    mean = np.average(crops, axis=0, weights=np.maximum(qualities, 1e-3))
    return unit(mean.astype(np.float32) if mean.any() else crops[0])


def pack(vector: Floats) -> bytes:
    """Only the direction is kept, so no scale travels with it."""
    peak = np.abs(vector).max()
    if not np.isfinite(peak) or peak == 0:
        raise ValueError("an embedding must be finite and not zero")
    return bytes(np.rint(vector * (127 / peak)).astype(np.int8))


def unpack(packed: bytes) -> Floats:
    return unit(np.frombuffer(packed, np.int8).astype(np.float32))
