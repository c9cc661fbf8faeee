"""A feature pyramid's top-down path, which brings coarse stages' context to finer ones."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.layers.blocks import conv_bn_relu


class TopDown(nn.Module):
    """From stages that each have half the last one's side, to maps of all but the coarsest."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.sides = nn.ModuleList(conv_bn_relu(each, width, 1) for each in channels)
        self.tops = nn.ModuleList(conv_bn_relu(width, width, 3) for _ in channels[1:])

    def forward(self, stages: Sequence[Tensor]) -> list[Tensor]:
        x, maps = self.sides[-1](stages[-1]), []
        for at in reversed(range(len(self.tops))):
            x = self.tops[at](self.sides[at](stages[at]) + F.interpolate(x, scale_factor=2.0))
            maps.append(x)
        return maps[::-1]
