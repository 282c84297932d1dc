"""A whole bundle, from new models and those of another bundle. Every graph is checked against its source model."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch

from panthoot_core.bundles.manifest import MANIFEST, TITLE_WORD, Bundle, Manifest, NamesEntry, describe_file
from panthoot_core.engines.openvino import OpenVinoEngine
from panthoot_core.engines.parity import agreement, in_order, reference_input, reference_sample
from panthoot_core.errors import PanthootError
from panthoot_core.inference.name_vectors import encode_names
from panthoot_core.runtime.progress import progress
from panthoot_core.species.site_list import EVERYWHERE, shipped_taxa
from panthoot_core.species.zero_shot import SCENERY
from panthoot_core.vision.vectors import unit
from panthoot_export.graphs.fp16 import to_half
from panthoot_export.graphs.tracing import bind_weights, store_weights, trace_with
from panthoot_export.graphs.weights import SourceFile
from panthoot_export.int8 import add_int8
from panthoot_export.source import Names, Source, collapse_of, is_collapsed

LEAST_AGREEMENT = 0.9999

PROMPTS = (
    "a photo of a {}.",
    "a camera trap photo of a {}.",
    "a blurry photo of a {} in the wild.",
    "a black and white night photo of a {}.",
    "a photo of a {} in the forest.",
)

NAMES_ROLE = "species_names"

_TINTS = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]], np.uint8)[:, None, None]
"""They make four pictures of one, which any working embedder tells apart."""


def export_bundle(
    folder: Path,
    sources: Mapping[str, Source],
    base: Bundle | None,
    name: str,
    version: str | None,
    int8: Mapping[str, list[Path]] | None = None,
) -> Bundle:
    """Roles without a source are copied from `base`. `int8` has photos for the roles to calibrate.

    A failure leaves nothing behind.
    """
    if not all(re.fullmatch(TITLE_WORD, word) for word in (name, version or "0")):
        raise PanthootError("A bundle's name and version each need 1 to 100 printable characters.")
    if folder.exists() and any(folder.iterdir()):
        raise PanthootError(f"{folder} is not empty. Export into a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".export-") as temporary:
        (staging := Path(temporary, "bundle")).mkdir()
        entries, files = _carry_over(staging, base, sources) if base else ({}, {})
        for role, source in progress(sources.items(), "Exporting", len(sources)):
            for file in source.files:
                file.copy_into(staging)
                origin = {"hub": file.hub, "on_demand": file.on_demand}
                files[file.name] = describe_file(staging / file.name).model_copy(update=origin)
            entries[role] = _write_model(staging, role, source)
            if source.names:
                entries[NAMES_ROLE] = _write_names(staging, source.names)

        def described() -> Bundle:
            files.update({path.name: describe_file(path) for path in staging.iterdir() if path.name not in files})
            manifest = Manifest(name=name, version=version or "0", files=dict(sorted(files.items())), **entries)
            return Bundle(
                staging, manifest.model_copy(update={"version": version or manifest.digest(*manifest.files)[:8]})
            )

        for role, graph in add_int8(described(), int8) if int8 else ():
            files.pop(graph, None)  # it may have replaced one that was carried over
            entries[role]["graphs"]["int8"] = graph
        manifest = described().manifest
        (staging / MANIFEST).write_text(manifest.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    return Bundle(folder, manifest)


def _carry_over(folder: Path, base: Bundle, sources: Mapping[str, Source]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries of the roles that stay, and those of their files."""
    kept: dict[str, Any] = {role: entry for role, entry in base.manifest.models.items() if role not in sources}
    if "species_embedder" in kept:
        kept[NAMES_ROLE] = base.manifest.species_names
    files = {name: base.manifest.files[name] for entry in kept.values() for name in entry.files}
    for name in files:
        if name in base.manifest.needed_files or (base.folder / name).exists():
            shutil.copyfile(base.folder / name, folder / name)
    return {role: entry.model_dump() for role, entry in kept.items()}, files


def _write_model(folder: Path, role: str, source: Source) -> dict[str, Any]:
    waves = reference_input(source.size)
    pictures = np.concatenate([waves, 255 - waves[:, ::-1]])
    with torch.no_grad():
        expected = source.module.eval()(torch.from_numpy(pictures)).numpy()
        if role.endswith("embedder") and is_collapsed(source.module(torch.from_numpy(waves * _TINTS)).numpy()):
            raise collapse_of(f"The {role.replace('_', ' ')}")

    model = source.tracer(source.module, source.size)
    weights = _with_weights(model, folder, role, source.weights)
    graphs = {"fp32": f"{role}.fp32.onnx", "fp16": f"{role}.fp16.onnx"}
    onnx.save(to_half(model), folder / graphs["fp16"])
    del model.graph.value_info[:]
    onnx.save(model, folder / graphs["fp32"])
    output = OpenVinoEngine(folder / graphs["fp32"], "fp32").run(pictures)
    _require_agreement(role, in_order(output), in_order(expected))

    hashes = "".join(describe_file(folder / file).sha256 for file in (graphs["fp32"], *weights))
    return {
        "source": source.description,
        "licence": source.licence,
        "graphs": graphs,
        "weights": weights,
        "size": source.size,
        "fingerprint": hashlib.sha256(hashes.encode()).hexdigest()[:16],
        "reference": [float(f"{value:.5g}") for value in reference_sample(expected[:1]).tolist()],
        **({"dimensions": expected.shape[1]} if role.endswith("embedder") else {}),
        **source.fields,
    }


def _write_names(folder: Path, names: Names) -> NamesEntry:
    model = trace_with(names.module, "tokens", torch.zeros(2, names.tokens, dtype=torch.int32))
    entry = NamesEntry(
        graph=f"{NAMES_ROLE}.onnx",
        weights=_with_weights(model, folder, NAMES_ROLE, names.weights),
        tokeniser=names.tokeniser.name if isinstance(names.tokeniser, SourceFile) else f"{NAMES_ROLE}.tokeniser.json",
        tokens=names.tokens,
        padding=names.padding,
        prompts=PROMPTS,
        names=(*(taxon.name for taxon in (*EVERYWHERE, *shipped_taxa())), *SCENERY),
        vectors=f"{NAMES_ROLE}.npy",
        **names.fields,
    )
    if isinstance(names.tokeniser, bytes):
        (folder / entry.tokeniser).write_bytes(names.tokeniser)
    del model.graph.value_info[:]
    onnx.save(model, folder / entry.graph)
    expected = unit(names.original([prompt.format(entry.names[0]) for prompt in PROMPTS]).mean(dim=0).numpy())
    _require_agreement("text tower", encode_names(folder, entry, entry.names[:1])[0], expected)
    np.save(folder / entry.vectors, encode_names(folder, entry, entry.names).astype(np.float16))
    return entry


def _with_weights(model: onnx.ModelProto, folder: Path, role: str, files: Mapping[str, SourceFile]) -> tuple[str, ...]:
    """Move the weights out of the graph, and give the files that it then reads."""
    if not files:
        store_weights(model, own := folder / f"{role}.safetensors")
        files = {"": SourceFile(own.name, own)}
    bind_weights(model, folder, files)
    return tuple(file.name for file in files.values())


def _require_agreement(what: str, output: np.ndarray, expected: np.ndarray) -> None:
    if output.shape != expected.shape or not agreement(output, expected) >= LEAST_AGREEMENT:
        raise PanthootError(f"The exported {what} does not give its source model's outputs, so nothing was written.")
