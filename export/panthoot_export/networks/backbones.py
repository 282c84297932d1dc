"""DINOv2, as modules that take uint8 RGB of shape (batch, height, width, 3)."""

from collections.abc import Iterator
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.bundles.manifest import HubFile
from panthoot_core.vision.boxes import Size
from panthoot_export.graphs.weights import weights_path

DINOV2 = HubFile(
    repository="timm/vit_small_patch14_dinov2.lvd142m",
    revision="4610ca143709d58a633b6397a74412c2c3842454",
    filename="model.safetensors",
)

DINOV2_BASE = HubFile(
    repository="timm/vit_base_patch14_dinov2.lvd142m",
    revision="4685c99dabffe5affac90bd99dbffd25801ae58d",
    filename="model.safetensors",
)

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""Mean and deviation of each channel."""

PATCH = 14
"""Pixels along one side of a DINOv2 patch."""

CHANNELS = 384

TAPPED_BLOCKS = (5, 8, 11)
"""The blocks that detection heads read: early ones know where edges are, late ones what a thing is."""

PATCH_CHANNELS = CHANNELS * len(TAPPED_BLOCKS)


class Normalise(nn.Module):
    def __init__(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.deviation = nn.Buffer(255 * torch.tensor(deviation).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        # The cast comes first, because TensorRT refuses any other operation on uint8.
        return (pixels.float().permute(0, 3, 1, 2) - self.mean) / self.deviation


class Dinov2(nn.Module):
    """Frozen DINOv2 at a fixed input size.

    Position embeddings are resampled by two matrix products inside the graph, so that every weight stays
    exactly as the hub's file holds it. Engines fold the products into a constant.
    """

    def __init__(self, size: Size, weights: HubFile = DINOV2) -> None:
        super().__init__()
        self.vit: Any = timm.create_model(weights.repository.removeprefix("timm/"), pretrained=False)
        self.vit.load_state_dict(load_file(weights_path(weights)))
        self.vit.requires_grad_(False).eval()
        self.normalise = Normalise(*IMAGENET)
        self.columns, self.rows = size[0] // PATCH, size[1] // PATCH
        self.trained_side = self.vit.patch_embed.grid_size[0]
        self.across = nn.Buffer(_resampling(self.trained_side, self.columns), persistent=False)
        self.down = nn.Buffer(_resampling(self.trained_side, self.rows), persistent=False)

    def tokens(self, pixels: Tensor) -> Tensor:
        side = self.trained_side
        grid = self.down @ self.vit.pos_embed[0, 1:].reshape(side, -1)
        positions = (self.across @ grid.reshape(self.rows, side, -1)).flatten(0, 1)
        patches = self.vit.patch_embed.proj(self.normalise(pixels)).flatten(2).transpose(1, 2)
        class_token = (self.vit.cls_token + self.vit.pos_embed[:, :1]).expand(patches.shape[0], -1, -1)
        return torch.cat([class_token, patches + positions], dim=1)

    def tapped(self, pixels: Tensor, blocks: tuple[int, ...]) -> Iterator[Tensor]:
        """The tokens after each of these blocks."""
        tokens = self.tokens(pixels)
        for index, block in enumerate(self.vit.blocks[: max(blocks) + 1]):
            tokens = block(tokens)
            if index in blocks:
                yield tokens


class PatchFeatures(Dinov2):
    """Gives (batch, rows, columns, PATCH_CHANNELS)."""

    def forward(self, pixels: Tensor) -> Tensor:
        tapped = [self.vit.norm(tokens)[:, 1:] for tokens in self.tapped(pixels, TAPPED_BLOCKS)]
        return torch.cat(tapped, dim=2).reshape(-1, self.rows, self.columns, PATCH_CHANNELS)


def _resampling(old: int, new: int) -> Tensor:
    """The (new, old) matrix of antialiased bicubic interpolation along one axis."""
    return functional.interpolate(torch.eye(old)[None, None], (new, old), mode="bicubic", antialias=True)[0, 0]
