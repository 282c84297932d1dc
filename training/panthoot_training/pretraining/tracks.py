"""The contrastive term that learns from tracks, which the paper leaves as future work."""

import math

import torch
from torch import Tensor
from torch.nn import functional

TEMPERATURE = 0.1

RIVAL_WEIGHT = 8.0
"""A face that shared a frame is surely another animal. Any other only probably is, and counts this much less."""


def track_loss(embeddings: Tensor, tracks: Tensor, rivals: Tensor) -> Tensor:
    """Each pair of one track against the first one's negatives. `rivals` marks the pairs that shared a frame."""
    unit = functional.normalize(embeddings.float(), dim=1)
    logits = unit @ unit.T / TEMPERATURE
    same = tracks[:, None] == tracks
    weighted = (logits + math.log(RIVAL_WEIGHT) * rivals).masked_fill(same, -1e4)
    losses = functional.softplus(weighted.logsumexp(dim=1, keepdim=True) - logits)
    positive = same & ~torch.eye(len(tracks), dtype=torch.bool, device=tracks.device)
    return (losses * positive).sum() / positive.sum().clamp(min=1)
