"""MCNN (Zhang et al., 2016): three columns with filters of different sizes, and no backbone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalecount.networks.layers.blocks import conv_relu, density_head
from scalecount.networks.network import Edit, Output, unedited
from scalecount.papers.si_inr.networks.density import DensityNetwork
from scalecount.papers.si_inr.options import DensityOptions


def _column(width: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        conv_relu(3, width, kernel + 2),
        nn.MaxPool2d(2),
        conv_relu(width, 2 * width, kernel),
        nn.MaxPool2d(2),
        conv_relu(2 * width, width, kernel),
        conv_relu(width, width // 2, kernel),
    )


class Mcnn(DensityNetwork):
    STRIDE = 4
    HAS_BACKBONE = False

    def __init__(self, backbone: str, pretrained: bool, options: DensityOptions) -> None:
        super().__init__(options)
        self.trunk = nn.ModuleList([_column(16, 7), _column(20, 5), _column(24, 3)])
        self.head = density_head(8 + 10 + 12)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return [edit(0, torch.cat([column(images) for column in self.trunk], dim=1))]

    def decode(self, features: Sequence[Tensor]) -> Output:
        return (self.head(features[-1]).abs(),)
