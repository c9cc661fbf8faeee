"""SAFECount (You et al., 2023): features enhanced by their similarity to a few examples."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional as F

from scalecount.counting.card import GRAPH
from scalecount.fewshot.patches import PATCH, PATCHES_FILE, Patches, PatchFeatures
from scalecount.networks.backbones import channels_of, enlarged, make_backbone, run_stages
from scalecount.networks.devices import to_device
from scalecount.networks.layers.blocks import conv_relu, never_negative, start_at
from scalecount.networks.losses.gaussians import gaussian_density
from scalecount.networks.network import (
    Batch,
    Edit,
    Graph,
    Network,
    Output,
    example_pixels,
    free_sides,
    unedited,
)
from scalecount.papers.si_inr.decoders.similarity import KERNEL_GRAPH
from scalecount.papers.si_inr.options import SafeCountOptions

HEADS = 8
SAMPLES = 6
"""Places along each side of a box, at which its features are taken."""
GAIN = 10
"""The head's output is this many times the objects in a cell."""


def pooled_boxes(features: Tensor, sides: Tensor, pool: int) -> Tensor:
    """(K, C, pool, pool) maxima over the boxes amid patches' maps. `sides` is (K, 2), in px."""
    line = (torch.arange(SAMPLES, device=sides.device) + 0.5) * 2 / SAMPLES - 1
    places = torch.stack(torch.meshgrid(line, line, indexing="xy"), dim=-1)
    places = places * (sides / PATCH).clamp(max=1)[:, None, None]
    samples = F.grid_sample(features.float(), places, align_corners=False)
    return F.max_pool2d(samples, SAMPLES // pool)


class ChannelNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def similarity_weights(scores: Tensor) -> Tensor:
    """Of (N, heads, K, H, W) scores: normalised over places, times normalised over examples."""
    return (scores - scores.amax(dim=(3, 4), keepdim=True)).exp() * scores.softmax(dim=2)


class Enhancement(nn.Module):
    """Adds the examples' features to an image's, wherever the image resembles them."""

    def __init__(self, options: SafeCountOptions) -> None:
        super().__init__()
        self._options, width, hidden = options, options.width, options.hidden
        self.project = nn.Sequential(nn.Conv2d(width, width, 1), ChannelNorm(width))
        self.out = nn.Conv2d(width, width, 1)
        self.feed_forward = nn.Sequential(
            conv_relu(width, hidden, 3), nn.Conv2d(hidden, width, 3, padding=1)
        )
        self.first_norm, self.second_norm = ChannelNorm(width), ChannelNorm(width)

    def forward(self, x: Tensor, examples: Tensor) -> Tensor:
        pool, released = self._options.pool, self._options.released_attention
        keys = self.project(examples).unflatten(1, (HEADS, -1)).transpose(0, 1).flatten(0, 1)
        scores = F.conv2d(self.project(x), keys, padding=pool // 2, groups=HEADS)
        channels = self._options.width // (1 if released else HEADS)
        scores = scores.float().unflatten(1, (HEADS, -1)) / (channels * pool**2) ** 0.5
        values = self.project[0](examples) if released else examples
        # Flipped, so that each weight stamps its example the right way round.
        stamps = values.flip(2, 3).transpose(0, 1)
        weights = similarity_weights(scores).flatten(1, 2)
        x = self.first_norm(x + self.out(F.conv2d(weights, stamps, None, 1, pool // 2, 1, HEADS)))
        enhanced: Tensor = self.second_norm(x + self.feed_forward(x))
        return enhanced


class _KernelGraph(nn.Module):
    def __init__(self, network: "SafeCount") -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor, sides: Tensor) -> Output:
        return (self.network.kernels(patches[0], sides[0])[None],)


class SafeCount(Network):
    OUTPUTS, DECODER = ("density",), "similarity"

    def __init__(self, backbone: str, pretrained: bool, options: SafeCountOptions) -> None:
        super().__init__()
        self._options, width = options, options.width
        self.trunk = make_backbone(backbone, pretrained, (4, 8, 16)).requires_grad_(
            not options.frozen
        )
        self.sides = nn.ModuleList(nn.Conv2d(each, width, 1) for each in channels_of(self.trunk))
        self.blocks = nn.ModuleList(Enhancement(options) for _ in range(options.blocks))
        self.head = nn.Sequential(conv_relu(width, 32, 3), nn.Conv2d(32, 1, 1))
        start_at(self.head[-1], 0)
        self.use_examples(Patches.blank())

    def use_examples(self, examples: Patches) -> None:
        self._examples = examples

    @torch.no_grad()
    def files(self) -> dict[str, bytes]:
        return {PATCHES_FILE: PatchFeatures(self._own_kernels().cpu().numpy()).to_bytes()}

    def train(self, mode: bool = True) -> Self:
        """Examples and crops go through the backbone apart, so neither's statistics would do."""
        super().train(mode)
        self.trunk.eval()
        return self

    def graphs(self) -> dict[str, Graph]:
        width, pool = self._options.width, self._options.pool
        image = {
            "pixels": example_pixels(128, 160),
            "kernels": torch.zeros(1, 4, width, pool, pool),
        }
        boxes = {
            "patches": torch.zeros(1, 4, PATCH, PATCH, 3, dtype=torch.uint8),
            "sides": torch.ones(1, 4, 2),
        }
        examples = {1: Dim("examples", max=1024)}
        return {
            GRAPH: Graph(self, image, self.OUTPUTS, [free_sides(self.MULTIPLE), examples]),
            KERNEL_GRAPH: Graph(_KernelGraph(self), boxes, ["kernels"], [examples, examples]),
        }

    def _features(self, images: Tensor, edit: Edit = unedited) -> Tensor:
        """The sum is the paper's 1×1 layer on the enlarged and joined stages, and is cheaper."""
        stages = run_stages(self.trunk, images, edit)
        fine, middle, coarse = (side(x) for side, x in zip(self.sides, stages, strict=True))
        joined: Tensor = fine + enlarged(middle) + enlarged(coarse, 4)
        return joined

    def kernels(self, patches: Tensor, sides: Tensor) -> Tensor:
        return pooled_boxes(self._features(self.normalise(patches)), sides, self._options.pool)

    def _own_kernels(self) -> Tensor:
        patches = to_device(self._examples.pixels, self.mean.device, torch.uint8)
        return self.kernels(patches, to_device(self._examples.sides, self.mean.device))

    def _density(self, x: Tensor, kernels: Tensor) -> Tensor:
        for block in self.blocks:
            x = block(x, kernels)
        return never_negative(self.head(x).float()) / GAIN

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        """The examples' kernels go along as a skip connection, the same for every image."""
        kernels = self._own_kernels()
        return [kernels.expand(len(images), *kernels.shape), self._features(images, edit)]

    def decode(self, features: Sequence[Tensor]) -> Output:
        kernels, x = features
        return (self._density(x, kernels[0]),)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        (density,) = output
        grid = self._options.sigma, batch.images.shape[-1], density.shape[-1]
        truth = np.stack([gaussian_density(objects, *grid) for objects in batch.objects])
        return (density[:, 0] - to_device(truth, density.device)).square().sum() / len(density)

    def forward(self, pixels: Tensor, kernels: Tensor) -> Output:
        return (self._density(self._features(self.normalise(pixels)), kernels[0]),)
