"""What to train, and its schedules. The values are those of DINOv2's short recipe, which the paper follows."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from panthoot_core.errors import PanthootError, summarise

Objective = Literal["dinov2", "simclr"]

SIMCLR_BATCH = 1024
"""The paper's: a contrastive loss needs many negatives."""

GROUP = 4
"""Faces are drawn, and masked, in groups of this many, so a process's batch is a multiple of it."""


class Moment(NamedTuple):
    rate: float
    weight_decay: float
    momentum: float
    """The teacher's."""
    temperature: float
    """The teacher's."""


class Recipe(BaseModel, frozen=True, extra="forbid"):
    architecture: str
    """As timm names it."""
    pretrained: bool = False
    steps: int = Field(ge=1)
    batch: int = Field(64, ge=GROUP, multiple_of=GROUP)
    """Over all processes."""
    objective: Objective = "dinov2"
    track_weight: float = Field(0.0, ge=0)
    base_rate: float = Field(4e-3, gt=0)
    """At a batch of 1,024; it is scaled by the square root of the batch."""
    global_pixels: int = 224
    local_pixels: int = 96
    local_crops: int = 8
    prototypes: int = 65_536
    hidden: int = 2048
    drop_path: float = 0.3
    """The same in every block."""
    layer_scale: float = 1e-5
    layer_decay: float = 0.9
    frozen_share: float = 0.0
    """Of the steps, in which only the heads learn: fresh heads would wreck a trained backbone."""
    seed: int = 0

    def at(self, step: int) -> Moment:
        done, warm_up = step / self.steps, 0.1
        peak = self.base_rate * math.sqrt(self.batch / 1024)
        warming = (step + 1) / (warm_up * self.steps + 1)
        return Moment(
            rate=peak * warming if done < warm_up else _cosine(peak, 1e-6, (done - warm_up) / (1 - warm_up)),
            weight_decay=_cosine(0.04, 0.4, done),
            momentum=_cosine(0.992, 1.0, done),
            temperature=0.04 + 0.03 * min(done / 0.3, 1),
        )

    def from_trained(self, architecture: str, *, on_hub: bool) -> "Recipe":
        gentler = {"base_rate": self.base_rate / 10, "drop_path": 0.1, "layer_scale": 1.0, "frozen_share": 0.1}
        return self.model_copy(update={"architecture": architecture, "pretrained": on_hub, **gentler})

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        """The values may be text, as they were typed. SimCLR brings its own batch, unless one is given."""
        batch = {"batch": SIMCLR_BATCH} if changes.get("objective") == "simclr" else {}
        try:
            return Recipe.model_validate({**dict(self), **batch, **changes})
        except ValidationError as error:
            raise PanthootError(f"Bad recipe: {summarise(error)}. It has: {', '.join(Recipe.model_fields)}.") from error


PRESETS = {
    "vit-s16": Recipe(architecture="vit_small_patch16_224", steps=250_000),
    "vit-b14": Recipe(architecture="vit_base_patch14_dinov2", steps=500_000),
}


def _cosine(start: float, end: float, done: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * done)) / 2
