"""PET (Liu et al., 2023): point queries on a grid, each split in four where the crowd is dense."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.counting.card import GRAPH
from scalecount.networks.backbones import channels_of, make_backbone, run_stages
from scalecount.networks.layers.blocks import start_at
from scalecount.networks.network import (
    Batch,
    Edit,
    Graph,
    Output,
    example_pixels,
    free_sides,
    unedited,
)
from scalecount.papers.scalebench.layers.fpn import TopDown
from scalecount.papers.scalebench.layers.transformer import (
    Attention,
    EncoderLayer,
    FeedForward,
    perceptron,
    position_code,
)
from scalecount.papers.scalebench.losses.matching import (
    cross_entropy,
    match_points,
    visible_targets,
)
from scalecount.papers.scalebench.networks.proposals import (
    FIRST_LOGIT,
    ProposalNetwork,
    cell_centres,
)
from scalecount.papers.scalebench.options import PetOptions

SPARSE, DENSE = 8, 4
"""The strides of the two grids of queries."""
ENCODER_WINDOWS = 1, 1, 2, 2
"""Each encoder layer's windows are so many times narrower than the option `window`."""
DECODER_LAYERS = 2
DISTANCE_WEIGHT, SPLIT_WEIGHT = 5, 0.1
DENSE_GAP = 16
"""A crop is dense if its objects' nearest neighbours are, on average, closer than this."""
OFFSET_UNIT = 16


class Windows:
    """Cuts (N, H, W, C) maps into windows of tokens, each `pixels` wide and half as high."""

    def __init__(self, pixels: int, stride: int) -> None:
        self._rows, self._columns, self._stride = pixels // stride // 2, pixels // stride, stride

    def cut(self, maps: Tensor) -> Tensor:
        parts = maps.unflatten(2, (-1, self._columns)).unflatten(1, (-1, self._rows))
        return parts.transpose(2, 3).flatten(3, 4).flatten(0, 2)

    def joined(self, tokens: Tensor, like: Tensor) -> Tensor:
        images, rows, columns = like.shape[:3]
        shape = images, rows // self._rows, columns // self._columns, self._rows, self._columns
        return tokens.reshape(*shape, tokens.shape[2]).transpose(2, 3).flatten(3, 4).flatten(1, 2)

    def code(self, like: Tensor) -> Tensor:
        """Of each token's place within its window, so that no tile's size or origin matters."""
        places = cell_centres(self._rows, self._columns, self._stride, like.device)
        return position_code(places.flatten(0, 1), like.shape[-1])


class DecoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.among_queries, self.to_image = Attention(width), Attention(width)
        self.feed_forward = FeedForward(width, 2 * width)

    def forward(self, x: Tensor, code: Tensor, memory: Tensor, memory_code: Tensor) -> Tensor:
        x = self.to_image(self.among_queries(x, code, x, code), code, memory, memory_code)
        decoded: Tensor = self.feed_forward(x)
        return decoded


def _head(width: int) -> nn.ModuleList:
    """A query's score, and its offset."""
    score, offset = nn.Linear(width, 1), perceptron(width, width, 2)
    start_at(score, FIRST_LOGIT)
    start_at(offset[-1], 0)
    return nn.ModuleList([score, offset])


def _is_dense(targets: Tensor) -> bool:
    points = targets[:, :2].cpu().numpy()
    return len(points) > 1 and np.mean(KDTree(points).query(points, [2])[0]) < DENSE_GAP


