"""AdamW as DINOv2 sets it up: lower layers learn more slowly, and norms and biases do not decay."""

import re

import torch

from panthoot_training.pretraining.objective import Network
from panthoot_training.pretraining.recipes import Recipe

PATCH_EMBEDDING_SHARE = 0.2
FROZEN_PROTOTYPES_SHARE = 0.01
MAX_GRADIENT_NORM = 3.0


class Optimiser:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self._network = network
        self._recipe = recipe
        depth = len(network.backbone.vit.blocks)
        groups: dict[tuple[float, bool, float], list[torch.nn.Parameter]] = {}
        for name, weight in network.named_parameters():
            if weight.requires_grad:
                in_backbone, block = name.startswith(("backbone.", "mask_token")), re.search(r"blocks\.(\d+)", name)
                layer = int(block[1]) + 1 if block else 0 if "embed" in name or "token" in name else depth + 1
                share = recipe.layer_decay ** (depth + 1 - layer) * (PATCH_EMBEDDING_SHARE if "patch_" in name else 1)
                waits = recipe.frozen_share if in_backbone else FROZEN_PROTOTYPES_SHARE * (name == "prototypes")
                groups.setdefault((share, weight.dim() > 1, waits), []).append(weight)
        self.adamw = torch.optim.AdamW(
            [
                {"params": weights, "share": share, "decays": decays, "waits": waits}
                for (share, decays, waits), weights in groups.items()
            ],
            fused=True,
        )

    def step(self, step: int) -> None:
        moment = self._recipe.at(step)
        for group in self.adamw.param_groups:
            group["lr"] = moment.rate * group["share"] * (step >= group["waits"] * self._recipe.steps)
            group["weight_decay"] = moment.weight_decay * group["decays"]
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), MAX_GRADIENT_NORM)
        self.adamw.step()
        self.adamw.zero_grad()
