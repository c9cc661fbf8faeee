"""Adaptive average pooling that exports to ONNX for inputs of any size."""

import torch
from torch import Tensor


def _bins(length: int, bins: int, like: Tensor) -> Tensor:
    """(bins, length) weights of the means over each bin."""
    places = torch.arange(length, device=like.device) * bins
    starts = torch.arange(bins, device=like.device)[:, None] * length
    inside = ((places + bins > starts) & (places < starts + length)).to(like.dtype)
    return inside / inside.sum(dim=1, keepdim=True)


def pooled_to(features: Tensor, side: int) -> Tensor:
    """As `adaptive_avg_pool2d(features, side)`."""
    rows, columns = (_bins(length, side, features) for length in features.shape[2:])
    return rows @ features @ columns.T
