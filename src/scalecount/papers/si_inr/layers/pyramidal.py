"""PSGCNet's pyramidal scale module (Gao et al., 2022), which SI-INR also uses."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.layers.blocks import conv_bn_relu
from scalecount.papers.si_inr.decoders.implicit import REFERENCE_CELL, REFERENCE_SIDE
from scalecount.papers.si_inr.layers.pooling import pooled_to

GLOBAL_SIDE = 9


class PyConv(nn.Module):
    """Kernels of several sizes side by side; the larger ones are cut into more groups."""

    def __init__(self, inputs: int, groups_by_kernel: Mapping[int, int]) -> None:
        super().__init__()
        share = inputs // 4
        self.levels = nn.ModuleList(
            nn.Conv2d(inputs, share, kernel, padding=kernel // 2, groups=min(n, share), bias=False)
            for kernel, n in groups_by_kernel.items()
        )
        self.outputs = share * len(self.levels)
        self.norm = nn.BatchNorm2d(self.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.norm(torch.cat([level(x) for level in self.levels], dim=1)))


def _windows(cells: int, crop: int) -> int:
    """Unlike `max`, `sym_max` leaves the number free in an exported graph."""
    return cast(int, torch.sym_max(1, (cells + crop // 2) // crop))


class PyramidalScale(nn.Module):
    """A local path at full resolution and a global one on a 9×9 summary, fused."""

    def __init__(self, width: int, groups_by_kernel: Mapping[int, int]) -> None:
        super().__init__()

        def path(inner: int) -> nn.Sequential:
            middle = PyConv(inner, groups_by_kernel)
            return nn.Sequential(
                conv_bn_relu(width, inner, 1), middle, conv_bn_relu(middle.outputs, width, 1)
            )

        self.local, self.summary = path(width // 4), path(width)
        self.fuse = conv_bn_relu(2 * width, width, 3)
        self.crop_cells = REFERENCE_SIDE // REFERENCE_CELL

    def _summary(self, x: Tensor) -> Tensor:
        """Each window of about a training crop's size is summarised by itself.

        Weights that learnt from the summaries of crops undercount on that of a whole image.
        """
        crop, side = self.crop_cells, GLOBAL_SIDE
        down, across = (_windows(cells, crop) for cells in x.shape[2:])
        images, width = x.shape[:2]
        pooled = pooled_to(x, down * side, across * side)
        windows = pooled.reshape(images, width, down, side, across, side).permute(0, 2, 4, 1, 3, 5)
        summaries: Tensor = self.summary(windows.reshape(-1, width, side, side))
        joined = summaries.reshape(images, down, across, width, side, side)
        return joined.permute(0, 3, 1, 4, 2, 5).reshape(pooled.shape)

    def forward(self, x: Tensor) -> Tensor:
        summary = F.interpolate(self._summary(x), x.shape[2:], mode="bilinear")
        return self.fuse(torch.cat([self.local(x), summary], dim=1))


def expect_crops(network: nn.Module, side: int) -> None:
    for layer in network.modules():
        if isinstance(layer, PyramidalScale):
            layer.crop_cells = side // REFERENCE_CELL
