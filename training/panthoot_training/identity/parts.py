"""Finding the parts of a face, without labels, and describing every face by them."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from PIL import ImageOps
from torch import Tensor
from torch.nn import functional

from panthoot_core.runtime.progress import progress
from panthoot_core.vision.pictures import Picture
from panthoot_export.networks.adapter import PARTS, PRIOR_PATCHES, FaceEmbedder
from panthoot_training.device import mixed_precision
from panthoot_training.identity.views import as_batch, varied

SAMPLE_FACES = 300
SAMPLE_PATCHES = 15_000
BATCH = 16

MIRRORED_VIEWS = 2
"""The first views of `describe`: those that the embedder averages."""


@torch.no_grad()
def fit_parts(embedder: FaceEmbedder, crops: Sequence[Picture]) -> None:
    """Set the adapter's centres, reduction and averages."""
    adapter, sample = embedder.adapter, crops[:: len(crops) // SAMPLE_FACES + 1]
    looks, features = map(torch.cat, zip(*_patches(embedder, sample, "Finding a face's parts"), strict=True))
    drawn = torch.multinomial(embedder.centrality.repeat(len(looks)), SAMPLE_PATCHES, replacement=True)
    adapter.centres.copy_(_cluster(functional.normalize(looks.flatten(0, 1)[drawn], dim=1)))

    shares = (adapter.shares(looks) * embedder.centrality[:, None]).transpose(1, 2)
    sums, mass = shares @ features, shares.sum(dim=2, keepdim=True)
    averages = sums.sum(dim=0) / mass.sum(dim=0).clamp(min=1e-6)
    differences = (sums - mass * averages) / (mass + PRIOR_PATCHES)
    adapter.reduction.copy_(main_directions(differences.flatten(0, 1), adapter.reduction.shape[1]))
    adapter.averages.copy_(averages @ adapter.reduction)


@torch.no_grad()
def describe(embedder: FaceEmbedder, crops: Sequence[Picture], random: np.random.Generator) -> Tensor:
    """Gives (views, faces, PARTS, channels). The views are the crop, its mirror image and a varied one."""
    views = [*crops, *map(ImageOps.mirror, crops), *(varied(crop, random) for crop in crops)]
    pooled = [embedder.adapter.pool(*each, embedder.centrality) for each in _patches(embedder, views, "Describing")]
    return torch.cat(pooled).reshape(-1, len(crops), *embedder.adapter.averages.shape)


def main_directions(rows: Tensor, count: int) -> Tensor:
    """As columns: those along which the rows have the most energy."""
    directions: Tensor = torch.linalg.eigh(rows.T @ rows).eigenvectors
    return directions[:, -count:]


def _patches(embedder: FaceEmbedder, pictures: Sequence[Picture], description: str) -> Iterator[tuple[Tensor, Tensor]]:
    for start in progress(range(0, len(pictures), BATCH), description):
        with mixed_precision():
            patches = embedder.patches(as_batch(pictures[start : start + BATCH]))
        yield patches


def _cluster(points: Tensor, rounds: int = 25) -> Tensor:
    """Spherical k-means."""
    centres = points[:PARTS]
    for _ in range(rounds):
        nearest = (points @ centres.T).argmax(dim=1)
        centres = functional.normalize(torch.zeros_like(centres).index_add_(0, nearest, points), dim=1)
    return centres
