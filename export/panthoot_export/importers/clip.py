"""The paper's CLIP, whose graphs read the hub's own file: one tower embeds animals' crops, the other names."""

from typing import Any

import open_clip
import torch
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.bundles.manifest import HubFile
from panthoot_export.graphs.weights import SourceFile
from panthoot_export.importers.timm import UnitEmbedder
from panthoot_export.source import CROP_STRETCH, Names, Source

SIZE = (224, 224)

TOKENS = 24
"""Of CLIP's 77. Attention only looks back, so leaving out the padding changes nothing but the time."""

ARCHITECTURE = "ViT-L-14-quickgelu"
CLIP = HubFile(
    repository="timm/vit_large_patch14_clip_224.openai",
    revision="18d0535469bb561bf468d76c1d73aa35156c922b",
    filename="open_clip_model.safetensors",
)


def clip_tokeniser() -> SourceFile:
    return SourceFile.from_hub("tokenizer.json", CLIP.model_copy(update={"filename": "tokenizer.json"}))


def clip_source() -> Source:
    weights = {"": SourceFile.from_hub("clip.safetensors", CLIP)}
    clip = open_clip.create_model(ARCHITECTURE, pretrained=str(weights[""].path)).eval()

    @torch.no_grad()
    def original(texts: list[str]) -> Tensor:
        vectors: Tensor = clip.encode_text(open_clip.get_tokenizer(ARCHITECTURE)(texts), normalize=True)
        return vectors

    return Source(
        UnitEmbedder(clip.visual, open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD),
        SIZE,
        "OpenAI's CLIP ViT-L-14",
        "MIT",
        {"max_stretch": CROP_STRETCH},
        weights,
        Names(NameEmbedder(clip), clip_tokeniser(), TOKENS, 0, original, weights),
    )


class NameEmbedder(nn.Module):
    """From (batch, TOKENS) to the text vector at unit length."""

    def __init__(self, clip: Any) -> None:  # noqa: ANN401  (open_clip is untyped)
        super().__init__()
        self.token_embedding, self.positional_embedding = clip.token_embedding, clip.positional_embedding
        self.transformer, self.ln_final, self.text_projection = clip.transformer, clip.ln_final, clip.text_projection
        self.mask = nn.Buffer(clip.attn_mask[:TOKENS, :TOKENS].clone(), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        words = self.transformer(self.token_embedding(tokens) + self.positional_embedding[:TOKENS], attn_mask=self.mask)
        is_end = tokens == self.token_embedding.num_embeddings - 1
        return functional.normalize((self.ln_final(words) * is_end[..., None]).sum(dim=1) @ self.text_projection, dim=1)
