"""The Bayesian counting loss (Ma et al., 2019), with PSGCNet's background and count term.

It is SI-INR's Eq. 11, with the absolute values that the paper leaves out.
"""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from scalecount.networks.devices import to_device
from scalecount.networks.network import Floats, Objects

LEAST_VISIBLE = 0.3


def neighbour_squares(points: Floats) -> Floats:
    """(N, 2) sides: the mean distance to three neighbours, within 4 to 128 px."""
    if len(points) < 2:
        return np.full((len(points), 2), 128.0)
    gaps = KDTree(points).query(points, k=min(4, len(points)))[0][:, 1:].mean(axis=1)
    return np.repeat(gaps.clip(4, 128)[:, None], 2, axis=1)


def visible_shares(objects: Objects, side: float) -> Floats:
    """(N,) share of each footprint that a square crop shows, of its part inside the image."""
    low, high = (
        (objects.points + sign * objects.footprints / 2).clip(objects.frame[:2], objects.frame[2:])
        for sign in (-1, 1)
    )
    return ((high.clip(0, side) - low.clip(0, side)) / (high - low)).prod(axis=1)


def bayesian_loss(
    density: Tensor,
    objects: Objects,
    side: float,
    sigma: float,
    background: float,
    count_weight: float,
) -> Tensor:
    """One square crop's loss. `density` holds the objects in each cell of a grid of any size.

    `background` is the distance in px from the nearest object at which background is likeliest.
    """
    shares = visible_shares(objects, side)
    kept = shares >= LEAST_VISIBLE
    if not kept.any():
        return (1 + count_weight) * density.sum()
    points, wanted = (to_device(each[kept], density.device) for each in (objects.points, shares))
    centres = (torch.arange(len(density), device=density.device) + 0.5) * side / len(density)
    across, down = (centres - points.T[..., None]).square()
    squares = (down[:, :, None] + across[:, None]).flatten(1)
    far = (background - squares.amin(dim=0, keepdim=True).sqrt()).square()
    logits = torch.cat([far, squares]) / (-2 * sigma**2)
    # The floor keeps denormal numbers, which are slow, out of the softmax.
    posterior = (logits - logits.amax(dim=0)).clamp(min=-30).softmax(dim=0)
    counts = (posterior * density.flatten()).sum(dim=1)
    miscount = (density.sum() - wanted.sum()).abs()
    return counts[0] + (counts[1:] - wanted).abs().sum() + count_weight * miscount
