"""Convolutions that keep the size of their input."""

from itertools import pairwise
from typing import Any

from torch import Tensor, nn


def conv_bn_relu(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    """Convolution, batch normalisation, ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def conv_relu(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    """Convolution, ReLU."""
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def density_head(*widths: int) -> nn.Sequential:
    """3×3 layers through `widths`, then a 1×1 layer to one channel that starts near zero."""
    last = nn.Conv2d(widths[-1], 1, 1)
    nn.init.normal_(last.weight, std=0.001)
    nn.init.zeros_(last.bias)  # type: ignore[arg-type]
    return nn.Sequential(*(conv_relu(a, b, 3) for a, b in pairwise(widths)), last)


def start_at(layer: Any, bias: float) -> None:
    """Make a last layer give about `bias`, whatever it is fed."""
    nn.init.normal_(layer.weight, std=1e-4)
    nn.init.constant_(layer.bias, bias)


def never_negative(x: Tensor) -> Tensor:
    """A ReLU that passes gradients below zero too, so that a map of zeros can still learn."""
    return x.relu().detach() + (x - x.detach()) if x.requires_grad else x.relu()
