"""Detectors that the ultralytics package loads, such as MegaDetector v1000 sorrel and larch, and v6."""

import math
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from ultralytics.nn.modules import RTDETRDecoder
from ultralytics.nn.tasks import load_checkpoint
from ultralytics.utils import patches

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Size
from panthoot_export.importers import existing
from panthoot_export.source import ANY_STRETCH, Source, as_guesses, detector_fields

# Importing ultralytics replaces this with a version that tries to install a package whenever a picture is bad.
Image.open = patches._image_open

LICENCE = "AGPL-3.0"

START_SCORE = 0.3
"""The upper end of what MegaDetector's users take as a detection."""

NMS_IOU = 0.45
"""MegaDetector's. ultralytics' own 0.7 leaves more animals with two boxes."""

STRIDE = 32
PHOTO_SHAPE = 3 / 4
"""The input's height over its width: a photo's, so that neither a photo nor a clip is scaled down further."""

_ALIASES = {"human": "person"}


class _Yolo(nn.Module):
    def __init__(self, network: nn.Module, columns: list[int], size: Size) -> None:
        super().__init__()
        self.network, self.columns, self.size = network, columns, size

    def forward(self, pixels: Tensor) -> Tensor:
        rows = self.network(_light(pixels))[0].transpose(1, 2)
        return as_guesses(rows[..., :4], rows[..., 4:][..., self.columns], self.size)


class _RtDetr(_Yolo):
    def forward(self, pixels: Tensor) -> Tensor:
        boxes, logits, *_ = self.network(_light(pixels))[1]
        return as_guesses(boxes[0], logits[0].sigmoid()[..., self.columns], (1, 1))


def detector(named: str, size: Size | None) -> Source:
    return _read(named, size, ("animal", "person", "vehicle"), {})


def face_detector(named: str, size: Size | None) -> Source:
    return _read(named, size, ("face",), {"whole_frame": True})


def _read(named: str, size: Size | None, kinds: tuple[str, ...], more: dict[str, Any]) -> Source:
    """The file is a pickle, which can run any code; the user has named it."""
    path = existing(named)
    try:
        network, _ = load_checkpoint(path)
    except Exception as error:  # unpickling can raise anything
        raise PanthootError(f"ultralytics cannot load {path}: {error}") from error
    if network.task != "detect":
        raise PanthootError(f"{path} is a model for the task {network.task!r}, not a detector.")
    names = [_ALIASES.get(name.lower(), name.lower()) for name in _class_names(network)]
    names = list(kinds) if len(names) == len(kinds) == 1 else names
    if kinds[0] not in names or not set(names) <= set(kinds):
        raise PanthootError(f"{path} finds {', '.join(names[:8])}; this role takes the classes {', '.join(kinds)}.")
    found = tuple(kind for kind in kinds if kind in names)

    side = int(torch.tensor(network.args["imgsz"]).max())
    is_detr = isinstance(network.model[-1], RTDETRDecoder)
    size = size or (_padded(side), _padded(side if is_detr else side * PHOTO_SHAPE))
    if any(each % STRIDE for each in size):
        raise PanthootError(f"Both sides of this detector's input must be multiples of {STRIDE}.")
    if not is_detr:
        network.end2end = False
        network.model[-1].dynamic = True  # or it would keep the anchors of the first picture that it saw
    module = (_RtDetr if is_detr else _Yolo)(network.fuse(verbose=False), list(map(names.index, found)), size)
    # RT-DETR is trained on stretched pictures, and gives each thing once.
    fields = detector_fields(found, START_SCORE, ANY_STRETCH if is_detr else 1.0)
    fields |= {"nms_iou": 1.0 if is_detr else NMS_IOU, **more}
    return Source(module, size, f"ultralytics' {path.name}", LICENCE, fields)


def _class_names(network: Any) -> list[str]:  # noqa: ANN401  (ultralytics' models are untyped)
    names = network.names
    return [names[number] for number in range(len(names))]


def _padded(pixels: float) -> int:
    return math.ceil(pixels / STRIDE) * STRIDE


def _light(pixels: Tensor) -> Tensor:
    return pixels.float().permute(0, 3, 1, 2) / 255
