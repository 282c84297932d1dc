"""The starter's CLIPs, whose graphs read the hub's own files: one tower embeds animals' crops, the other names."""

from typing import Any, NamedTuple

import open_clip
import torch
from torch import Tensor, nn
from torch.nn import functional

from panthoot_core.bundle import HubFile
from panthoot_export.backbones import weights_path
from panthoot_export.importers.timm import UnitEmbedder
from panthoot_export.source import CROP_STRETCH, Names, Source, SourceFile

SIZE = (224, 224)

TOKENS = 24
"""Of CLIP's 77. Attention only looks back, so leaving out the padding changes nothing but the time."""


class Clip(NamedTuple):
    architecture: str
    weights: HubFile

    @property
    def tokeniser(self) -> SourceFile:
        source = self.weights.model_copy(update={"filename": "tokenizer.json"})
        return SourceFile(source.filename, weights_path(source), source)

    def source(self) -> Source:
        path = weights_path(self.weights)
        clip = open_clip.create_model(self.architecture, pretrained=str(path)).eval()

        @torch.no_grad()
        def original(texts: list[str]) -> Tensor:
            vectors: Tensor = clip.encode_text(open_clip.get_tokenizer(self.architecture)(texts), normalize=True)
            return vectors

        return Source(
            UnitEmbedder(clip.visual, open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD),
            SIZE,
            f"OpenAI's CLIP {self.architecture.removesuffix('-quickgelu')}",
            "MIT",
            {"max_stretch": CROP_STRETCH},
            {"": SourceFile("clip.safetensors", path, self.weights)},
            Names(NameEmbedder(clip), self.tokeniser, TOKENS, 0, original),
        )


def _from_hub(model: str, revision: str) -> HubFile:
    return HubFile(
        repository=f"timm/{model}_clip_224.openai", revision=revision, filename="open_clip_model.safetensors"
    )


CLIPS = {
    "base": Clip("ViT-B-32-quickgelu", _from_hub("vit_base_patch32", "a6f597a30f7b82c51704746581f9a4e41421e878")),
    "large": Clip("ViT-L-14-quickgelu", _from_hub("vit_large_patch14", "18d0535469bb561bf468d76c1d73aa35156c922b")),
}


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
