"""Fitting a detection head to stored features."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from panthoot_core.runtime.progress import progress
from panthoot_export.networks.checkpoints import save_checkpoint
from panthoot_export.networks.head import Head, HeadSettings, patch_centres
from panthoot_training.detection.features import Example, make_examples
from panthoot_training.detection.loss import Truth, detection_loss
from panthoot_training.detection.photos import LabelledPhoto, usable
from panthoot_training.detection.recipes import Recipe
from panthoot_training.device import DEVICE

log = logging.getLogger(__name__)

BATCH = 16
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1
CHANNEL_DROPOUT = 0.15
"""Each view is seen once an epoch with the same features; dropping channels keeps it from being learnt by heart."""


def train_detector(photos: Sequence[LabelledPhoto], recipe: Recipe, out: Path, work: Path) -> None:
    photos = usable(photos, recipe.kinds)
    out.parent.mkdir(parents=True, exist_ok=True)
    head = fit_head(make_examples(photos, recipe, work), len(recipe.kinds), recipe.epochs)
    save_checkpoint(head, HeadSettings(kinds=recipe.kinds, size=recipe.size, start_score=recipe.start_score), out)


def fit_head(examples: Sequence[Example], kinds: int, epochs: int) -> Head:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    head = Head(kinds).to(DEVICE).train()
    groups = [
        {"params": [weight for weight in head.parameters() if weight.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [weight for weight in head.parameters() if weight.dim() == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    plan = [_batches(examples, random) for _ in range(epochs)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, sum(map(len, plan)), pct_start=0.1)
    for epoch, batches in enumerate(plan, 1):
        total = 0.0
        for batch in progress(batches, f"Epoch {epoch} of {epochs}"):
            features = torch.stack([example.features for example in batch]).to(DEVICE, torch.float32)
            features *= torch.dropout(features.new_ones(len(batch), 1, 1, features.shape[3]), CHANNEL_DROPOUT, True)
            truths = [Truth(*(part.to(DEVICE) for part in example.truth)) for example in batch]
            corners, logits = head(features)
            loss = detection_loss(corners, logits, patch_centres(features), truths)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(head.parameters(), 5.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        log.info("Epoch %d of %d: loss %.3f", epoch, epochs, total / len(batches))
    return head.cpu().eval()


def _batches(examples: Sequence[Example], random: np.random.Generator) -> list[list[Example]]:
    """Shuffled, and of one view size each."""
    by_size = defaultdict(list)
    for index in random.permutation(len(examples)):
        by_size[examples[index].features.shape].append(examples[index])
    batches = [group[start : start + BATCH] for group in by_size.values() for start in range(0, len(group), BATCH)]
    return [batches[index] for index in random.permutation(len(batches))]
