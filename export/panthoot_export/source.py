"""A model that is ready to export, wherever it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from panthoot_core.errors import PanthootError
from panthoot_core.vision.boxes import Floats, Size
from panthoot_export.graphs.tracing import trace
from panthoot_export.graphs.weights import SourceFile

UNSTATED = "unstated"

CROP_STRETCH = 3.0
ANY_STRETCH = 1000.0

KEEP_SHARE = 0.5
"""A detection with this share of the starting score can continue a track."""

COLLAPSED_COSINE = 0.999
"""An embedder whose vectors are on average this alike tells nothing apart once they are rounded to int8."""

UNMEASURED_COSINES = {"different_below": -1.0, "same_above": 1.01, "group_above": 0.95}
"""Until someone measures them, an embedder splits no track, and names nobody before the gallery can calibrate."""


@dataclass(frozen=True)
class Names:
    """The text tower that goes with a species embedder."""

    module: nn.Module
    """From int32 tokens to unit vectors."""
    tokeniser: SourceFile | bytes
    tokens: int
    padding: int
    original: Callable[[list[str]], Tensor]
    """The source library's own unit vectors for some texts."""
    weights: Mapping[str, SourceFile] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)
    """These two are as in `Source`."""


@dataclass(frozen=True)
class Source:
    module: nn.Module
    """From uint8 RGB of shape (batch, height, width, 3) to its role's output."""
    size: Size
    description: str
    licence: str
    fields: Mapping[str, Any]
    """Those of its role's entry in the manifest that exporting cannot find out."""
    weights: Mapping[str, SourceFile] = field(default_factory=dict)
    """Safetensors files that the graph reads, by the prefix that their names have in the module. Else it gets one."""
    names: Names | None = None
    tracer: Callable[[nn.Module, Size], onnx.ModelProto] = trace

    @property
    def files(self) -> set[SourceFile]:
        """All that a bundle copies for it."""
        of_names = (*self.names.weights.values(), self.names.tokeniser) if self.names else ()
        return {file for file in (*self.weights.values(), *of_names) if isinstance(file, SourceFile)}


def detector_fields(kinds: tuple[str, ...], start_score: float, max_stretch: float) -> dict[str, Any]:
    scores = {"start_score": start_score, "keep_score": start_score * KEEP_SHARE}
    return {"kinds": kinds, "max_stretch": max_stretch, **scores}


def as_guesses(centred: Tensor, scores: Tensor, size: Size) -> Tensor:
    """A detector's output, from boxes given by their centres and sides in pixels."""
    centres, sides = (centred / centred.new_tensor([*size, *size])).split(2, dim=2)  # type: ignore[no-untyped-call]
    return torch.cat([centres - sides / 2, sides, scores], dim=2)


def is_collapsed(vectors: Floats) -> bool:
    """For unit vectors of different pictures. Their mean cosine is 1 less their variance."""
    return bool(1 - vectors.var(axis=0, ddof=1, dtype=float).sum() > COLLAPSED_COSINE)


def collapse_of(what: object) -> PanthootError:
    return PanthootError(
        f"{what} has collapsed: it gives nearly one vector for every picture, so nothing was written. "
        "Train it for more steps, or at a lower rate."
    )


def load_strictly(module: nn.Module, weights: Mapping[str, Tensor], where: object) -> None:
    """A lenient load would leave part of the model random, in silence."""
    own = module.state_dict()
    faults = {
        "lacks": own.keys() - weights.keys(),
        "has the unknown": weights.keys() - own.keys(),
        "has another shape for": {key for key in own.keys() & weights.keys() if own[key].shape != weights[key].shape},
    }
    if named := [f"{fault} {_some(keys)}" for fault, keys in faults.items() if keys]:
        raise PanthootError(f"{where} does not fit the model: it {'; it '.join(named)}.")
    module.load_state_dict(weights)


def _some(keys: set[str], shown: int = 5) -> str:
    return ", ".join(sorted(keys)[:shown]) + (f" and {len(keys) - shown} more" if len(keys) > shown else "")
