"""The small trained part of a detector, and its checkpoint file."""

from pathlib import Path

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from panthoot_core.vision.boxes import Size
from panthoot_export.networks.backbones import PATCH_CHANNELS, PatchFeatures
from panthoot_export.networks.checkpoints import load_checkpoint

WIDTH = 128
BOTTLENECK = 48

DILATIONS = (1, 2, 4, 8, 1)
"""Together they reach 16 patches each way, so a patch on a large animal sees where the animal ends."""


class HeadSettings(BaseModel, frozen=True):
    kinds: tuple[str, ...]
    size: Size
    start_score: float


class Head(nn.Module):
    """Each patch guesses the box and kind of the thing that it lies on."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Linear(PATCH_CHANNELS, WIDTH), nn.ReLU())
        self.context = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(WIDTH, BOTTLENECK, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm2d(BOTTLENECK),
                nn.ReLU(),
                nn.Conv2d(BOTTLENECK, WIDTH, 1),
            )
            for dilation in DILATIONS
        )
        self.edges = nn.Linear(WIDTH, 4)
        self.kinds = nn.Linear(WIDTH, kinds)
        nn.init.constant_(self.edges.bias, 1.0)
        nn.init.constant_(self.kinds.bias, -4.6)  # start from "1% of patches lie on something"

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Corners in patches, (batch, patches, 4), and logits, (batch, patches, kinds)."""
        grid = self.reduce(features).permute(0, 3, 1, 2)
        for block in self.context:
            grid = grid + block(grid)
        patches = grid.permute(0, 2, 3, 1).flatten(1, 2).relu()
        # An edge may lie up to half a patch behind the centre, for things smaller than a patch.
        reach = self.edges(patches).clamp(max=5.0).exp() - 0.5
        centres = patch_centres(features)
        return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=2), self.kinds(patches)

    def guesses(self, features: Tensor) -> Tensor:
        """What a bundle's detector gives: x, y, width and height as fractions, then a score per kind."""
        corners, logits = self(features)
        corners = corners / corners.new_tensor([features.shape[2], features.shape[1]] * 2)
        return torch.cat([corners[..., :2], corners[..., 2:] - corners[..., :2], logits.sigmoid()], dim=2)


class DetectorNetwork(nn.Module):
    def __init__(self, head: Head, size: Size) -> None:
        super().__init__()
        self.backbone = PatchFeatures(size)
        self.head = head

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head.guesses(self.backbone(pixels))


def patch_centres(features: Tensor) -> Tensor:
    """The x and y of each patch, row by row."""
    rows, columns = features.shape[1:3]
    centres = [[x + 0.5, y + 0.5] for y in range(rows) for x in range(columns)]
    return torch.tensor(centres, device=features.device)


def load_head(path: Path) -> tuple[Head, HeadSettings]:
    return load_checkpoint(path, HeadSettings, lambda settings: Head(len(settings.kinds)), "train detector")
