"""P2PNet (Song et al., 2021): anchors that each predict an offset and a score."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalecount.networks.backbones import channels_of, make_backbone, run_stages
from scalecount.networks.layers.blocks import conv_relu, start_at
from scalecount.networks.network import Batch, Edit, Output, unedited
from scalecount.papers.scalebench.layers.fpn import TopDown
from scalecount.papers.scalebench.losses.matching import cross_entropy, match_points
from scalecount.papers.scalebench.networks.proposals import (
    FIRST_LOGIT,
    ProposalNetwork,
    cell_centres,
)
from scalecount.papers.scalebench.options import P2PNetOptions

STRIDE, ANCHORS = 8, 2
"""Each cell has a square of `ANCHORS` by `ANCHORS`."""
OFFSET_UNIT = 100
OFFSET_RATE = 1e-4
"""The published learning rate. At a faster one, a single step moves the points by many pixels."""
DISTANCE_WEIGHT = 2e-4


def _head(width: int, values: int, bias: float) -> nn.Sequential:
    """Gives (N, values, rows, columns) on the anchors' grid."""
    last = nn.Conv2d(width, values * ANCHORS**2, 3, padding=1)
    start_at(last, bias)
    hidden = (conv_relu(width, width, 3) for _ in range(2))
    return nn.Sequential(*hidden, last, nn.PixelShuffle(ANCHORS))


class P2PNet(ProposalNetwork):
    def __init__(self, backbone: str, pretrained: bool, options: P2PNetOptions) -> None:
        super().__init__(options)
        self.trunk = make_backbone(backbone, pretrained, (8, 16))
        self.pyramid = TopDown(channels_of(self.trunk), options.width)
        # One logit is the difference of the paper's two.
        self.scores, self.offsets = _head(options.width, 1, FIRST_LOGIT), _head(options.width, 2, 0)

    def own_rates(self) -> dict[nn.Parameter, float]:
        return super().own_rates() | dict.fromkeys(self.offsets[-2].parameters(), OFFSET_RATE)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return run_stages(self.trunk, images, edit)

    def decode(self, features: Sequence[Tensor]) -> Output:
        (x,) = self.pyramid(features)
        offsets = self.offsets(x).float().permute(0, 2, 3, 1)
        _, rows, columns, _ = offsets.shape
        anchors = cell_centres(rows, columns, STRIDE // ANCHORS, x.device)
        points = anchors + OFFSET_UNIT * offsets
        return torch.sigmoid(self.scores(x).float()).flatten(1), points.flatten(1, 2)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        scores, points = output
        matches = match_points(scores, points, batch)
        distances = matches.per_object(matches.errors.square())
        return cross_entropy(scores, matches.is_object) + DISTANCE_WEIGHT * distances

    def forward(self, pixels: Tensor) -> Output:
        return self.decode(self.encode(self.normalise(pixels)))
