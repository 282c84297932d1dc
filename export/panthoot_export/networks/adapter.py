"""The face embedder: frozen DINOv2, and a small adapter on top.

A face is described part by part. Each patch is given to the part that it looks like (a brow, an ear, a lip),
and a part's patches are averaged, so two faces are compared brow with brow whatever their pose. DINOv2-S
sorts the patches, and the middle of DINOv2-B describes them: wrinkles and spots show there, and fade in later blocks.
"""

from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from panthoot_export.networks.backbones import CHANNELS, DINOV2_BASE, PATCH, Dinov2
from panthoot_export.networks.checkpoints import load_checkpoint

SIZE = (224, 224)

Describer = Literal["small", "base"]
"""Which DINOv2 describes the patches. A checkpoint that does not say has the small one."""

SORTING_BLOCK = 9
"""Its features say which part a patch shows."""

DESCRIBING_BLOCKS: dict[Describer, tuple[int, ...]] = {"small": (3, 5, 7, 8, 9, 10, 11), "base": (5,)}
FEATURES: dict[Describer, int] = {"small": 7 * CHANNELS, "base": 2 * CHANNELS}
PART_CHANNELS: dict[Describer, int] = {"small": 160, "base": 176}

PARTS = 40
KEPT_PARTS = 20
"""The others take the patches that say little: foliage, shoulders and shadow."""

SHARPNESS = 40.0
PRIOR_PATCHES = 2.0
"""A part that hardly shows is drawn towards the average one, as if by this many patches."""
CENTRE_SPREAD = 0.3
"""A patch counts less the further it is from the crop's centre; this is the deviation, in crop sides."""


class AdapterSettings(BaseModel, frozen=True):
    """The thresholds are those of `FaceEmbedderEntry`."""

    dimensions: int
    describer: Describer = "small"
    nuisances: int = 0
    different_below: float
    same_above: float
    group_above: float
    known_above: float | None = None

    @property
    def thresholds(self) -> dict[str, float]:
        return self.model_dump(exclude={"dimensions", "describer", "nuisances"}, exclude_none=True)


class Adapter(nn.Module):
    """It is stored in FP16, to halve the package, and computes in FP32."""

    def __init__(self, dimensions: int, describer: Describer = "base", nuisances: int = 0, channels: int = 0) -> None:
        """With `nuisances`, the projection is kept in factors, at half its size."""
        super().__init__()
        self.describer, self.nuisances, channels = describer, nuisances, channels or PART_CHANNELS[describer]
        self.centres = nn.Buffer(torch.zeros(PARTS, CHANNELS))
        self.reduction = nn.Buffer(torch.zeros(FEATURES[describer], channels))
        self.averages = nn.Buffer(torch.zeros(PARTS, channels))
        if nuisances:
            self.worths = nn.Buffer(torch.zeros(KEPT_PARTS, 1))
            self.nuisance = nn.Buffer(torch.zeros(KEPT_PARTS * channels, nuisances))
            self.bases = nn.Buffer(torch.zeros(KEPT_PARTS, channels, dimensions // KEPT_PARTS))
        else:
            self.projection = nn.Buffer(torch.zeros(KEPT_PARTS * channels, dimensions))

    def shares(self, looks: Tensor) -> Tensor:
        """From (..., CHANNELS) to how much each patch belongs to each part, (..., PARTS)."""
        return (SHARPNESS * (functional.normalize(looks, dim=-1) @ self.centres.float().T)).softmax(dim=-1)

    def pool(self, looks: Tensor, features: Tensor, weights: Tensor) -> Tensor:
        """How each part differs from the average one, (batch, PARTS, channels)."""
        shares = (self.shares(looks) * weights[..., None]).transpose(1, 2)
        mass = shares.sum(dim=2, keepdim=True)
        sums = shares @ (features @ self.reduction.float())
        return (sums - mass * self.averages.float()) / (mass + PRIOR_PATCHES)

    def project(self, parts: Tensor) -> Tensor:
        """From (batch, KEPT_PARTS, channels) to the embedding."""
        if not self.nuisances:
            return parts.flatten(1) @ self.projection.float()
        # Weigh the parts, take away what varies among one individual's photos, and keep each part's main directions.
        weighed, nuisance = (parts * self.worths.float()).flatten(1), self.nuisance.float()
        cleaned = (weighed - weighed @ nuisance @ nuisance.T).reshape(-1, *self.bases.shape[:2])
        return (cleaned.transpose(0, 1) @ self.bases.float()).transpose(0, 1).flatten(1)

    def unfactored(self) -> "Adapter":
        """The same with its projection as one matrix, which training can change freely."""
        projection = self.project(torch.eye(size := KEPT_PARTS * self.averages.shape[1]).view(size, KEPT_PARTS, -1))
        whole = Adapter(projection.shape[1], self.describer)
        whole.load_state_dict(self.state_dict() | {"projection": projection}, strict=False)
        return whole


class FaceEmbedder(Dinov2):
    """Gives one unit vector for a face and its mirror image together."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__(SIZE)
        self.adapter = adapter
        self.base = Dinov2(SIZE, DINOV2_BASE) if adapter.describer == "base" else None
        places = (torch.arange(self.columns) + 0.5) * PATCH / SIZE[0] - 0.5
        along = torch.exp(-((places / CENTRE_SPREAD) ** 2) / 2)
        self.centrality = nn.Buffer(torch.outer(along, along).flatten(), persistent=False)

    def patches(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Of each patch, (batch, patches, ...): the looks that sort it, and the features that describe it."""
        blocks = DESCRIBING_BLOCKS[self.adapter.describer]
        if self.base:
            (looks,), features = self.tapped(pixels, (SORTING_BLOCK,)), list(self.base.tapped(pixels, blocks))
        else:
            *features, last = self.tapped(pixels, blocks)
            looks, features = features[blocks.index(SORTING_BLOCK)], [*features, self.vit.norm(last)]
        return _standardised(looks), torch.cat([*map(_standardised, features)], dim=2)

    def forward(self, pixels: Tensor) -> Tensor:
        light = pixels.float()
        parts = self.adapter.pool(*self.patches(torch.cat([light, light.flip(2)])), self.centrality)
        both = parts[:, :KEPT_PARTS].reshape(2, -1, KEPT_PARTS, parts.shape[2])
        # Not `sum`: OpenVINO fuses that with the product that follows it, wrongly.
        return functional.normalize(self.adapter.project(both[0] + both[1]), dim=1)


def load_adapter(path: Path) -> tuple[Adapter, AdapterSettings]:
    def build(settings: AdapterSettings) -> Adapter:
        return Adapter(settings.dimensions, settings.describer, settings.nuisances).half()

    return load_checkpoint(path, AdapterSettings, build, "train adapter")


def _standardised(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens[:, 1:].float(), tokens.shape[2:])
