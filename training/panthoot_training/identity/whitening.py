"""What names teach: which parts tell individuals apart, and which directions do not."""

import torch
from torch import Tensor
from torch.nn import functional

SHRINKAGE = 1 / 1200
"""Directions with less than this share of the spread within individuals are left nearly as they are."""

NEAR = 6
"""Photos of one individual that are this close in order may be of one recording."""


def spread_whitening(views: Tensor, who: Tensor) -> Tensor:
    """The matrix that shrinks what varies between the photos of one individual. `views` is (views, faces, size)."""
    counts = who.bincount().clamp(min=1)
    means = views.new_zeros(len(counts), views.shape[2]).index_add_(0, who, views.mean(dim=0)) / counts[:, None]
    # An individual with hundreds of photos counts more than one with ten, but not in proportion.
    spread = ((views - means[who]) * counts[who, None] ** -0.15).flatten(0, 1)
    variances, directions = torch.linalg.eigh(spread.T @ spread)
    floor = SHRINKAGE * variances.sum() + 1e-12
    whitening: Tensor = directions * (floor / (variances.clamp(min=0) + floor)).sqrt() @ directions.T
    return whitening


def part_worth(described: Tensor, who: Tensor, near: int = NEAR) -> Tensor:
    """For each part alone, how much more alike one individual's faces are than two individuals'."""
    order = torch.arange(len(who), device=who.device)
    weights = torch.outer(*[who.bincount()[who] ** -0.7] * 2)
    same = weights * (who[:, None] == who) * ((order[:, None] - order).abs() > near)
    different = weights * (who[:, None] != who)
    contrast = same / same.sum() - different / different.sum()
    looks = (functional.normalize(part[0] @ spread_whitening(part, who), dim=1) for part in described.unbind(2))
    return torch.stack([(contrast @ look * look).sum() for look in looks])
