"""The paper's stage 4: a small network trained with a triplet loss, in NumPy so that HQ needs no PyTorch."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from panthoot_core.vision.boxes import Floats
from panthoot_core.vision.vectors import unit

DIMENSIONS = 256
MARGIN = 1.0

# The paper gives none of these.
HIDDEN = 256
STEPS = 300
TRIPLETS_PER_STEP = 128
LEARNING_RATE = 1e-3


class Network(NamedTuple):
    first: Floats
    bias: Floats
    second: Floats

    @classmethod
    def random(cls, inputs: int, random: np.random.Generator) -> "Network":
        first, second = (
            random.standard_normal(shape, np.float32) for shape in ((inputs, HIDDEN), (HIDDEN, DIMENSIONS))
        )
        return cls(first, np.zeros(HIDDEN, np.float32), second / (HIDDEN * DIMENSIONS) ** 0.5)

    def hidden(self, vectors: Floats) -> Floats:
        return np.maximum(vectors @ self.first + self.bias, 0)


def learn_space(vectors: Floats, members: Sequence[list[int]]) -> Floats:
    """Every vector's place, at unit length. One class gives no triplet, so then the vectors stay as they are."""
    if len(members) < 2:
        return vectors
    random = np.random.default_rng(0)
    batches = (vectors[rows] for rows in draw_triplets(members, random))
    network = fit(Network.random(vectors.shape[1], random), batches)
    return unit(network.hidden(vectors) @ network.second)


def draw_triplets(members: Sequence[list[int]], random: np.random.Generator) -> Iterator[np.ndarray]:
    """Rows of anchors, positives and negatives, (3, TRIPLETS_PER_STEP). Every class is drawn equally often."""
    rows, sizes = np.concatenate(members), np.array([len(each) for each in members])
    starts = sizes.cumsum() - sizes
    for _ in range(STEPS):
        own = random.integers(len(sizes), size=TRIPLETS_PER_STEP)
        classes = np.stack([own, own, (own + random.integers(1, len(sizes), size=len(own))) % len(sizes)])
        places = random.integers(sizes[classes])
        places[1] = (places[0] + random.integers(1, sizes[own])) % sizes[own]
        yield rows[starts[classes] + places]


def loss_and_gradients(network: Network, triplets: Floats) -> tuple[float, Network]:
    """Equation 1, for inputs of shape (3, triplets, size)."""
    inputs = triplets.reshape(-1, triplets.shape[2])
    hidden = network.hidden(inputs)
    anchor, positive, negative = np.split(hidden @ network.second, 3)
    losses = (np.square(anchor - positive) - np.square(anchor - negative)).sum(axis=1) + MARGIN
    pulls = np.stack([negative - positive, positive - anchor, anchor - negative]) * 2 * (losses > 0)[:, None]
    by_output = pulls.reshape(len(inputs), -1)
    by_hidden = by_output @ network.second.T * (hidden > 0)
    return float(losses.clip(min=0).sum()), Network(inputs.T @ by_hidden, by_hidden.sum(axis=0), hidden.T @ by_output)


def fit(network: Network, batches: Iterable[Floats]) -> Network:
    """Adam, with its usual constants. The network is changed in place."""
    moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in network]
    for step, batch in enumerate(batches, 1):
        _, gradients = loss_and_gradients(network, batch)
        for weights, gradient, (mean, square) in zip(network, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            weights -= LEARNING_RATE / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return network
