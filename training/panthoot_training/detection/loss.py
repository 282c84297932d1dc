"""The detection loss, with task-aligned assignment: a box is taught to the patches that already guess it best."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, generalized_box_iou_loss

IGNORED = -1
"""The class number of a region without a loss."""

PATCHES_PER_BOX = 9
BOX_WEIGHT = 2.5


class Truth(NamedTuple):
    corners: Tensor
    """(boxes, 4), in patches."""
    classes: Tensor


class Assignment(NamedTuple):
    """What each patch of one view should say."""

    scores: Tensor
    corners: Tensor
    weights: Tensor


def detection_loss(corners: Tensor, logits: Tensor, centres: Tensor, truths: list[Truth]) -> Tensor:
    with torch.no_grad():
        assigned = [assign(corners[view], logits[view], centres, truth) for view, truth in enumerate(truths)]
        scores, targets, weights = (torch.stack(part) for part in zip(*assigned, strict=True))
    quality = scores.amax(dim=2) * weights
    positive = quality > 0
    kind_loss = functional.binary_cross_entropy_with_logits(logits, scores, weights[..., None], reduction="sum")
    box_loss = (generalized_box_iou_loss(corners[positive], targets[positive]) * quality[positive]).sum()
    loss: Tensor = (kind_loss + BOX_WEIGHT * box_loss) / (len(truths) * 3)  # a view holds about 3 units of quality
    return loss


def assign(corners: Tensor, logits: Tensor, centres: Tensor, truth: Truth) -> Assignment:
    ignored = truth.classes == IGNORED
    boxes, classes = truth.corners[~ignored], truth.classes[~ignored]
    scores, weights = (torch.zeros_like(logits), 1 - _inside(centres, truth.corners[ignored]).any(dim=0).float())
    if not len(boxes):
        return Assignment(scores, corners, weights)

    overlap = box_iou(boxes, corners).nan_to_num().clamp(min=0)
    fit = (logits.sigmoid().T[classes].sqrt() * overlap**3 + 1e-9) * _inside(centres, boxes)
    fit = fit * (fit >= fit.topk(PATCHES_PER_BOX, dim=1).values[:, -1:])
    owner = (overlap + 1e-9).masked_fill(fit == 0, 0).argmax(dim=0)
    fit = fit * (owner == torch.arange(len(boxes), device=owner.device)[:, None])

    # A box's best patch aims for at least one half, so that a tiny animal is not doubted for a rough box.
    ceiling = 0.5 + 0.5 * (overlap * (fit > 0)).amax(dim=1, keepdim=True)
    target = ((fit / fit.amax(dim=1, keepdim=True).clamp(min=1e-12)).sqrt() * ceiling).amax(dim=0)
    scores.scatter_(1, classes[owner, None], target[:, None])
    # A small box has few patches, so each counts for more.
    emphasis = (PATCHES_PER_BOX / (fit > 0).sum(dim=1).clamp(min=1)).sqrt()
    return Assignment(scores, boxes[owner], torch.where(target > 0, emphasis[owner], weights))


def _inside(centres: Tensor, boxes: Tensor) -> Tensor:
    """(boxes, patches). A box reaches at least the nearest patch."""
    middle, reach = (boxes[:, :2] + boxes[:, 2:]) / 2, ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=0.6)
    return ((centres - middle[:, None]).abs() <= reach[:, None]).all(dim=2)
