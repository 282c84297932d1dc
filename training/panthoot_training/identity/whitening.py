"""What names teach: which parts tell individuals apart, and which directions do not."""

import torch
from torch import Tensor
from torch.nn import functional

from panthoot_training.identity.parts import main_directions

SHRINKAGE = 1 / 5000
"""Directions with less than this share of the spread within individuals are left nearly as they are."""

PART_SHRINKAGE = 1 / 1200
"""The same within one part, which has fewer directions."""

WELL_KNOWN = 50
"""An individual's mean face counts in full from this many photos on."""

NEAR = 6
"""Photos of one individual that are this close in order may be of one recording."""


def spread_whitening(views: Tensor, who: Tensor) -> Tensor:
    """The matrix that shrinks what varies between the photos of one individual. `views` is (views, faces, size)."""
    variances, directions = _spread(views, who)
    floor = PART_SHRINKAGE * variances.sum() + 1e-12
    whitening: Tensor = directions * (floor / (variances + floor)).sqrt() @ directions.T
    return whitening


def nuisance_directions(views: Tensor, who: Tensor, count: int) -> Tensor:
    """The same for the widest directions only, as columns. Each one's squared length is the share that goes."""
    variances, directions = _spread(views, who)
    floor = SHRINKAGE * variances.sum() + 1e-12
    kept = ((variances[:-count].mean() + floor) / (variances[-count:] + floor)).sqrt()
    return directions[:, -count:] * (1 - kept).clamp(min=0).sqrt()


def part_worth(described: Tensor, who: Tensor, near: int = NEAR) -> Tensor:
    """For each part alone, how much more alike one individual's faces are than two individuals'."""
    order = torch.arange(len(who), device=who.device)
    weights = torch.outer(*[who.bincount()[who] ** -0.7] * 2)
    same = weights * (who[:, None] == who) * ((order[:, None] - order).abs() > near)
    different = weights * (who[:, None] != who)
    contrast = same / same.sum() - different / different.sum()
    looks = (functional.normalize(part[0] @ spread_whitening(part, who), dim=1) for part in described.unbind(2))
    return torch.stack([(contrast @ look * look).sum() for look in looks])


def telling_channels(described: Tensor, who: Tensor, count: int) -> Tensor:
    """As columns: the mixtures of channels that differ most between individuals, for how much they vary within one."""
    counts = who.bincount().clamp(min=1)
    means = described.new_zeros(len(counts), *described.shape[2:]).index_add_(0, who, described.mean(dim=0))
    means /= counts[:, None, None]
    within = (described - means[who]).flatten(0, 2)
    variances, directions = torch.linalg.eigh(within.T @ within)
    whitening = directions / (variances + variances.mean()).sqrt()
    between = (means * (counts.clamp(max=WELL_KNOWN) / WELL_KNOWN).sqrt()[:, None, None]).flatten(0, 1) @ whitening
    channels: Tensor = torch.linalg.qr(whitening @ main_directions(between, count)).Q
    return channels


def _spread(views: Tensor, who: Tensor) -> tuple[Tensor, Tensor]:
    counts = who.bincount().clamp(min=1)
    means = views.new_zeros(len(counts), views.shape[2]).index_add_(0, who, views.mean(dim=0)) / counts[:, None]
    # An individual with hundreds of photos counts more than one with ten, but not in proportion.
    spread = ((views - means[who]) * counts[who, None] ** -0.15).flatten(0, 1)
    variances, directions = torch.linalg.eigh(spread.T @ spread)
    return variances.clamp(min=0), directions
