"""PSGCNet's pyramidal scale module (Gao et al., 2022), which SI-INR also uses."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.layers.blocks import conv_bn_relu
from scalecount.papers.si_inr.decoders.implicit import REFERENCE_CELL, REFERENCE_SIDE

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


def _window_bins(length: int, crop: int, like: Tensor) -> tuple[Tensor, Tensor]:
    """Along one axis, for the fewest windows of `crop` cells that cover it, with 9 bins each.

    Gives (bins, length) weights that average each bin, and others that enlarge the bins again,
    bilinearly, with the mean of windows that overlap.
    """
    # Unlike `min` and `max`, torch's leave the length free in an exported graph.
    windows, size = (length + crop - 1) // crop, cast(int, torch.sym_min(length, crop))
    gaps = cast(int, torch.sym_max(windows - 1, 1))
    index = torch.arange(windows * GLOBAL_SIDE, device=like.device)[:, None]
    starts = index // GLOBAL_SIDE * (length - size) // gaps
    cells, bins = torch.arange(length, device=like.device) - starts, index % GLOBAL_SIDE
    inside = ((cells + 1) * GLOBAL_SIDE > bins * size) & (cells * GLOBAL_SIDE < (bins + 1) * size)
    places = ((cells + 0.5) * GLOBAL_SIDE / size - 0.5).clamp(0, GLOBAL_SIDE - 1)
    nearness = (1 - (places - bins).abs()).clamp(min=0) * ((cells >= 0) & (cells < size))
    shares = inside.float() / inside.float().sum(dim=1, keepdim=True)
    return shares.to(like.dtype), (nearness / nearness.sum(dim=0)).to(like.dtype)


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
        """Each window of a training crop's size is summarised by itself.

        Weights that learnt from the summaries of crops undercount on that of a whole image.
        """
        (images, width), side = x.shape[:2], GLOBAL_SIDE
        (rows, to_rows), (columns, to_columns) = (
            _window_bins(length, self.crop_cells, x) for length in x.shape[2:]
        )
        pooled = rows @ x @ columns.T
        down, across = rows.shape[0] // side, columns.shape[0] // side
        windows = pooled.reshape(images, width, down, side, across, side).permute(0, 2, 4, 1, 3, 5)
        summaries: Tensor = self.summary(windows.reshape(-1, width, side, side))
        joined = summaries.reshape(images, down, across, width, side, side)
        return to_rows.T @ joined.permute(0, 3, 1, 4, 2, 5).reshape(pooled.shape) @ to_columns

    def forward(self, x: Tensor) -> Tensor:
        return self.fuse(torch.cat([self.local(x), self._summary(x)], dim=1))


def expect_crops(network: nn.Module, side: int) -> None:
    for layer in network.modules():
        if isinstance(layer, PyramidalScale):
            layer.crop_cells = side // REFERENCE_CELL
