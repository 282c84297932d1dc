"""This project's checkpoints, from `panthoot train`."""

from dataclasses import replace
from pathlib import Path

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Size
from panthoot_export.graphs.weights import SourceFile
from panthoot_export.importers import existing
from panthoot_export.importers.timm import as_face_embedder
from panthoot_export.networks import adapter, backbones
from panthoot_export.networks.checkpoints import history_in
from panthoot_export.networks.head import DetectorNetwork, load_head
from panthoot_export.networks.vit import SIZE, is_vit, load_vit
from panthoot_export.source import CROP_STRETCH, UNSTATED, Source, collapse_of, detector_fields

DETECTOR_STRETCH = 1.25
"""Enough for both 4:3 and 16:9 to fill the input; heads are trained on views stretched this far."""


def detector(named: str, size: Size | None) -> Source:
    return _head(named, size, "detector", ("animal", "person", "vehicle"))


def face_detector(named: str, size: Size | None) -> Source:
    return _head(named, size, "face_detector", ("face",))


def face_embedder(named: str, _size: Size | None) -> Source:
    path = existing(named)
    return _with_history(_vit(path) if is_vit(path) else _adapter(path), path)


def _with_history(source: Source, path: Path) -> Source:
    if (history := history_in(path)).collapsed:
        raise collapse_of(path)
    return replace(
        source,
        description=", after ".join(filter(None, [source.description, history.remark])),
        licence=history.licence,
        fields={**source.fields, "trained_on": history.trained_on or None},
    )


def _vit(path: Path) -> Source:
    network = load_vit(path)
    return as_face_embedder(network, SIZE, f"a trained {network.name}", UNSTATED)


def _adapter(path: Path) -> Source:
    trained, settings = adapter.load_adapter(path)
    weights = {"vit.": _dinov2(), "adapter.": SourceFile("face_embedder.safetensors", path)}
    has_base = settings.describer == "base"
    return Source(
        adapter.FaceEmbedder(trained),
        adapter.SIZE,
        "an adapter on DINOv2-S" + " and the first half of DINOv2-B" * has_base,
        UNSTATED,
        {**settings.thresholds, "max_stretch": CROP_STRETCH},
        weights | ({"base.vit.": _half_of_dinov2_base()} if has_base else {}),
    )


def _head(named: str, size: Size | None, role: str, kinds: tuple[str, ...]) -> Source:
    head, settings = load_head(path := existing(named))
    if settings.kinds != kinds:
        raise PanthootError(f"{path} finds {', '.join(settings.kinds)}, but its role needs {', '.join(kinds)}.")
    size = size or settings.size
    if any(side % backbones.PATCH for side in size):
        raise PanthootError(f"Both sides of this detector's input must be multiples of {backbones.PATCH}.")
    source = Source(
        DetectorNetwork(head, size),
        size,
        "a head on DINOv2-S",
        UNSTATED,
        detector_fields(kinds, settings.start_score, DETECTOR_STRETCH),
        {"backbone.vit.": _dinov2(), "head.": SourceFile(f"{role}.safetensors", path)},
    )
    return _with_history(source, path)


def _dinov2() -> SourceFile:
    return SourceFile.from_hub("dinov2.safetensors", backbones.DINOV2)


def _half_of_dinov2_base() -> SourceFile:
    def is_read(tensor: str) -> bool:
        return not tensor.startswith("blocks.") or int(tensor.split(".")[1]) <= max(adapter.DESCRIBING_BLOCKS["base"])

    return SourceFile.from_hub("dinov2-base.bin", backbones.DINOV2_BASE).only(is_read)
