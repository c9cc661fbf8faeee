"""CLTR (Liang et al., 2022): a conditional DETR whose queries each propose one point."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalecount.counting.card import GRAPH
from scalecount.networks.backbones import channels_of, make_backbone, run_stages
from scalecount.networks.layers.blocks import start_at
from scalecount.networks.network import Batch, Edit, Floats, Graph, Output, example_pixels, unedited
from scalecount.papers.scalebench.layers.transformer import (
    Attention,
    EncoderLayer,
    FeedForward,
    attend,
    in_heads,
    perceptron,
    position_code,
)
from scalecount.papers.scalebench.losses.matching import focal_losses, match, visible_targets
from scalecount.papers.scalebench.networks.proposals import (
    FIRST_LOGIT,
    ProposalNetwork,
    cell_centres,
)
from scalecount.papers.scalebench.options import CltrOptions
from scalecount.papers.si_inr.losses.bayesian import neighbour_squares

FOCAL_WEIGHT, DISTANCE_WEIGHT = 2, 5
THRESHOLD = 0.35
HALO = 16
FIRST_FOCUS = 3.0
"""How sharply a new query attends to the surroundings of its reference point."""


class ConditionalAttention(nn.Module):
    """Cross-attention in which content is compared with content, and place with place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.query_place, self.key_place = (nn.Linear(width, width, bias=False) for _ in range(2))
        for layer in (self.query_place, self.key_place):
            layer.weight = nn.Parameter(FIRST_FOCUS * torch.eye(width))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, code: Tensor, memory: Tensor, memory_code: Tensor) -> Tensor:
        code, memory_code = code.expand_as(x), memory_code.expand_as(memory)
        queries = torch.cat([in_heads(self.query(x)), in_heads(self.query_place(code))], dim=3)
        keys = torch.cat([in_heads(self.key(memory)), in_heads(self.key_place(memory_code))], dim=3)
        seen = attend(queries, keys, in_heads(self.value(memory)))
        normalised: Tensor = self.norm(x + self.out(seen))
        return normalised


class ConditionalDecoderLayer(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.among_queries, self.to_image = Attention(width), ConditionalAttention(width)
        self.feed_forward = FeedForward(width, hidden)

    def forward(
        self, x: Tensor, queries: Tensor, code: Tensor, memory: Tensor, memory_code: Tensor
    ) -> Tensor:
        x = self.to_image(self.among_queries(x, queries, x, queries), code, memory, memory_code)
        decoded: Tensor = self.feed_forward(x)
        return decoded


def _cost(scores: Tensor, proposals: Tensor, wanted: Tensor) -> Tensor:
    missed, invented = focal_losses(scores[:, None])
    return FOCAL_WEIGHT * (missed - invented) + DISTANCE_WEIGHT * torch.cdist(proposals, wanted, 1)


class Cltr(ProposalNetwork):
    """It sees one square window at a time.

    A proposal is x, y and the mean distance to three neighbours, as shares of the window's side.
    """

    def __init__(self, backbone: str, pretrained: bool, options: CltrOptions) -> None:
        super().__init__(options)
        self._options, width = options, options.width
        strides = [stride for stride in (4, 8, 16, 32) if stride <= options.stride]
        self.trunk = make_backbone(backbone, pretrained, strides)
        self.adapter = nn.Conv2d(channels_of(self.trunk)[-1], width, 1)
        self.encoder, self.decoder = (
            nn.ModuleList(layer(width, options.hidden) for _ in range(options.layers))
            for layer in (EncoderLayer, ConditionalDecoderLayer)
        )
        self.queries = nn.Parameter(torch.randn(options.queries, width))
        across = math.ceil(options.queries**0.5)
        grid = cell_centres(across, across, 1, torch.device("cpu")).flatten(0, 1) / across
        chosen = torch.linspace(0, len(grid) - 1, options.queries).round().long()
        self.references = nn.Parameter(grid[chosen].logit())
        self.code_scale = perceptron(width, width, width)
        self.score, self.place = nn.Linear(width, 1), perceptron(width, width, 3)
        for layer, bias in (
            (self.code_scale[-1], 1),
            (self.score, FIRST_LOGIT),
            (self.place[-1], 0),
        ):
            start_at(layer, bias)

    @classmethod
    def fixed_crop(cls, options: CltrOptions) -> int:
        return options.window

    def decoder_constants(self) -> dict[str, float]:
        window = self._options.window
        halo = HALO if window > 64 else 0
        return {"tile": window - 2 * halo, "halo": halo, "multiple": window, "threshold": THRESHOLD}

    def graphs(self) -> dict[str, Graph]:
        inputs = {"pixels": example_pixels(self._options.window, self._options.window)}
        return {GRAPH: Graph(self, inputs, self.OUTPUTS, [None])}

    def footprints(self, points: Floats, boxes: Floats) -> Floats:
        return neighbour_squares(points)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return run_stages(self.trunk, images, edit)[-1:]

    def decode(self, features: Sequence[Tensor]) -> Output:
        """(N, layers, Q) scores and (N, layers, Q, 3) proposals: each layer is given the loss."""
        x, stride = self.adapter(features[-1]), self._options.stride
        width, rows, columns = x.shape[1:]
        memory = x.flatten(2).mT
        memory_code = position_code(cell_centres(rows, columns, stride, x.device), width)
        memory_code = memory_code.flatten(0, 1)
        for layer in self.encoder:
            memory = layer(memory, memory_code)
        code = position_code(self.references.sigmoid() * columns * stride, width)
        decoded = [self.queries.new_zeros(len(x), *self.queries.shape)]
        for number, layer in enumerate(self.decoder):
            own_code = code * self.code_scale(decoded[-1]) if number else code
            decoded.append(layer(decoded[-1], self.queries, own_code, memory, memory_code))
        tokens = torch.stack(decoded[1:], dim=1)
        proposals = self.place(tokens).float() + nn.functional.pad(self.references, (0, 1))
        return self.score(tokens)[..., 0].float().sigmoid(), proposals.sigmoid()

    def loss(self, output: Output, batch: Batch) -> Tensor:
        targets = [(rows / batch.images.shape[-1]).clamp(max=1) for rows in visible_targets(batch)]
        losses = []
        for scores, proposals in zip(*(each.unbind(1) for each in output), strict=True):
            matches = match(scores, proposals, targets, _cost)
            focal = matches.per_object(torch.where(matches.is_object, *focal_losses(scores)))
            distance = matches.per_object(matches.errors.abs())
            losses.append(FOCAL_WEIGHT * focal + DISTANCE_WEIGHT * distance)
        return torch.stack(losses).sum()

    def forward(self, pixels: Tensor) -> Output:
        scores, proposals = self.decode(self.encode(self.normalise(pixels)))
        return scores[:, -1], proposals[:, -1, :, :2] * self._options.window
