"""zoomnet: one small network for every level of an image pyramid."""

from typing import Any, NamedTuple, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

JUDGE_GRADIENT = 0.25
"""How much of the judge's gradient reaches the features, whose first job is the density."""


class Maps(NamedTuple):
    """What zoomnet says about a batch of images; each map is (N, 1, rows, columns)."""

    density: Tensor
    """Objects in each 4 px cell."""
    log_size: Tensor
    """Log of the object size in pixels, for each 4 px cell."""
    trust: Tensor
    """For each 16 px block, a logit that competes with those of other zooms."""
    variance: Tensor
    """Each 16 px block's share of the squared error of a count."""


def _block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(x: Tensor) -> Tensor:
    doubled: Tensor = F.interpolate(x, scale_factor=2.0, mode="nearest")
    return doubled


class ZoomNet(nn.Module):
    """A trunk to stride 16, a top-down path to stride 4, and a judge of its own output."""

    def __init__(self, trunk: str, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            trunk, pretrained=pretrained, features_only=True, out_indices=(1, 2, 3)
        )
        features: Any = self.trunk.feature_info
        if features.reduction() != [4, 8, 16]:
            raise ValueError("its second to fourth stages are not at strides 4, 8 and 16")
        fine, middle, coarse = features.channels()
        self.top16 = _block(coarse, 96, 3)
        self.side8, self.top8 = _block(middle, 96, 1), _block(96, 48, 3)
        self.side4, self.top4 = _block(fine, 48, 1), _block(48, 48, 3)
        self.judge = nn.Sequential(_block(96 + 48, 64, 1), _block(64, 64, 3))
        self.cell_head = nn.Conv2d(48, 2, 1)
        self.block_head = nn.Conv2d(64, 2, 1)
        for head, bias in ((self.cell_head, [-4.0, 2.5]), (self.block_head, [0.0, 0.0])):
            nn.init.normal_(head.weight, std=0.02)
            head.bias = nn.Parameter(torch.tensor(bias))
        self._stem: list[nn.Module] = []

    def freeze_stem(self) -> None:
        """Trained first filters suit any photo, and training them on takes a quarter of a step."""
        self._stem = list(self.trunk.children())[:2]
        for layer in self._stem:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._stem:
            layer.eval()
        return self

    def forward(self, pixels: Tensor) -> Maps:
        """`pixels` is (N, H, W, 3) RGB bytes, with H and W multiples of 16."""
        x = ((pixels.float() - 114.0) * (1 / 58)).permute(0, 3, 1, 2)
        fine, middle, coarse = self.trunk(x)
        top16 = self.top16(coarse)
        top8 = self.top8(self.side8(middle) + _doubled(top16))
        top4 = self.top4(self.side4(fine) + _doubled(top8))
        evidence = torch.cat([top16, F.avg_pool2d(top4, 4)], dim=1)
        if self.training:
            evidence = torch.lerp(evidence.detach(), evidence, JUDGE_GRADIENT)
        judged = self.judge(evidence)
        with torch.autocast(pixels.device.type, enabled=False):
            cells, blocks = self.cell_head(top4.float()), self.block_head(judged.float())
        density = F.softplus(cells[:, :1])
        mass = 16 * F.avg_pool2d(density.detach(), 4)
        return Maps(
            density=density,
            log_size=cells[:, 1:],
            trust=F.avg_pool2d(blocks[:, :1], 3, 1, 1, count_include_pad=False),
            variance=F.softplus(blocks[:, 1:]) * (mass + 0.002),
        )
