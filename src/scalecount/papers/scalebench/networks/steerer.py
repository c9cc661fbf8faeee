"""STEERER (Han et al., 2023): each patch is counted at the level of detail that suits it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.backbones import channels_of, enlarged, four_stage_backbone, run_stages
from scalecount.networks.devices import to_device
from scalecount.networks.layers.blocks import conv_bn_relu, conv_relu, never_negative, start_at
from scalecount.networks.losses.gaussians import gaussian_density
from scalecount.networks.network import Batch, Edit, Network, Output, unedited
from scalecount.papers.scalebench.options import SteererOptions

LEVELS = 4
SIGMA = 4
"""In the pixels of each level's density, which has half the side of the last."""
GAIN = 100
PEAK = GAIN / (2 * math.pi * SIGMA**2)
"""The height of one object's Gaussian."""


class Inheritance(nn.Module):
    """Parts coarser features into those that are counted at this level, and those passed on."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.counted, self.passed = (conv_bn_relu(width, width, 1) for _ in range(2))
        self.mask = nn.Conv2d(2 * width, 2, 3, padding=1)
        self.fuse = conv_bn_relu(2 * width, width, 3)

    def forward(self, own: Tensor, coarser: Tensor) -> tuple[Tensor, Tensor]:
        """What the head sees at this level, and what the next level inherits."""
        coarser = enlarged(coarser)
        here, later = self.mask(torch.cat([own, coarser], dim=1)).softmax(dim=1).split(1, dim=1)
        fused = self.fuse(torch.cat([own, here * self.counted(coarser)], dim=1))
        return fused, fused + later * self.passed(coarser)


class Head(nn.Module):
    """From features to a density of four times their side, multiplied by `GAIN`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv_relu(width, width // 2, 3), conv_relu(width // 2, 16, 3)
        self.last = nn.Conv2d(16, 1, 1)
        start_at(self.last, 0)

    def forward(self, x: Tensor) -> Tensor:
        return never_negative(enlarged(self.last(self.second(enlarged(self.first(x)))).float()))


def selective_loss(densities: Sequence[Tensor], truths: Sequence[Tensor], patches: int) -> Tensor:
    """Of levels from fine to coarse, each cut into `patches` by `patches`.

    Each patch picks the level that counts it best. That level and the finer ones are supervised.
    """
    errors, costs = [], []
    for density, truth in zip(densities, truths, strict=True):
        error, mass = (F.adaptive_avg_pool2d(x, patches) for x in ((density - truth) ** 2, truth))
        pixels = (density.shape[-1] / patches) ** 2
        errors.append(error)
        # An empty patch costs as one of a single object does.
        costs.append(error + error * pixels / (mass * pixels).clamp(min=GAIN))
    best = torch.stack(costs).argmin(dim=0)
    losses = [(error * (level <= best)).mean() / 2**level for level, error in enumerate(errors)]
    return torch.stack(losses).sum()


class Steerer(Network):
    OUTPUTS, DECODER = ("heat",), "maxima"
    MULTIPLE = 32

    def __init__(self, backbone: str, pretrained: bool, options: SteererOptions) -> None:
        super().__init__()
        self._patch, width = options.patch, options.width
        self.trunk = four_stage_backbone(backbone, pretrained)
        self.sides = nn.ModuleList(conv_bn_relu(each, width, 1) for each in channels_of(self.trunk))
        self.inheritances = nn.ModuleList(Inheritance(width) for _ in range(LEVELS - 1))
        self.head = Head(width)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return run_stages(self.trunk, images, edit)

    def _levels(self, features: Sequence[Tensor]) -> list[Tensor]:
        """What the head sees, from fine to coarse."""
        inherited = self.sides[-1](features[-1])
        levels = [inherited]
        for at in reversed(range(LEVELS - 1)):
            seen, inherited = self.inheritances[at](self.sides[at](features[at]), inherited)
            levels.append(seen)
        return levels[::-1]

    def decode(self, features: Sequence[Tensor]) -> Output:
        """Only the finest level trains the head. The others must learn to look like it."""
        finest, *coarser = self._levels(features)
        fixed = {name: weight.detach() for name, weight in self.head.named_parameters()}
        return self.head(finest), *(
            torch.func.functional_call(self.head, fixed, x) for x in coarser
        )

    def loss(self, output: Output, batch: Batch) -> Tensor:
        side, truths = batch.images.shape[-1], []
        for level, density in enumerate(output):
            grid = SIGMA * 2**level, side, density.shape[-1]
            truth = np.stack([gaussian_density(objects, *grid) for objects in batch.objects])
            truths.append(GAIN * to_device(truth, density.device)[:, None])
        return selective_loss(output, truths, max(1, side // self._patch))

    def forward(self, pixels: Tensor) -> Output:
        """The finest density, in which a lone object peaks at 1."""
        return (self.head(self._levels(self.encode(self.normalise(pixels)))[0]) / PEAK,)
