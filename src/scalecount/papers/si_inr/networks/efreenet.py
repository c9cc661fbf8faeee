"""eFreeNet (Huang et al., 2023): eight small learners that rank images, and give only a count."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn

from scalecount.counting.card import GRAPH
from scalecount.networks.backbones import channels_of, make_backbone, run_stages
from scalecount.networks.devices import to_device
from scalecount.networks.network import (
    Batch,
    Edit,
    Graph,
    Network,
    Output,
    example_pixels,
    unedited,
)
from scalecount.papers.si_inr.layers.pooling import pooled_to
from scalecount.papers.si_inr.losses.ranking import ensemble_loss
from scalecount.papers.si_inr.options import EFreeNetOptions

LEARNERS, SLICE = 8, 512
LINE_RATE = 1e-2


def _learner() -> nn.Sequential:
    hidden = [(nn.Linear(a, b), nn.ReLU()) for a, b in pairwise((SLICE, 256, 128, 16))]
    return nn.Sequential(*(layer for pair in hidden for layer in pair), nn.Linear(16, 1))


class EFreeNet(Network):
    OUTPUTS, DECODER = ("count",), "scalar"
    span: Tensor

    def __init__(self, backbone: str, pretrained: bool, options: EFreeNetOptions) -> None:
        super().__init__()
        self._side = options.side
        self.trunk = make_backbone(backbone, pretrained, (4, 8, 16, 32))
        if backbone.startswith("vgg"):
            whole: Any = timm.create_model(backbone, pretrained=pretrained, num_classes=0)
            self._pooled, self.vector = 7, nn.Sequential(whole.pre_logits.fc1, nn.ReLU())
            self.vector.extend([whole.pre_logits.fc2, nn.ReLU()])
        else:
            widen = nn.Conv2d(channels_of(self.trunk)[-1], LEARNERS * SLICE, 1)
            self._pooled, self.vector = 1, nn.Sequential(widen, nn.ReLU())
        self.learners = nn.ModuleList(_learner() for _ in range(LEARNERS))
        self.slope, self.intercept = (nn.Parameter(torch.zeros(LEARNERS)) for _ in range(2))
        self.register_buffer("span", torch.ones(()))

    @classmethod
    def fixed_crop(cls, options: EFreeNetOptions) -> int:
        """It learns from nothing but a whole image's count."""
        return options.side

    def graphs(self) -> dict[str, Graph]:
        inputs = {"pixels": example_pixels(self._side, self._side)}
        return {GRAPH: Graph(self, inputs, self.OUTPUTS, [None])}

    @torch.no_grad()
    def prepare(self, counts: Sequence[int]) -> None:
        self.span.fill_(max(1, max(counts) - min(counts)))
        self.slope.fill_(self.span)
        self.intercept.fill_(min(counts))

    def own_rates(self) -> dict[nn.Parameter, float]:
        return {self.slope: LINE_RATE, self.intercept: LINE_RATE}

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return run_stages(self.trunk, images, edit)[-1:]

    def decode(self, features: Sequence[Tensor]) -> Output:
        slices = self.vector(pooled_to(features[-1], self._pooled)).flatten(1).split(SLICE, dim=1)
        logits = [learner(part) for learner, part in zip(self.learners, slices, strict=True)]
        ranks = torch.cat(logits, dim=1).float().sigmoid()
        return (self.slope * ranks + self.intercept).abs(), ranks

    def loss(self, output: Output, batch: Batch) -> Tensor:
        side = batch.images.shape[-1]
        counts = [((o.points >= 0) & (o.points <= side)).all(axis=1).sum() for o in batch.objects]
        return ensemble_loss(output[0], output[1], to_device(counts, self.span.device), self.span)

    def forward(self, pixels: Tensor) -> Output:
        return (self.decode(self.encode(self.normalise(pixels)))[0].mean(dim=1, keepdim=True),)
