"""One-to-one matching of proposed points with labelled ones, and the losses built on it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from scalecount.networks.devices import to_device
from scalecount.networks.network import Batch

DISTANCE_COST = 0.05
"""In P2PNet's matching, what a pixel of distance costs beside a score."""
BACKGROUND_WEIGHT = 0.5
FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2
_TINY = 1e-7

Cost = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From one crop's (Q,) scores, (Q, D) proposals and (M, D) targets to (Q, M) costs."""


class Matches(NamedTuple):
    is_object: Tensor
    """(N, Q): whether each proposal was matched."""
    errors: Tensor
    """(M, D) for the whole batch: each matched proposal, less its target."""

    def per_object(self, losses: Tensor) -> Tensor:
        return losses.sum() / max(1, len(self.errors))


def visible_targets(batch: Batch) -> list[Tensor]:
    """For each crop, (M, 3): x, y and footprint's width of the objects whose points lie in it."""
    side, targets = batch.images.shape[-1], []
    for objects in batch.objects:
        inside = ((objects.points >= 0) & (objects.points < side)).all(axis=1)
        rows = np.c_[objects.points, objects.footprints[:, 0]][inside]
        targets.append(to_device(rows, batch.images.device))
    return targets


def match(scores: Tensor, proposals: Tensor, targets: Sequence[Tensor], cost: Cost) -> Matches:
    """The Hungarian matching in each crop, of (N, Q) scores and (N, Q, D) proposals."""
    is_object, errors = torch.zeros_like(scores, dtype=torch.bool), []
    for crop, wanted in enumerate(targets):
        with torch.no_grad():
            # A run that has diverged is reported by the loop, from its loss.
            costs = cost(scores[crop], proposals[crop], wanted).nan_to_num(0, 0, 0)
        chosen, owners = map(torch.from_numpy, linear_sum_assignment(costs.cpu().numpy()))
        is_object[crop, chosen] = True
        errors.append(proposals[crop, chosen] - wanted[owners])
    return Matches(is_object, torch.cat(errors))


def match_points(scores: Tensor, points: Tensor, batch: Batch) -> Matches:
    """P2PNet's matching, in pixels: a label takes a proposal that is near it and confident."""

    def cost(own_scores: Tensor, own_points: Tensor, wanted: Tensor) -> Tensor:
        return DISTANCE_COST * torch.cdist(own_points, wanted) - own_scores[:, None]

    return match(scores, points, [rows[:, :2] for rows in visible_targets(batch)], cost)


def cross_entropy(scores: Tensor, is_object: Tensor) -> Tensor:
    """A weighted mean, in which an unmatched proposal counts for less."""
    weights = torch.where(is_object, 1.0, BACKGROUND_WEIGHT)
    right = torch.where(is_object, scores, 1 - scores)
    return -(weights * (right + _TINY).log()).sum() / weights.sum()


def focal_losses(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Each score's focal loss if it stands for an object, and if it does not."""
    missed = FOCAL_ALPHA * (1 - scores) ** FOCAL_GAMMA * -(scores + _TINY).log()
    invented = (1 - FOCAL_ALPHA) * scores**FOCAL_GAMMA * -(1 - scores + _TINY).log()
    return missed, invented
