"""PSGCNet's pyramidal scale module (Gao et al., 2022), which SI-INR also uses."""

from collections.abc import Mapping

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
        self.whole_cells = REFERENCE_SIDE // REFERENCE_CELL

    def _pooled(self, x: Tensor) -> Tensor:
        """A small crop's summary is kept as coarse as a whole image's.

        Otherwise the network learns to read objects from it, and undercounts whole images.
        """
        if self.training and x.shape[-1] < self.whole_cells:
            bins = max(1, round(GLOBAL_SIDE * x.shape[-1] / self.whole_cells))
            return F.interpolate(pooled_to(x, bins), GLOBAL_SIDE, mode="bilinear")
        return pooled_to(x, GLOBAL_SIDE)

    def forward(self, x: Tensor) -> Tensor:
        summary = self.summary(self._pooled(x))
        summary = F.interpolate(summary, x.shape[2:], mode="bilinear")
        return self.fuse(torch.cat([self.local(x), summary], dim=1))


def expect_images(network: nn.Module, side: float) -> None:
    """Of about `side` px. Crops as large as those, or as the papers', are pooled alike."""
    for layer in network.modules():
        if isinstance(layer, PyramidalScale):
            layer.whole_cells = round(min(side, REFERENCE_SIDE) / REFERENCE_CELL)
