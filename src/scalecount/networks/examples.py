"""The examples model: an encoder of images, and a matcher that compares them with examples."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.fewshot.pooling import (
    EMBEDDED,
    FEATURES,
    GROUP_WIDTH,
    GROUPS,
    POOLS,
    RIDGE,
)
from scalecount.networks.layers.blocks import conv_bn_relu

BACKBONE = "resnet18.a1_in1k"
WORKING_SIZE = 24
"""The size in pixels at which it sees objects."""
GENERIC, FINE, WIDTH = FEATURES - EMBEDDED, 32, 80
SIMILARITIES, FACTS = 6 * GROUPS, GENERIC + 2 * GROUPS + 6


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def projection(inputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, GROUP_WIDTH, 1, bias=False)
    nn.init.orthogonal_(layer.weight)
    return nn.Sequential(layer, nn.BatchNorm2d(GROUP_WIDTH))


class ExamplesEncoder(nn.Module):
    """From RGB bytes to `features` at stride 8, and `fine` ones at stride 4."""

    mean: Tensor
    gain: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            BACKBONE, pretrained=pretrained, features_only=True, out_indices=(1, 2, 3)
        )
        self.top16, self.side8 = conv_bn_relu(256, 96, 1), conv_bn_relu(128, 96, 1)
        self.top8, self.generic = conv_bn_relu(96, 96, 3), conv_bn_relu(96, GENERIC, 3)
        self.fine = conv_bn_relu(64, FINE, 1)
        self.embeddings = nn.ModuleList(projection(width) for width in (64, 128, 256, 96))
        self.register_buffer("mean", torch.tensor([123.675, 116.28, 103.53]), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor([58.395, 57.12, 57.375]), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        at4, at8, at16 = self.trunk(((pixels.float() - self.mean) * self.gain).permute(0, 3, 1, 2))
        top8 = self.top8(self.side8(at8) + doubled(self.top16(at16)))
        depths = F.avg_pool2d(at4, 2), at8, at16, top8
        groups = [embed(x) for embed, x in zip(self.embeddings, depths, strict=True)]
        groups[2] = doubled(groups[2])
        return torch.cat([*groups, self.generic(top8)], dim=1), self.fine(at4)


def statistics(features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and whitening of (N, C, H, W) features, as counting finds them without torch."""
    cells = features[:, :EMBEDDED].transpose(0, 1).reshape(GROUPS, GROUP_WIDTH, -1)
    mean = cells.mean(dim=2, keepdim=True)
    covariance = (cells - mean) @ (cells - mean).mT / cells.shape[2]
    variance = covariance.diagonal(dim1=1, dim2=2).mean(dim=1)[:, None, None]
    identity = torch.eye(GROUP_WIDTH, device=features.device)
    factor = torch.linalg.cholesky(covariance + (RIDGE * variance + 1e-4) * identity)
    return mean[..., 0], torch.linalg.solve_triangular(factor, identity, upper=False)


def unit(x: Tensor) -> Tensor:
    """(GROUPS, width, N) vectors at length 1."""
    return x * (x.square().sum(dim=1, keepdim=True) + 1e-4).rsqrt()


def agreement(bodies: Tensor) -> Tensor:
    """(GROUPS,) mean cosine between different examples; 0 if there is only one."""
    shots = torch.ones_like(bodies[0, 0]).sum()
    return (bodies.sum(dim=2).square().sum(dim=1) - shots) / (shots * (shots - 1)).clamp(min=1)


class MatcherNetwork(nn.Module):
    """Gives at stride 4: logits of a centre and of an object, the way to the centre, log sides."""

    taps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.facts = nn.Sequential(
            nn.Linear(FACTS, 64), nn.ReLU(), last := nn.Linear(64, 4 * WIDTH)
        )
        nn.init.zeros_(last.weight)
        self.first = conv_bn_relu(SIMILARITIES + GENERIC, WIDTH, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv_bn_relu(WIDTH, WIDTH, 3), conv_bn_relu(WIDTH, WIDTH, 3))
            for _ in range(2)
        )
        self.narrow, self.last = conv_bn_relu(WIDTH, FINE, 1), conv_bn_relu(FINE, FINE, 3)
        self.head = nn.Conv2d(FINE, 6, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        self.head.bias = nn.Parameter(torch.tensor([-2.5, 0, 0, 0, 0, 0]))
        taps = torch.eye(9).reshape(1, 9, 3, 3).repeat(GROUPS, 1, 1, 1) / 9
        self.register_buffer("taps", taps, persistent=False)

    def compare(
        self, features: Tensor, examples: Tensor, mean: Tensor, whitening: Tensor, shape: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Maps of likeness to one set of (K, POOLS, C) examples, and facts about that set."""
        images, _, rows, columns = features.shape
        cells = features[:, :EMBEDDED].transpose(0, 1).reshape(GROUPS, GROUP_WIDTH, -1)
        pooled = examples[..., :EMBEDDED].permute(2, 1, 0).reshape(GROUPS, GROUP_WIDTH, POOLS, -1)
        white_cells = unit(whitening @ (cells - mean[..., None]))
        white = unit(whitening @ (pooled.flatten(2) - mean[..., None])).reshape(pooled.shape)
        bodies, white_bodies = unit(pooled[:, :, 0]), white[:, :, 0]
        maps = []
        for cosines in (bodies.mT @ unit(cells), white_bodies.mT @ white_cells):
            maps += [cosines.mean(dim=1), cosines.amax(dim=1)]
        contrast = unit((white_bodies - white[:, :, 1]).mean(dim=2, keepdim=True))
        maps.append((contrast.mT @ white_cells)[:, 0])
        taps = (white[:, :, 2:].mean(dim=3).mT @ white_cells).reshape(-1, images, rows, columns)
        template = F.conv2d(taps.transpose(0, 1), self.taps, padding=1, groups=GROUPS)
        likeness = torch.cat(maps).reshape(-1, images, rows, columns).transpose(0, 1)
        look = F.dropout(examples[:, 0, EMBEDDED:].mean(dim=0), 0.2, self.training)
        facts = torch.cat([0.5 * look, 2 * agreement(bodies), 2 * agreement(white_bodies), shape])
        inputs = torch.cat([6 * likeness, 10 * template, features[:, EMBEDDED:]], dim=1)
        return inputs, facts.expand(images, -1)

    def locate(self, inputs: Tensor, facts: Tensor, fine: Tensor) -> Tensor:
        x, modulation = self.first(inputs), self.facts(facts)[..., None, None].chunk(4, dim=1)
        for block, gain, shift in zip(self.blocks, modulation[::2], modulation[1::2], strict=True):
            x = x + block(x * (1 + gain) + shift)
        return self.head(self.last(doubled(self.narrow(x)) + fine))

    def forward(
        self,
        features: Tensor,
        fine: Tensor,
        examples: Tensor,
        mean: Tensor,
        whitening: Tensor,
        shape: Tensor,
    ) -> Tensor:
        """The exported graph, all of whose inputs are a batch of one."""
        return self.locate(
            *self.compare(features, examples[0], mean[0], whitening[0], shape[0]), fine
        )


class ExamplesNetwork(nn.Module):
    """The two halves that are trained together, and exported as a graph each."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder, self.matcher = ExamplesEncoder(pretrained), MatcherNetwork()
