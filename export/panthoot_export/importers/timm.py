"""Any of timm's vision transformers, as a face embedder."""

from typing import Any

import timm
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.errors import PanthootError
from panthoot_core.inference.faces import CROP_PIXELS
from panthoot_core.vision.boxes import Size
from panthoot_export.networks.backbones import Normalise
from panthoot_export.source import CROP_STRETCH, UNMEASURED_COSINES, UNSTATED, Source


class UnitEmbedder(nn.Module):
    """Gives a network's vector at unit length."""

    def __init__(self, network: nn.Module, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.visual = network
        self.normalise = Normalise(mean, deviation)

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.normalize(self.visual(self.normalise(pixels)), dim=1)


def face_embedder(name: str, _size: Size | None) -> Source:
    """`name` is as timm takes it: its own, `hf-hub:REPOSITORY` or `local-dir:FOLDER`."""
    try:
        network: Any = timm.create_model(name, pretrained=True, pretrained_strict=True)
    except (RuntimeError, OSError, ValueError) as error:
        raise PanthootError(f"timm cannot load {name}: {error}") from error
    network.reset_classifier(0)
    config = timm.data.resolve_model_data_config(network)
    size = config["input_size"][2], config["input_size"][1]
    if max(size) > CROP_PIXELS and isinstance(network, timm.models.VisionTransformer):
        side = CROP_PIXELS - CROP_PIXELS % network.patch_embed.patch_size[0]
        network.set_input_size(size := (side, side))  # no crop is larger
    licence = network.pretrained_cfg.get("license") or UNSTATED
    return as_face_embedder(
        UnitEmbedder(network, config["mean"], config["std"]), size, f"timm's {short_name(name)}", licence
    )


def as_face_embedder(module: nn.Module, size: Size, description: str, licence: str) -> Source:
    return Source(module, size, description, licence, {"max_stretch": CROP_STRETCH, **UNMEASURED_COSINES})


def short_name(name: str) -> str:
    """Without the folders of the machine that exported."""
    return name.rstrip("/").rpartition("/")[2]
