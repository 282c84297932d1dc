"""The face embedder: frozen DINOv2, and a small adapter on top.

A face is described part by part. Each patch is given to the part that it looks like (a brow, an ear, a lip),
and a part's patches are averaged, so two faces are compared brow with brow whatever their pose.
"""

from pathlib import Path

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from panthoot_export.backbones import CHANNELS, PATCH, Dinov2
from panthoot_export.checkpoints import load_checkpoint

SIZE = (224, 224)

TAPPED_BLOCKS = (3, 5, 7, 8, 9, 10, 11)
SORTING_TAP = TAPPED_BLOCKS.index(9)
"""The block whose features say which part a patch shows."""

PARTS = 40
KEPT_PARTS = 20
"""The others take the patches that say little: foliage, shoulders and shadow."""
PART_CHANNELS = 160

SHARPNESS = 40.0
PRIOR_PATCHES = 2.0
"""A part that hardly shows is drawn towards the average one, as if by this many patches."""
CENTRE_SPREAD = 0.3
"""A patch counts less the further it is from the crop's centre; this is the deviation, in crop sides."""


class AdapterSettings(BaseModel, frozen=True):
    """The cosines are those of `FaceEmbedderEntry`."""

    dimensions: int
    different_below: float
    same_above: float
    group_above: float


class Adapter(nn.Module):
    """It is stored in FP16, to halve the package, and computes in FP32."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.zeros(PARTS, CHANNELS))
        self.reduction = nn.Buffer(torch.zeros(len(TAPPED_BLOCKS) * CHANNELS, PART_CHANNELS))
        self.averages = nn.Buffer(torch.zeros(PARTS, PART_CHANNELS))
        self.projection = nn.Buffer(torch.zeros(KEPT_PARTS * PART_CHANNELS, dimensions))

    def shares(self, patches: Tensor) -> Tensor:
        """From (..., taps, CHANNELS) to how much each patch belongs to each part, (..., PARTS)."""
        looks = functional.normalize(patches[..., SORTING_TAP, :], dim=-1)
        return (SHARPNESS * (looks @ self.centres.float().T)).softmax(dim=-1)

    def pool(self, patches: Tensor, weights: Tensor) -> Tensor:
        """How each part differs from the average one, (batch, PARTS, PART_CHANNELS)."""
        shares = (self.shares(patches) * weights[..., None]).transpose(1, 2)
        mass = shares.sum(dim=2, keepdim=True)
        sums = shares @ (patches.flatten(2) @ self.reduction.float())
        return (sums - mass * self.averages.float()) / (mass + PRIOR_PATCHES)


class FaceEmbedder(Dinov2):
    """Gives one unit vector for a face and its mirror image together."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__(SIZE)
        self.adapter = adapter
        places = (torch.arange(self.columns) + 0.5) * PATCH / SIZE[0] - 0.5
        along = torch.exp(-((places / CENTRE_SPREAD) ** 2) / 2)
        self.centrality = nn.Buffer(torch.outer(along, along).flatten(), persistent=False)

    def patches(self, pixels: Tensor) -> Tensor:
        """Gives (batch, patches, taps, CHANNELS)."""
        tapped = list(self.tapped(pixels, TAPPED_BLOCKS))
        tapped[-1] = self.vit.norm(tapped[-1])
        return functional.layer_norm(torch.stack(tapped, dim=2)[:, 1:].float(), (CHANNELS,))

    def forward(self, pixels: Tensor) -> Tensor:
        light = pixels.float()
        parts = self.adapter.pool(self.patches(torch.cat([light, light.flip(2)])), self.centrality)
        both = parts[:, :KEPT_PARTS].reshape(2, -1, KEPT_PARTS * PART_CHANNELS).sum(dim=0)
        return functional.normalize(both @ self.adapter.projection.float(), dim=1)


def load_adapter(path: Path) -> tuple[Adapter, AdapterSettings]:
    return load_checkpoint(path, AdapterSettings, lambda settings: Adapter(settings.dimensions).half(), "train adapter")
