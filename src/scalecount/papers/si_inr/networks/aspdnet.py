"""ASPDNet (Gao et al., 2020): attention, a scale pyramid and deformable convolutions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalecount.networks.layers.blocks import conv_relu, density_head
from scalecount.networks.network import Edit, Output, unedited
from scalecount.papers.si_inr.layers.deformable import DeformableConv2d
from scalecount.papers.si_inr.networks.density import DensityNetwork
from scalecount.papers.si_inr.networks.front import Front
from scalecount.papers.si_inr.options import BaselineOptions


class ChannelAndSpatialAttention(nn.Module):
    """A gate on channels, then one on places, added to the input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = width // 16
        self.channels = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.places = nn.Conv2d(2, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        logits = self.channels(x.mean(dim=(2, 3))) + self.channels(x.amax(dim=(2, 3)))
        gated = x * logits.sigmoid()[..., None, None]
        summary = torch.stack([gated.mean(dim=1), gated.amax(dim=1)], dim=1)
        return x + gated * self.places(summary).sigmoid()


class AspdNet(DensityNetwork):
    def __init__(self, backbone: str, pretrained: bool, options: BaselineOptions) -> None:
        super().__init__(options)
        width = options.width
        # The paper cuts VGG-16 at stride 8. Other backbones are too shallow there.
        self.trunk = Front(backbone, pretrained, width, 8 if backbone.startswith("vgg") else 16)
        self.attention = ChannelAndSpatialAttention(width)
        self.pyramid = nn.ModuleList(conv_relu(width, width, 3, rate) for rate in (2, 4, 8, 12))
        self.fuse = nn.Sequential(
            conv_relu(4 * width, width, 1), *(conv_relu(width, width, 3) for _ in range(3))
        )
        self.deformable = nn.Sequential(
            *(
                nn.Sequential(DeformableConv2d(n, n // 2), nn.ReLU(), nn.BatchNorm2d(n // 2))
                for n in (width, width // 2, width // 4)
            )
        )
        self.head = density_head(width // 8)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return [self.trunk(images, edit)]

    def decode(self, features: Sequence[Tensor]) -> Output:
        x = self.attention(features[-1])
        x = self.fuse(torch.cat([level(x) for level in self.pyramid], dim=1))
        return (self.head(self.deformable(x)).abs(),)
