"""Keeping a crop's padding out of what is pooled from it.

An image lower or narrower than the crop is padded with grey. How much depends on its domain, so
pooled padding would give the domain away.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scalecount.networks.network import Batch


def shown_parts(batches: Sequence[Batch], cells: int) -> list[tuple[slice, slice]]:
    """For each crop, the rows and columns of a square map whose centres lie on its image."""
    parts = []
    for batch in batches:
        for objects in batch.objects:
            frame = np.array(objects.frame) * cells / batch.images.shape[-1]
            first = frame[:2].round().clip(0, cells - 1)
            (left, top), (right, bottom) = first, frame[2:].round().clip(first + 1, cells)
            parts.append((slice(int(top), int(bottom)), slice(int(left), int(right))))
    return parts


def shown(batches: Sequence[Batch], features: Tensor) -> Tensor:
    """(N, 1, H, W): 1 where the joined batches' `features` lie on an image, and 0 on padding."""
    mask = torch.zeros(len(features), 1, *features.shape[2:])
    for own, (rows, columns) in zip(mask, shown_parts(batches, features.shape[-1]), strict=True):
        own[:, rows, columns] = 1
    return mask.to(features.device)


def pooled(features: Tensor, mask: Tensor) -> Tensor:
    """(N, C) means over the places where `mask` is 1."""
    return (features.float() * mask).sum(dim=(2, 3)) / mask.sum(dim=(2, 3))
