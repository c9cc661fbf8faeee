"""The outliner: a small U-Net that masks the object whose box is the middle of a crop."""

import torch
from torch import Tensor, nn

from scalecount.fewshot.outlining import CROP_SIDE
from scalecount.networks.examples import doubled
from scalecount.networks.layers.blocks import conv_bn_relu

WIDTHS = 8, 24, 32, 64
"""At strides of 1, 2, 4 and 8."""


def halving(inputs: int, outputs: int, more_layers: int) -> nn.Module:
    first = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
    more = [conv_bn_relu(outputs, outputs, 3) for _ in range(more_layers)]
    return nn.Sequential(first, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True), *more)


class Outliner(nn.Module):
    """From (1, N, side, side, 3) RGB bytes to (1, N, side, side) logits."""

    places: Tensor

    def __init__(self) -> None:
        super().__init__()
        at1, at2, at4, at8 = WIDTHS
        self.stem = conv_bn_relu(5, at1, 3)
        self.downs = nn.ModuleList(
            [halving(at1, at2, 1), halving(at2, at4, 1), halving(at4, at8, 2)]
        )
        self.narrows = nn.ModuleList(
            conv_bn_relu(wide, narrow, 1) for wide, narrow in [(at8, at4), (at4, at2), (at2, at1)]
        )
        self.ups = nn.ModuleList(
            [conv_bn_relu(at4, at4, 3), conv_bn_relu(at2, at2, 3), nn.Conv2d(at1, 1, 3, padding=1)]
        )
        line = torch.linspace(-1.5, 1.5, CROP_SIDE)
        places = torch.stack(torch.meshgrid(line, line, indexing="ij"), dim=2)
        self.register_buffer("places", places, persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        x = crops[0].float()
        x = x - x.mean(dim=(1, 2), keepdim=True)
        x = x / (x.abs().mean(dim=(1, 2, 3), keepdim=True) + 3)
        x = torch.cat([x, self.places.expand(x.shape[0], -1, -1, -1)], dim=3)
        x, skips = self.stem(x.permute(0, 3, 1, 2)), []
        for down in self.downs:
            skips.append(x)
            x = down(x)
        for narrow, up in zip(self.narrows, self.ups, strict=True):
            x = up(doubled(narrow(x)) + skips.pop())
        return x[None, :, 0]
