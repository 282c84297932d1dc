"""A whole vision transformer as a face embedder, as `train embedder` makes it."""

import json
from pathlib import Path
from typing import Any

import timm
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.errors import PanthootError
from panthoot_export.networks.backbones import IMAGENET, Normalise
from panthoot_export.networks.checkpoints import History, load_checkpoint, save_checkpoint, settings_in

SIZE = (224, 224)


class VitSettings(BaseModel, frozen=True):
    architecture: str


class Vit(nn.Module):
    """Gives the class token at unit length."""

    def __init__(
        self,
        name: str,
        *,
        pretrained: bool = False,
        drop_path: float = 0.0,
        layer_scale: float = 1.0,
        any_size: bool = True,
    ) -> None:
        """`name` is timm's. Every block gets a LayerScale, as in DINOv2, so that any such checkpoint has one layout."""
        super().__init__()
        options = {"img_size": SIZE, "dynamic_img_size": any_size, "num_classes": 0}
        try:
            self.vit: Any = timm.create_model(name, **options, init_values=layer_scale)
            if pretrained:
                self._take_weights(timm.create_model(name, pretrained=True, **options))
        except (RuntimeError, OSError, TypeError) as error:
            raise PanthootError(f"timm cannot make a vision transformer of {name}: {error}") from error
        if not isinstance(self.vit, timm.models.VisionTransformer) or self.vit.global_pool != "token":
            raise PanthootError(f"{name} is not a plain vision transformer with a class token.")
        for block in self.vit.blocks if drop_path else ():  # timm would raise the rate from 0 in the first block
            block.drop_path1 = block.drop_path2 = timm.layers.DropPath(drop_path)
        self.name = name
        self.patch: int = self.vit.patch_embed.patch_size[0]
        config = self.vit.pretrained_cfg
        self.normalise = Normalise(config.get("mean", IMAGENET[0]), config.get("std", IMAGENET[1]))

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.normalize(self.vit(self.normalise(pixels)), dim=1)

    def _take_weights(self, trained: nn.Module) -> None:
        scales = {key: value for key, value in self.vit.state_dict().items() if key.endswith(".gamma")}
        self.vit.load_state_dict(scales | trained.state_dict())


def save_vit(vit: Vit, path: Path, history: History | None = None) -> None:
    save_checkpoint(vit, VitSettings(architecture=vit.name), path, history)


def is_vit(path: Path) -> bool:
    return "architecture" in json.loads(settings_in(path) or "{}")


def load_vit(path: Path) -> Vit:
    return load_checkpoint(path, VitSettings, lambda each: Vit(each.architecture, any_size=False), "train embedder")[0]
