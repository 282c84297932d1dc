"""A batch's losses. With several processes, terms that compare faces see the whole batch, as one process would."""

import copy
from typing import Any

import torch
from lightly.loss import DINOLoss, IBOTPatchLoss, KoLeoLoss, NTXentLoss
from lightly.utils.dist import GatherLayer
from timm.models import checkpoint_seq
from torch import Tensor, distributed, nn
from torch.nn import functional

from panthoot_export.networks.vit import Vit
from panthoot_training.device import mixed_precision
from panthoot_training.pretraining.batches import Batch
from panthoot_training.pretraining.recipes import Recipe
from panthoot_training.pretraining.tracks import track_loss

BOTTLENECK = 256
UNIFORMITY_WEIGHT = 0.1
SIMCLR_TEMPERATURE = 0.1


class Network(nn.Module):
    """The backbone, with a head that class tokens and patches share."""

    def __init__(self, backbone: Vit, recipe: Recipe) -> None:
        super().__init__()
        self.backbone = backbone
        self.checkpointing = False
        width, hidden, distilling = backbone.vit.num_features, recipe.hidden, recipe.objective == "dinov2"
        self.mask_token = nn.Parameter(torch.zeros(width), requires_grad=distilling)
        self.head = nn.Sequential(
            nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, BOTTLENECK)
        )
        self.prototypes = nn.Parameter(0.02 * torch.randn(recipe.prototypes * distilling, BOTTLENECK), distilling)

    def tokens(self, pixels: Tensor, masks: Tensor | None = None) -> Tensor:
        vit: Any = self.backbone.vit
        patches = vit.patch_embed(self.backbone.normalise(pixels))
        if masks is not None:
            patches = torch.where(masks[..., None], self.mask_token.to(patches.dtype), patches)
        tokens = vit.norm_pre(vit._pos_embed(patches))
        normed: Tensor = vit.norm(checkpoint_seq(vit.blocks, tokens) if self.checkpointing else vit.blocks(tokens))
        return normed

    def scores(self, *tokens: Tensor) -> tuple[Tensor, ...]:
        """Each token's cosine with each prototype."""
        directions = functional.normalize(self.head(torch.cat(tokens)).float(), dim=1)
        cosines = directions @ functional.normalize(self.prototypes, dim=1).T
        return tuple(cosines.float().split([len(each) for each in tokens]))  # type: ignore[no-untyped-call]


class Objective(nn.Module):
    def __init__(self, backbone: Vit, recipe: Recipe, *, mixed: bool = True) -> None:
        super().__init__()
        self.student = Network(backbone, recipe)
        self.teacher = (
            copy.deepcopy(self.student).requires_grad_(False).eval() if recipe.objective == "dinov2" else None
        )
        self.distillation, self.patches = DINOLoss(recipe.prototypes), IBOTPatchLoss(recipe.prototypes)
        self._track_weight = recipe.track_weight
        self._mixed = mixed

    @property
    def result(self) -> Vit:
        return (self.teacher or self.student).backbone

    def forward(self, batch: Batch, temperature: float) -> tuple[dict[str, Tensor], Tensor]:
        """The weighted terms, and the student's class tokens of the whole batch, (2, faces, width)."""
        terms, embeddings = self._distil(batch, self.teacher, temperature) if self.teacher else self._contrast(batch)
        if self._track_weight:
            tracks, rivals = (_everyones(each).repeat(2) for each in (batch.tracks, batch.rivals))
            met = (rivals[:, None] == tracks).float()
            by_track = (tracks[:, None] == tracks).float()
            met = by_track @ (met + met.T) > 0  # what holds for one face of a track holds for the others
            terms["tracks"] = self._track_weight * track_loss(embeddings.flatten(0, 1), tracks, met)
        return terms, embeddings

    @torch.no_grad()
    def follow(self, momentum: float) -> None:
        """Move the teacher towards the student."""
        if self.teacher:
            torch._foreach_lerp_(list(self.teacher.parameters()), list(self.student.parameters()), 1 - momentum)

    def _distil(self, batch: Batch, teacher: Network, temperature: float) -> tuple[dict[str, Tensor], Tensor]:
        student, faces = self.student, len(batch.tracks)
        large, small, masks = (each.flatten(0, 1) for each in batch[:3])
        hidden, patches = masks.flatten(1), slice(-masks[0].numel(), None)
        with mixed_precision(self._mixed):
            with torch.no_grad():
                told = teacher.tokens(large)
                wanted, wanted_patches = teacher.scores(told[:, 0], told[:, patches][hidden])
            seen = student.tokens(large, masks)
            classes = torch.cat([seen[:, 0], student.tokens(small)[:, 0]])
            guessed, guessed_patches = student.scores(classes, seen[:, patches][hidden])
        embeddings = torch.stack([_everyones(each) for each in seen[:, 0].float().chunk(2)])
        return {
            "distillation": self.distillation(
                *(torch.split(each, faces) for each in (wanted, guessed)), teacher_temp=temperature
            ),
            "patches": self.patches(wanted_patches, guessed_patches, masks, teacher_temp=temperature),
            # Apart for each crop, or a face's nearest neighbour would be itself.
            "uniformity": UNIFORMITY_WEIGHT * (KoLeoLoss()(embeddings[0]) + KoLeoLoss()(embeddings[1])),
        }, embeddings

    def _contrast(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        with mixed_precision(self._mixed):
            classes = self.student.tokens(batch.global_crops.flatten(0, 1))[:, 0]
            projected = self.student.head(classes)
        first, second = map(_everyones, projected.float().chunk(2))
        embeddings = torch.stack([_everyones(each) for each in classes.float().chunk(2)])
        return {"contrast": NTXentLoss(SIMCLR_TEMPERATURE)(first, second)}, embeddings


def _everyones(rows: Tensor) -> Tensor:
    """Of all processes, in order. Gradients flow back to each."""
    return torch.cat(GatherLayer.apply(rows.contiguous())) if distributed.is_initialized() else rows
