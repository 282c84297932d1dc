"""A species list, and the CLIP text vectors by which a station labels animals without training."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import open_clip
import torch
from torch.nn import functional

from panthoot_core.boxes import Floats
from panthoot_core.bundle import Taxon
from panthoot_export.backbones import CLIP_ARCHITECTURE

STARTER_LIST = Path(__file__).with_name("species.csv")

PROMPTS = (
    "a photo of a {}.",
    "a camera trap photo of a {}.",
    "a blurry photo of a {} in the wild.",
    "a black and white night photo of a {}.",
    "a photo of a {} in the forest.",
)


def starter_taxa() -> tuple[Taxon, ...]:
    with STARTER_LIST.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return tuple(Taxon.model_validate({"name": name, "lineage": lineage}) for name, *lineage in rows)


@torch.no_grad()
def text_vectors(clip: Any, taxa: Sequence[Taxon]) -> Floats:  # noqa: ANN401
    """For each taxon, the mean direction of its prompts."""
    tokenise = open_clip.get_tokenizer(CLIP_ARCHITECTURE)
    prompts = (tokenise([prompt.format(taxon.name) for prompt in PROMPTS]) for taxon in taxa)
    means = torch.stack([clip.encode_text(tokens, normalize=True).mean(dim=0) for tokens in prompts])
    return functional.normalize(means, dim=1).numpy()
