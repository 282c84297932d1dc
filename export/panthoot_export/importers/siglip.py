"""The starter's species model, SigLIP 2. Its text tower is three times the size of its image tower, and seldom used."""

from typing import Any

import open_clip
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.bundles.manifest import HubFile
from panthoot_export.graphs.weights import SourceFile
from panthoot_export.importers.timm import UnitEmbedder
from panthoot_export.source import CROP_STRETCH, Names, Source

ARCHITECTURE = "ViT-B-16-SigLIP2"
SIGLIP = HubFile(
    repository=f"timm/{ARCHITECTURE}",
    revision="eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
    filename="open_clip_model.safetensors",
)

SIZE = (224, 224)
GREY = (0.5, 0.5, 0.5)
"""The mean and the deviation of each channel."""

TOKENS = 64
PADDING = 0


class NameEmbedder(nn.Module):
    """From (batch, TOKENS) to the text vector at unit length."""

    def __init__(self, text: nn.Module) -> None:
        super().__init__()
        self.text = text

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.normalize(self.text(tokens.long()), dim=1)


def siglip_source() -> Source:
    whole = SourceFile.from_hub("siglip", SIGLIP)
    siglip: Any = open_clip.create_model(ARCHITECTURE, pretrained=str(whole.path)).eval()
    images = whole._replace(name="siglip-images.bin").only(lambda name: name.startswith("visual."))
    texts = whole._replace(name="siglip-texts.bin", on_demand=True).only(lambda name: name.startswith("text."))
    tokeniser = SourceFile.from_hub("siglip-tokeniser.json", SIGLIP.model_copy(update={"filename": "tokenizer.json"}))

    @torch.no_grad()
    def original(prompts: list[str]) -> Tensor:
        (words := Tokenizer.from_file(str(tokeniser.path))).enable_padding(length=TOKENS, pad_id=PADDING)
        tokens = [words.encode(open_clip.tokenizer.canonicalize_text(prompt)).ids for prompt in prompts]
        vectors: Tensor = siglip.encode_text(torch.tensor(tokens), normalize=True)
        return vectors

    return Source(
        UnitEmbedder(siglip.visual, GREY, GREY),
        SIZE,
        "Google's SigLIP 2 ViT-B/16",
        "Apache-2.0",
        {"max_stretch": CROP_STRETCH},
        {"": images},
        Names(
            NameEmbedder(siglip.text),
            tokeniser._replace(on_demand=True),
            TOKENS,
            PADDING,
            original,
            {"": texts},
            {"plain_words": True},
        ),
    )
