"""The frozen backbone's features of every training view, computed once and kept on disk."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnx
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from panthoot_core.engines.openvino import OpenVinoEngine
from panthoot_core.runtime.progress import progress
from panthoot_core.vision.boxes import Size
from panthoot_core.vision.pictures import Pixels
from panthoot_export.graphs.tracing import trace
from panthoot_export.networks.backbones import PATCH, PatchFeatures
from panthoot_training.detection.loss import IGNORED, Truth
from panthoot_training.detection.photos import IGNORE, LabelledPhoto
from panthoot_training.detection.recipes import Recipe
from panthoot_training.detection.views import View, ViewMaker
from panthoot_training.device import DEVICE

SHARD_VIEWS = 100


class Example(NamedTuple):
    features: Tensor
    truth: Truth


def make_examples(photos: Sequence[LabelledPhoto], recipe: Recipe, work: Path) -> list[Example]:
    """Views are stored in shards, so an interrupted run resumes, and a longer one reuses a shorter."""
    inputs = repr((photos, replace(recipe, views=0, epochs=0, start_score=0))).encode()
    folder = work / hashlib.sha256(inputs).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    examples = []
    for start in progress(range(0, recipe.views, SHARD_VIEWS), "Computing features"):
        count = min(SHARD_VIEWS, recipe.views - start)
        shard = folder / f"{start:06}+{count}.safetensors"
        if not shard.exists():
            maker = ViewMaker(photos, recipe, seed=start)
            views = [maker.make() for _ in range(count)]
            _save([_example(view, recipe) for view in views], shard)
        examples += _load(shard, count)
    return examples


@cache
def _backbone(size: Size) -> Callable[[Pixels], Tensor]:
    """From a batch of pictures to their features. On a CPU the compiled engine is nearly twice as fast."""
    module = PatchFeatures(size).to(DEVICE)
    if DEVICE.type == "cuda":
        return lambda pixels: module(torch.tensor(pixels, device=DEVICE)).cpu()
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        onnx.save(trace(module, size), graph := Path(folder, "backbone.onnx"))
        engine = OpenVinoEngine(graph, "fastest")
    return lambda pixels: torch.from_numpy(engine.run(pixels).astype(np.float16))


def _example(view: View, recipe: Recipe) -> Example:
    corners = torch.tensor([label.box.corners(view.picture.size) for label in view.labels]).reshape(-1, 4) / PATCH
    classes = [IGNORED if label.kind == IGNORE else recipe.kinds.index(label.kind) for label in view.labels]
    truth = Truth(corners.float(), torch.tensor(classes, dtype=torch.long))
    return Example(_backbone(view.picture.size)(np.asarray(view.picture)[None])[0].half(), truth)


def _save(examples: list[Example], shard: Path) -> None:
    parts = {f"{n}.{k}": part for n, e in enumerate(examples) for k, part in enumerate((e.features, *e.truth))}
    save_file(parts, unfinished := shard.with_suffix(".part"))
    unfinished.replace(shard)


def _load(shard: Path, count: int) -> list[Example]:
    parts = load_file(shard)
    return [Example(parts[f"{n}.0"], Truth(parts[f"{n}.1"], parts[f"{n}.2"])) for n in range(count)]
