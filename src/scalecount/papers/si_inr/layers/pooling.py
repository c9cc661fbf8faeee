"""Adaptive average pooling that exports to ONNX for inputs of any size."""

import torch
from torch import Tensor


def _bins(length: int, bins: int, like: Tensor) -> Tensor:
    """(bins, length) weights of the means over each bin."""
    places = torch.arange(length, device=like.device) * bins
    starts = torch.arange(bins, device=like.device)[:, None] * length
    inside = ((places + bins > starts) & (places < starts + length)).to(like.dtype)
    return inside / inside.sum(dim=1, keepdim=True)


def pooled_to(features: Tensor, rows: int, columns: int) -> Tensor:
    """As `adaptive_avg_pool2d(features, (rows, columns))`."""
    height, width = features.shape[2:]
    return _bins(height, rows, features) @ features @ _bins(width, columns, features).T
