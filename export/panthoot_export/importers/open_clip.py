"""Any open_clip model: both towers for species, or the image tower for faces."""

from typing import Any

import open_clip
import torch
from torch import Tensor, nn

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Size
from panthoot_export.importers.clip import clip_tokeniser
from panthoot_export.importers.timm import UnitEmbedder, as_face_embedder, short_name
from panthoot_export.source import CROP_STRETCH, UNSTATED, Names, Source


class _TextTower(nn.Module):
    def __init__(self, clip: nn.Module) -> None:
        super().__init__()
        self.clip: Any = clip

    def forward(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self.clip.encode_text(tokens.long(), normalize=True)
        return vectors


def face_embedder(named: str, _size: Size | None) -> Source:
    _, module, size = _load(named)
    return as_face_embedder(module, size, f"open_clip's {short_name(named)}", UNSTATED)


def species_embedder(named: str, _size: Size | None) -> Source:
    clip, module, size = _load(named)
    tokeniser = open_clip.get_tokenizer(_parts(named)[0])

    def original(texts: list[str]) -> Tensor:
        with torch.no_grad():
            return _TextTower(clip).forward(tokeniser(texts))

    if isinstance(tokeniser, open_clip.SimpleTokenizer):
        names = Names(_TextTower(clip), clip_tokeniser(), tokeniser.context_length, 0, original)
    else:
        written = _as_cleaning(tokeniser).to_str().encode()
        names = Names(_TextTower(clip), written, tokeniser.context_length, tokeniser.pad_token_id or 0, original)
    return Source(
        module, size, f"open_clip's {short_name(named)}", UNSTATED, {"max_stretch": CROP_STRETCH}, names=names
    )


def _parts(named: str) -> tuple[str, str | None]:
    """`ARCHITECTURE/WEIGHTS`, `hf-hub:REPOSITORY` or `local-dir:FOLDER`."""
    if named.startswith(("hf-hub:", "local-dir:")):
        return named, None
    architecture, _, weights = named.partition("/")
    if not weights:
        raise PanthootError(f"Name the weights too, by their tag or file, as in open_clip:{named}/openai.")
    return architecture, weights


def _load(named: str) -> tuple[nn.Module, nn.Module, Size]:
    architecture, weights = _parts(named)
    try:
        clip = open_clip.create_model(architecture, weights, require_pretrained=True).eval()
    except (RuntimeError, OSError, ValueError) as error:
        raise PanthootError(f"open_clip cannot load {named}: {error}") from error
    config = open_clip.get_model_preprocess_cfg(clip)
    height, width = (config["size"],) * 2 if isinstance(config["size"], int) else config["size"]
    return clip, UnitEmbedder(clip.visual, config["mean"], config["std"]), (width, height)


def _as_cleaning(tokeniser: Any) -> Any:  # noqa: ANN401  (open_clip is untyped)
    """open_clip tidies a text before its tokeniser sees it. For SigLIP that drops punctuation, which ours must too."""
    from tokenizers import Regex, normalizers

    backend = tokeniser.tokenizer.backend_tokenizer
    if tokeniser.clean_fn("a.") == "a":
        steps = [normalizers.Replace(Regex(r"[[:punct:]]"), ""), *filter(None, [backend.normalizer])]
        backend.normalizer = normalizers.Sequence(steps)
    return backend
