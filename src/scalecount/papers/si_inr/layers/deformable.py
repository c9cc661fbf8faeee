"""Deformable convolution (Dai et al., 2017), from operators that export to ONNX."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class DeformableConv2d(nn.Module):
    """A 3×3 convolution whose nine taps are each moved by a predicted (dy, dx)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(inputs, 18, 3, padding=1)
        for weight in self.offsets.parameters():
            nn.init.zeros_(weight)
        self.taps = nn.Conv2d(9 * inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        shifts = self.offsets(x).float().reshape(count, 9, 2, height, width)
        taps, rows, columns = (torch.arange(n, device=x.device) for n in (9, height, width))
        down = shifts[:, :, 0] + (taps // 3 - 1)[:, None, None] + rows[:, None]
        across = shifts[:, :, 1] + (taps % 3 - 1)[:, None, None] + columns
        places = torch.stack([(2 * across + 1) / width - 1, (2 * down + 1) / height - 1], dim=-1)
        sampled = F.grid_sample(x.float(), places.flatten(1, 2), align_corners=False)
        return self.taps(sampled.reshape(count, -1, height, width))
