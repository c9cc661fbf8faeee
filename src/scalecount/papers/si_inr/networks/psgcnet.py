"""PSGCNet (Gao et al., 2022): a pyramidal scale module, guided by global context."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalecount.networks.layers.blocks import density_head
from scalecount.networks.network import Edit, Output, unedited
from scalecount.papers.si_inr.layers.pyramidal import PyramidalScale, expect_crops
from scalecount.papers.si_inr.networks.density import DensityNetwork
from scalecount.papers.si_inr.networks.front import Front
from scalecount.papers.si_inr.options import BaselineOptions

GROUPS_BY_KERNEL = {3: 1, 5: 4, 7: 8, 9: 16}


class GlobalContext(nn.Module):
    """Gates each channel by its energy beside its neighbours'. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.ones(width))
        self.gamma, self.beta = (nn.Parameter(torch.zeros(width)) for _ in range(2))
        self.across = nn.Conv1d(1, 1, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        energy = self.alpha * (x.float().square().sum(dim=(2, 3)) + 1e-5).sqrt()
        mixed = self.across(energy[:, None])[:, 0]
        mixed = mixed * (mixed.square().mean(dim=1, keepdim=True) + 1e-5).rsqrt()
        return x * (1 + torch.tanh(self.gamma * mixed + self.beta))[..., None, None]


class PsgcNet(DensityNetwork):
    def __init__(self, backbone: str, pretrained: bool, options: BaselineOptions) -> None:
        super().__init__(options)
        width = options.width
        self.trunk = Front(backbone, pretrained, width)
        self.scales, self.context = PyramidalScale(width, GROUPS_BY_KERNEL), GlobalContext(width)
        self.head = density_head(width, width // 2, width // 4)

    def expect_crops(self, side: int) -> None:
        expect_crops(self, side)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return [self.trunk(images, edit)]

    def decode(self, features: Sequence[Tensor]) -> Output:
        return (self.head(self.scales(features[-1]) * self.context(features[-1])).abs(),)
