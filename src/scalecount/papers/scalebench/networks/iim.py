"""ScaleBench's locator: IIM (Gao et al., 2020) with a fixed threshold."""

from collections.abc import Sequence

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.backbones import (
    channels_of,
    enlarged,
    four_stage_backbone,
    run_stages,
    strides_of,
)
from scalecount.networks.devices import to_device
from scalecount.networks.layers.blocks import conv_bn_relu
from scalecount.networks.network import Batch, Edit, Floats, Network, Output, unedited
from scalecount.papers.scalebench.losses.masks import instance_mask, separated
from scalecount.papers.scalebench.options import IimOptions

PATH_WIDTH = 64


def _backbone(name: str, pretrained: bool) -> nn.Module:
    if name.startswith(("vit", "deit")):
        backbone = timm.create_model(
            name, pretrained, features_only=True, out_indices=4, dynamic_img_size=True
        )
        if strides_of(backbone)[-1] not in (8, 16, 32):
            raise ValueError("its patches are not 8, 16 or 32 px wide")
        return backbone
    return four_stage_backbone(name, pretrained)


def _resized(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, like.shape[2:], mode="bilinear")


def _doubling(inputs: int, outputs: int, bias: float = 0) -> nn.ConvTranspose2d:
    """It starts as a bilinear enlargement: random taps leave a chequerboard of false objects."""
    layer, taps = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), torch.tensor([1, 3, 3, 1]) / 4
    mixing = torch.randn(inputs, outputs, 1, 1) * (2 / inputs) ** 0.5
    layer.weight = nn.Parameter(mixing * taps.outer(taps))
    layer.bias = nn.Parameter(torch.full((outputs,), float(bias)))
    return layer


class Iim(Network):
    """HRNet's branches are concatenated at stride 4. Other backbones get a top-down path."""

    OUTPUTS, DECODER = ("mask",), "mask"
    MULTIPLE = 32

    def __init__(self, backbone: str, pretrained: bool, options: IimOptions) -> None:
        super().__init__()
        self._options, self._parallel = options, backbone.startswith("hrnet")
        self.trunk = _backbone(backbone, pretrained)
        channels, self._times = channels_of(self.trunk), strides_of(self.trunk)[0] // 4
        levels = [] if self._parallel else channels
        self.sides = nn.ModuleList(conv_bn_relu(each, PATH_WIDTH, 1) for each in levels)
        self.tops = nn.ModuleList(conv_bn_relu(PATH_WIDTH, PATH_WIDTH, 3) for _ in levels[1:])
        width = sum(channels) if self._parallel else PATH_WIDTH
        hidden = 64 if self._parallel else 32
        self.head = nn.Sequential(
            conv_bn_relu(width, width, 1),
            _doubling(width, hidden),
            nn.ReLU(inplace=True),
            _doubling(hidden, 1, bias=-3),
        )

    def footprints(self, points: Floats, boxes: Floats) -> Floats:
        return separated(points, boxes, self._options.largest_half)

    def decoder_constants(self) -> dict[str, int]:
        return {"multiple": self.MULTIPLE}

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        stages = run_stages(self.trunk, images, edit)
        if self._parallel:
            return [torch.cat([_resized(stage, stages[0]) for stage in stages], dim=1)]
        return stages

    def decode(self, features: Sequence[Tensor]) -> Output:
        x = features[-1] if self._parallel else self.sides[-1](features[-1])
        for at in reversed(range(len(self.tops))):
            x = self.tops[at](self.sides[at](features[at]) + _resized(x, features[at]))
        x = enlarged(x, self._times) if self._times > 1 else x
        return (self.head(x).float().sigmoid(),)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        (confidence,) = output
        masks = [instance_mask(objects, confidence.shape[-1]) for objects in batch.objects]
        return F.mse_loss(confidence[:, 0], to_device(np.stack(masks), confidence.device))

    def forward(self, pixels: Tensor) -> Output:
        return self.decode(self.encode(self.normalise(pixels)))
