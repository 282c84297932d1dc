"""Whole bundles of very small networks, which load in a moment."""

from functools import cache

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from panthoot_core.bundles.manifest import MANIFEST, Bundle, Manifest, NamesEntry, describe_file
from panthoot_core.engines.parity import reference_input, reference_sample
from panthoot_core.species.site_list import EVERYWHERE, shipped_taxa
from panthoot_core.species.zero_shot import SCENERY
from panthoot_export.graphs.fp16 import to_half
from panthoot_export.graphs.tracing import trace
from panthoot_export.source import UNMEASURED_COSINES, detector_fields

SIZE = (16, 12)
NAMES = (*(taxon.name for taxon in (*EVERYWHERE, *shipped_taxa())), *SCENERY)


class Embedder(nn.Module):
    def __init__(self, dimensions):
        super().__init__()
        torch.manual_seed(dimensions)
        self.linear = nn.Linear(SIZE[0] * SIZE[1] * 3, dimensions)

    def forward(self, pixels):
        return functional.normalize(self.linear(pixels.float().flatten(1) / 255 - 0.5), dim=1)


class Seer(nn.Module):
    """Sees one thing in the middle of any picture."""

    def forward(self, pixels):
        return pixels.float().mean(dim=(1, 2, 3))[:, None, None] * 1e-5 + torch.tensor([0.3, 0.3, 0.4, 0.4, 0.9])


@cache
def _traced(dimensions):
    module = Embedder(dimensions) if dimensions else Seer()
    return trace(module, SIZE), module(torch.from_numpy(reference_input(SIZE))).detach().numpy()


def tiny_bundle(folder, name="tiny", faces=8, ballast=0, **changes):
    """Every picture shows it one chimpanzee with a face, whose vector has `faces` values."""
    folder.mkdir(parents=True)
    (folder / "ballast").write_bytes(np.random.default_rng(faces).bytes(ballast))

    def entry(role, dimensions, /, **fields):
        graph, output = _traced(dimensions)
        graphs = {precision: f"{role}.{precision}.onnx" for precision in ("fp32", "fp16")}
        onnx.save(graph, folder / graphs["fp32"])
        onnx.save(to_half(graph), folder / graphs["fp16"])
        common = {"source": "tiny", "licence": "CC0", "graphs": graphs, "weights": ["ballast"], "size": SIZE}
        return common | {"fingerprint": f"{role}-{dimensions}", "reference": reference_sample(output).tolist()} | fields

    # The names' vectors are zero, but for one that every plain picture is near.
    grey = Embedder(6)(torch.full((1, SIZE[1], SIZE[0], 3), 40, dtype=torch.uint8)).detach().numpy()
    np.save(folder / "names.npy", np.equal(NAMES, "chimpanzee")[:, None] * grey)
    names = {"graph": "ballast", "tokeniser": "ballast", "weights": (), "tokens": 1, "prompts": ()}
    embedder = {"max_stretch": 3}
    entries = {
        "detector": entry("detector", 0, **detector_fields(("animal",), 0.5, 9)),
        "face_detector": entry("face_detector", 0, **detector_fields(("face",), 0.5, 9)),
        "face_embedder": entry("face_embedder", faces, dimensions=faces, **embedder, **UNMEASURED_COSINES),
        "species_embedder": entry("species_embedder", 6, dimensions=6, **embedder),
        "species_names": NamesEntry(**names, names=NAMES, vectors="names.npy"),
    }
    entries |= {role: entries[role] | fields for role, fields in changes.items()}
    files = {path.name: describe_file(path) for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_text(Manifest(name=name, version="1", files=files, **entries).model_dump_json())
    return Bundle.open(folder)
