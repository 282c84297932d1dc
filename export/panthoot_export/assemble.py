"""A whole bundle, from three small checkpoints and the starter's backbones."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import onnx
import torch

from panthoot_core.boxes import Size
from panthoot_core.bundle import (
    MANIFEST,
    Bundle,
    DetectorEntry,
    EmbedderEntry,
    FaceEmbedderEntry,
    Manifest,
    ModelEntry,
    NamesEntry,
    describe_file,
    reference_input,
    reference_sample,
)
from panthoot_core.engines import load_engine
from panthoot_core.errors import PanthootError
from panthoot_core.progress import progress
from panthoot_core.species.names import encode_names
from panthoot_core.species.site_list import EVERYWHERE, shipped_taxa
from panthoot_core.species.zero_shot import SCENERY
from panthoot_export import adapter, backbones, clip
from panthoot_export.graphs import bind_weights, trace, trace_with
from panthoot_export.half import to_half
from panthoot_export.head import DetectorNetwork, load_head

DINOV2_FILE = "dinov2.safetensors"
CLIP_FILE = "clip.safetensors"
TOKENISER_FILE = "tokenizer.json"

DETECTOR_STRETCH = 1.25
"""Enough for both 4:3 and 16:9 to fill the input; heads are trained on views stretched this far."""

CROP_STRETCH = 3.0

KEEP_SHARE = 0.5
"""A detection with this share of the starting score can continue a track."""

PARITY_TOLERANCE = 2e-3


class Checkpoints(NamedTuple):
    detector: Path
    face_detector: Path
    face_embedder: Path

    @classmethod
    def under(cls, folder: Path) -> Self:
        """As a bundle names them."""
        return cls(*(folder / f"{role}.safetensors" for role in cls._fields))


def export_bundle(
    folder: Path, checkpoints: Checkpoints, name: str, version: str, licence: str, species_model: str = "base"
) -> Bundle:
    """Write a bundle, and check that the CPU engine gives each graph's source outputs."""
    if folder.exists() and any(folder.iterdir()):
        raise PanthootError(f"{folder} is not empty. Export into a new folder.")
    _require_kinds(checkpoints.detector, ("animal", "person", "vehicle"))
    _require_kinds(checkpoints.face_detector, ("face",))
    adapter.load_adapter(checkpoints.face_embedder)
    folder.mkdir(parents=True, exist_ok=True)
    chosen = clip.CLIPS[species_model]
    from_hub = {DINOV2_FILE: backbones.DINOV2, CLIP_FILE: chosen.weights, TOKENISER_FILE: chosen.tokeniser}
    for file, source in from_hub.items():
        shutil.copyfile(backbones.weights_path(source), folder / file)
    for checkpoint, copy in zip(checkpoints, Checkpoints.under(folder), strict=True):
        shutil.copyfile(checkpoint, copy)

    towers = chosen.load()
    exports: dict[str, Callable[[Path, str], ModelEntry | NamesEntry]] = {
        "detector": _detector,
        "face_detector": _detector,
        "face_embedder": _face_embedder,
        "species_embedder": partial(_species_embedder, clip.SpeciesEmbedder(towers)),
        "species_names": partial(_species_names, clip.NameEmbedder(towers)),
    }
    models: dict[str, Any] = {role: exports[role](folder, role) for role in progress(exports, "Exporting graphs")}
    files = {path.name: describe_file(path, from_hub.get(path.name)) for path in sorted(folder.iterdir())}
    manifest = Manifest(name=name, version=version, licence=licence, files=files, **models)

    bundle = Bundle(folder, manifest)
    _check_parity(bundle)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")
    return bundle


def _require_kinds(checkpoint: Path, kinds: tuple[str, ...]) -> None:
    if (found := load_head(checkpoint)[1].kinds) != kinds:
        raise PanthootError(f"{checkpoint} finds {', '.join(found)}, but its role needs {', '.join(kinds)}.")


def _detector(folder: Path, role: str) -> DetectorEntry:
    head, settings = load_head(folder / f"{role}.safetensors")
    weights = {"backbone.vit.": DINOV2_FILE, "head.": f"{role}.safetensors"}
    common, _ = _write_graphs(folder, role, DetectorNetwork(head, settings.size), settings.size, weights)
    return DetectorEntry(
        **common,
        max_stretch=DETECTOR_STRETCH,
        kinds=settings.kinds,
        start_score=settings.start_score,
        keep_score=settings.start_score * KEEP_SHARE,
    )


def _face_embedder(folder: Path, role: str) -> FaceEmbedderEntry:
    trained, settings = adapter.load_adapter(folder / f"{role}.safetensors")
    weights = {"vit.": DINOV2_FILE, "adapter.": f"{role}.safetensors"}
    common, _ = _write_graphs(folder, role, adapter.FaceEmbedder(trained), adapter.SIZE, weights)
    return FaceEmbedderEntry(**common, **settings.model_dump(), max_stretch=CROP_STRETCH)


def _species_embedder(module: torch.nn.Module, folder: Path, role: str) -> EmbedderEntry:
    common, dimensions = _write_graphs(folder, role, module, clip.SIZE, {"": CLIP_FILE})
    return EmbedderEntry(**common, max_stretch=CROP_STRETCH, dimensions=dimensions)


def _species_names(module: torch.nn.Module, folder: Path, role: str) -> NamesEntry:
    entry = NamesEntry(
        graph=f"{role}.onnx",
        tokeniser=TOKENISER_FILE,
        tokens=clip.TOKENS,
        prompts=clip.PROMPTS,
        names=(*(taxon.name for taxon in (*EVERYWHERE, *shipped_taxa())), *SCENERY),
        vectors=f"{role}.npy",
    )
    model = trace_with(module, "tokens", torch.zeros(2, clip.TOKENS, dtype=torch.int32))
    bind_weights(model, folder, {"": CLIP_FILE})
    del model.graph.value_info[:]
    onnx.save(model, folder / entry.graph)
    np.save(folder / entry.vectors, encode_names(folder, entry, entry.names).astype(np.float16))
    return entry


def _write_graphs(
    folder: Path, role: str, module: torch.nn.Module, size: Size, weights: dict[str, str]
) -> tuple[dict[str, Any], int]:
    """Gives the fields that every model's entry has, and the length of the output's last axis."""
    model = trace(module, size)
    bind_weights(model, folder, weights)
    graphs = {"fp32": f"{role}.fp32.onnx", "fp16": f"{role}.fp16.onnx"}
    onnx.save(to_half(model), folder / graphs["fp16"])
    del model.graph.value_info[:]
    onnx.save(model, folder / graphs["fp32"])

    hashes = "".join(describe_file(folder / file).sha256 for file in (graphs["fp32"], *weights.values()))
    with torch.no_grad():
        output = module(torch.from_numpy(reference_input(size))).numpy()
    return {
        "graphs": graphs,
        "size": size,
        "fingerprint": hashlib.sha256(hashes.encode()).hexdigest()[:16],
        "reference": [round(value, 5) for value in reference_sample(output).tolist()],
    }, output.shape[-1]


def _check_parity(bundle: Bundle) -> None:
    for role, entry in bundle.manifest.models.items():
        output = load_engine(bundle, entry, "fp32").run(reference_input(entry.size))
        if not np.allclose(reference_sample(output), entry.reference, atol=PARITY_TOLERANCE):
            raise PanthootError(
                f"The exported {role} does not give its source model's outputs; no manifest was written."
            )
