"""ChimpUFE (Iashin et al., 2025): a DINOv2 ViT-B/14 face embedder, and a YOLOX-X that finds faces in a whole frame."""

import re
from pathlib import Path
from pickle import UnpicklingError

import timm
import torch
from torch import Tensor, nn

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Size
from panthoot_export.importers import existing
from panthoot_export.importers.timm import UnitEmbedder, as_face_embedder
from panthoot_export.networks.backbones import IMAGENET
from panthoot_export.source import Source, as_guesses, detector_fields, load_strictly

LICENCE = "CC-BY-NC-SA-4.0"

EMBEDDER_SIZE = (224, 224)
DETECTOR_SIZE = (1440, 800)

# As in its own demonstration.
START_SCORE = 0.6
NMS_IOU = 0.7

_ONLY_FOR_TRAINING = ("dino_head.", "ibot_head.", "backbone.mask_token")


def face_embedder(named: str, _size: Size | None) -> Source:
    weights = _read(path := existing(named), "teacher")
    network = timm.create_model("vit_base_patch14_dinov2", img_size=EMBEDDER_SIZE)
    # Its blocks were saved in chunks of three, so block 4 is `blocks.1.4`.
    remapped = {
        re.sub(r"^blocks\.\d+\.(?=\d+\.)", "blocks.", key.removeprefix("backbone.")): tensor
        for key, tensor in weights.items()
        if not key.startswith(_ONLY_FOR_TRAINING)
    }
    load_strictly(network, remapped, path)
    return as_face_embedder(UnitEmbedder(network, *IMAGENET), EMBEDDER_SIZE, f"ChimpUFE's {path.name}", LICENCE)


class _Yolox(nn.Module):
    def __init__(self, network: nn.Module, size: Size) -> None:
        super().__init__()
        self.network = network
        self.size = size

    def forward(self, pixels: Tensor) -> Tensor:
        """The network takes BGR from 0 to 255."""
        rows = self.network(pixels.float().flip(3).permute(0, 3, 1, 2))
        return as_guesses(rows[..., :4], rows[..., 4:5] * rows[..., 5:], self.size)


def face_detector(named: str, size: Size | None) -> Source:
    from yolox.config import YoloxX

    weights, size = _read(path := existing(named), "model"), size or DETECTOR_SIZE
    if any(side % 32 for side in size):
        raise PanthootError("Both sides of this detector's input must be multiples of 32.")
    config = YoloxX()
    config.num_classes = 1
    load_strictly(network := config.get_model().eval(), weights, path)
    # Its boxes hold the whole head, and its embedder was trained on them as they are.
    fields = detector_fields(("face",), START_SCORE, 1.0) | {"nms_iou": NMS_IOU, "whole_frame": True, "head": 1.0}
    return Source(_Yolox(network, size), size, f"ChimpUFE's {path.name}", LICENCE, fields)


def _read(path: Path, part: str) -> dict[str, Tensor]:
    """Only tensors are unpickled, so the file can run no code."""
    try:
        return dict(torch.load(path, "cpu", weights_only=True)[part])
    except (UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError) as error:
        raise PanthootError(
            f"{path} is not that ChimpUFE checkpoint: it should hold nothing but tensors, under {part!r}."
        ) from error
