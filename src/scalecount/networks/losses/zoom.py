"""zoomnet's loss, on pairs of crops one octave apart.

The first half of a batch holds the fine crops. The second half holds coarse crops of the same
size and centre, so the middle quarter of each shows the same ground as its fine partner.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from scalecount.counting.windows import CELL
from scalecount.networks.losses.gaussians import Masses, cell_masses
from scalecount.networks.network import Objects

_TINY = 1e-6


class Maps(NamedTuple):
    """What zoomnet says about a batch of images; each map is (N, 1, rows, columns)."""

    density: Tensor
    """Objects in each 4 px cell."""
    log_size: Tensor
    """Log of the object size in pixels, for each 4 px cell."""
    trust: Tensor
    """For each 16 px block, a logit that competes with those of other zooms."""
    variance: Tensor
    """Each 16 px block's share of the squared error of a count."""


def targets(objects: Objects, side: int) -> tuple[Masses, Masses]:
    """Density and log size on the cells of a square crop."""
    down, across = cell_masses(objects, (0.15 * objects.sizes).clip(1.8, 12), side, side // CELL)
    density = np.einsum("ny,nx->yx", down, across)
    log_sizes = np.log(objects.sizes, dtype=np.float32)[:, None]
    log_size = np.einsum("ny,nx->yx", down * log_sizes, across)
    return density, log_size / np.maximum(density, np.float32(1e-9))


def _total(x: Tensor) -> Tensor:
    return x.sum(dim=(1, 2, 3))


def _pooled(x: Tensor, cells: int) -> Tensor:
    return F.avg_pool2d(x, cells, divisor_override=1)


def _crop_weights(truth: Tensor) -> Tensor:
    """Keep packed crops from drowning the rest, most of all those seen from too far away."""
    count = _total(truth)
    crowding = (count / (0.08 * truth[0].numel())).clamp(min=1)
    return ((count + 10) * crowding).rsqrt()


def poisson_deviance(density: Tensor, truth: Tensor) -> Tensor:
    """(N,) half deviances, summed over cells: zero where the density is the truth."""
    return _total(density - truth + torch.xlogy(truth, (truth + _TINY) / (density + _TINY)))


def _count_error(density: Tensor, truth: Tensor) -> Tensor:
    """(N,) absolute errors of the counts in small and large squares."""
    error, side = density - truth, truth.shape[-1]
    return _total(_pooled(error, 8).abs()) + _total(_pooled(error, side // 2).abs())


def _fused(maps: Maps) -> Tensor:
    """Each pair's shared ground, on the coarse crop's cells, with the two mixed by trust."""
    side = maps.density.shape[-1]
    middle = (..., slice(side // 4, 3 * side // 4), slice(side // 4, 3 * side // 4))
    fine, coarse = maps.density.detach().chunk(2)
    fine_trust, coarse_trust = maps.trust.chunk(2)
    share = torch.sigmoid(
        F.interpolate(fine_trust, scale_factor=2.0, mode="bilinear")
        - F.interpolate(coarse_trust, scale_factor=4.0, mode="bilinear")[middle]
    )
    return torch.lerp(coarse[middle], _pooled(fine, 2), share)


def zoom_loss(maps: Maps, truth: Tensor, log_size: Tensor, paired: bool) -> Tensor:
    """Trust is learnt only from pairs. `truth` and `log_size` are shaped like `maps.density`."""
    weights = _crop_weights(truth)
    density = poisson_deviance(maps.density, truth) + 0.35 * _count_error(maps.density, truth)
    size = _total(truth * (maps.log_size - log_size).abs())

    # Laplace likelihood of the count's error in each quarter of a crop.
    side = truth.shape[-1] // 2
    error = _pooled(maps.density.detach() - truth, side).abs()
    std = (_pooled(maps.variance, side // 4) + 0.01).sqrt()
    variance = (2**0.5 * error / std + std.log()).mean()
    loss = (weights * (density + 0.3 * size)).mean() + 0.3 * variance
    if not paired:
        return loss

    # Trust is whatever makes the mixture of two zooms right, so it learns both "too far" and
    # "too close". Only differences count; the last term keeps the logits from drifting.
    fused, shared = _fused(maps), _pooled(truth.chunk(2)[0], 2)
    mixture = poisson_deviance(fused, shared) + _count_error(fused, shared)
    return loss + 0.7 * (weights.chunk(2)[0] * mixture).mean() + 1e-3 * maps.trust.square().mean()