class Pet(ProposalNetwork):
    def __init__(self, backbone: str, pretrained: bool, options: PetOptions) -> None:
        super().__init__(options)
        self._window, width = options.window, options.width
        self._dense_window = options.dense_window or options.window // 4
        self.trunk = make_backbone(backbone, pretrained, (DENSE, SPARSE, 16))
        self.pyramid = TopDown(channels_of(self.trunk), width)
        self.encoder = nn.ModuleList(EncoderLayer(width, 2 * width) for _ in ENCODER_WINDOWS)
        self.splitter = nn.Linear(width, 1)
        start_at(self.splitter, 0)
        # The two grids share the decoder, and have a head each.
        self.decoder = nn.ModuleList(DecoderLayer(width) for _ in range(DECODER_LAYERS))
        self.sparse_head, self.dense_head = _head(width), _head(width)

    def decoder_constants(self) -> dict[str, float]:
        return {"multiple": self._window, "halo": 32}

    def graphs(self) -> dict[str, Graph]:
        inputs = {"pixels": example_pixels(2 * self._window, 3 * self._window)}
        return {GRAPH: Graph(self, inputs, self.OUTPUTS, [free_sides(self._window)])}

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        return run_stages(self.trunk, images, edit)

    def _in_whole_windows(self, features: Tensor, stride: int) -> Tensor:
        """(N, H, W, C). Only a training crop can need the padding."""
        if not torch.compiler.is_exporting():
            extra = -features.shape[-1] % (self._window // stride)
            features = F.pad(features, (0, extra, 0, extra))
        return features.permute(0, 2, 3, 1)

    def _context(self, x: Tensor) -> Tensor:
        for layer, narrower in zip(self.encoder, ENCODER_WINDOWS, strict=True):
            windows = Windows(self._window // narrower, SPARSE)
            x = windows.joined(layer(windows.cut(x), windows.code(x)), x)
        return x

    def _answers(
        self, queries: Tensor, memory: Tensor, stride: int, head: nn.ModuleList, seen: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(N, H, W) scores and (N, H, W, 2) points, for the cells of the unpadded map `seen`."""
        pixels = self._dense_window if stride == DENSE else self._window // 2
        own, theirs = Windows(pixels, stride), Windows(pixels, SPARSE)
        x, remembered = own.cut(queries), theirs.cut(memory)
        for layer in self.decoder:
            x = layer(x, own.code(queries), remembered, theirs.code(memory))
        rows, columns = seen.shape[2:]
        x = own.joined(x, queries)[:, :rows, :columns]
        logits, offsets = (part(x).float() for part in head)
        points = cell_centres(rows, columns, stride, x.device) + OFFSET_UNIT * offsets
        return logits[..., 0].sigmoid(), points

    def decode(self, features: Sequence[Tensor]) -> Output:
        """Scores and points of the sparse queries, then of the dense ones, then the split map."""
        fine, coarse = self.pyramid(features)
        sparse, dense = self._in_whole_windows(coarse, SPARSE), self._in_whole_windows(fine, DENSE)
        memory = self._context(sparse)
        patches = Windows(self._window // 2, SPARSE)
        tokens = patches.cut(memory)
        split = self.splitter(tokens.mean(dim=1, keepdim=True)).float().sigmoid()
        split = patches.joined(split.expand(-1, tokens.shape[1], -1), memory)
        return (
            *self._answers(sparse, memory, SPARSE, self.sparse_head, coarse),
            *self._answers(dense, memory, DENSE, self.dense_head, fine),
            split[:, : coarse.shape[2], : coarse.shape[3], 0],
        )

    def loss(self, output: Output, batch: Batch) -> Tensor:
        """Both grids learn every crop. The split map learns that dense crops have a dense part."""
        split = output[4].flatten(1)
        is_dense = split.new_tensor([_is_dense(rows) for rows in visible_targets(batch)])
        unsplit = (is_dense * (1 - split.amax(dim=1))).sum() / is_dense.sum().clamp(min=1)
        loss = SPLIT_WEIGHT * (split.amin(dim=1).mean() + unsplit)
        for scores, points in (output[:2], output[2:4]):
            matches = match_points(scores.flatten(1), points.flatten(1, 2), batch)
            errors = matches.errors / batch.images.shape[-1]
            distances = F.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none")
            loss = loss + cross_entropy(scores.flatten(1), matches.is_object)
            loss = loss + DISTANCE_WEIGHT * matches.per_object(distances)
        return loss

    def forward(self, pixels: Tensor) -> Output:
        sparse, sparse_points, dense, dense_points, split = self.decode(
            self.encode(self.normalise(pixels))
        )
        is_split = (split > 0.5).float()
        dense = dense * F.interpolate(is_split[:, None], scale_factor=2.0)[:, 0]
        scores = [(sparse * (1 - is_split)).flatten(1), dense.flatten(1)]
        points = [sparse_points.flatten(1, 2), dense_points.flatten(1, 2)]
        return torch.cat(scores, dim=1), torch.cat(points, dim=1)
