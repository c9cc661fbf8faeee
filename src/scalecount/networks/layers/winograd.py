"""3×3 convolutions by Winograd's F(4×4, 3×3), for training in float32 on a CPU.

A 4×4 patch of output takes 36 multiplications instead of 144. PyTorch's CPU kernels do not
use this, and it nearly halves the time of a ResNet block, forwards and backwards.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_CACHED_VALUES = 700_000
"""Larger batches go through in parts, so that their transforms stay in the processor's cache."""
_FEWEST_PATCHES = 16
"""With fewer, transforming the kernel costs more than is saved."""


def _two_dimensional(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


# The Toom-Cook matrices for the points 0, ±1, ±2 and infinity.
_INPUT = _two_dimensional(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = _two_dimensional(
    [
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ]
)
_OUTPUT = _two_dimensional(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        n, inputs, h, w = x.shape
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        patches = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        data = (_INPUT @ patches.reshape(36, -1)).view(36, -1, inputs)
        kernel = (_KERNEL @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(36, -1, inputs)
        ctx.save_for_backward(data, kernel)
        y = (_OUTPUT @ (data @ kernel.mT).view(36, -1)).view(4, 4, n, h // 4, w // 4, -1)
        y = y.permute(2, 3, 0, 4, 1, 5).reshape(n, h, w, -1)
        return y.permute(0, 3, 1, 2)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        data, kernel = ctx.saved_tensors
        n, outputs, h, w = grad.shape
        rows, columns, inputs = h // 4, w // 4, data.shape[2]
        grad = grad.permute(0, 2, 3, 1).reshape(n, rows, 4, columns, 4, outputs)
        grad = (_OUTPUT.T @ grad.permute(2, 4, 0, 1, 3, 5).reshape(16, -1)).view(36, -1, outputs)
        by_weight = (_KERNEL.T @ (grad.mT @ data).view(36, -1)).view(3, 3, outputs, inputs)
        patches = (_INPUT.T @ (grad @ kernel).view(36, -1)).view(6, 6, n, rows, columns, inputs)
        patches = patches.permute(2, 3, 0, 4, 1, 5)
        # Neighbouring 6×6 patches share two rows or columns, whose gradients add up.
        padded = grad.new_zeros(n, rows + 1, 4, columns + 1, 4, inputs)
        padded[:, :-1, :, :-1] = patches[:, :, :4, :, :4]
        padded[:, 1:, :2, :-1] += patches[:, :, 4:, :, :4]
        padded[:, :-1, :, 1:, :2] += patches[:, :, :4, :, 4:]
        padded[:, 1:, :2, 1:, :2] += patches[:, :, 4:, :, 4:]
        by_input = padded.view(n, h + 4, w + 4, inputs)[:, 1 : h + 1, 1 : w + 1]
        return by_input.permute(0, 3, 1, 2), by_weight.permute(2, 3, 0, 1).contiguous()


class WinogradConv2d(nn.Conv2d):
    """A `Conv2d` that takes the fast path whenever it applies."""

    def forward(self, input: Tensor) -> Tensor:
        n, _, h, w = input.shape
        fits = h % 4 == w % 4 == 0 and n * (h // 4) * (w // 4) >= _FEWEST_PATCHES
        if self.training and fits and input.is_cpu and not torch.is_autocast_enabled("cpu"):
            parts = input.chunk(input.numel() // _CACHED_VALUES + 1)
            outputs = [_Convolve.apply(part, self.weight) for part in parts]
            output: Tensor = torch.cat(outputs) if len(outputs) > 1 else outputs[0]
            return output if self.bias is None else output + self.bias[:, None, None]
        return super().forward(input)


def use_winograd(network: nn.Module) -> None:
    """Switch every wide, plain 3×3 convolution over, in place. Weights and their names stay."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups == 1 and layer.in_channels >= 32:
            geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
            if geometry == ((3, 3), (1, 1), (1, 1), (1, 1)):
                layer.__class__ = WinogradConv2d
