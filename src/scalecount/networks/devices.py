"""Handing arrays to the device that trains."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor


def to_device(
    values: ArrayLike, device: torch.device, dtype: torch.dtype = torch.float32
) -> Tensor:
    """From pinned memory, so that the copy queues behind a GPU's work and does not wait for it."""
    tensor = torch.as_tensor(values, dtype=dtype)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
