"""What training asks of every network: an encoder, a decoder, a loss and its graphs."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.export import Dim

from scalecount.counting.card import GRAPH
from scalecount.counting.windows import BLOCK
from scalecount.fewshot.patches import Patches
from scalecount.images.source import Box

Floats = NDArray[np.float64]
Output = tuple[Tensor, ...]
"""Tensors whose first axis is the batch. The first is the prediction, which is never negative."""
Edit = Callable[[int, Tensor], Tensor]
"""Given the number and the features of an encoder's stage, returns what goes on from there."""


class Objects(NamedTuple):
    """The labels in and around one crop, in its pixels."""

    points: Floats
    """(N, 2) as (x, y)."""
    sizes: Floats
    """(N,)."""
    footprints: Floats
    """(N, 2) sides of the rectangles that `Network.footprints` gave them."""
    frame: Box
    """Where the whole image lies."""

    def scaled(self, factor: float) -> "Objects":
        left, top, right, bottom = (edge * factor for edge in self.frame)
        points, sizes, footprints = (each * factor for each in self[:3])
        return Objects(points, sizes, footprints, (left, top, right, bottom))


class Batch(NamedTuple):
    images: Tensor
    """(N, 3, H, W), normalised."""
    objects: Sequence[Objects]
    paired: bool = False
    """Whether the second half shows the first half's ground from twice as far."""


class Graph(NamedTuple):
    """A module to export to ONNX."""

    module: nn.Module
    inputs: dict[str, Tensor]
    """Examples."""
    outputs: Sequence[str]
    free_axes: Sequence[Any]
    """For each input, the axes whose length may change, as `torch.export` names them."""
    float_heads: tuple[str, ...] | None = None
    """If set, the graph is quantised to int8, except for these layers and what follows them."""


def example_pixels(height: int, width: int) -> Tensor:
    return torch.zeros(1, height, width, 3, dtype=torch.uint8)


def free_sides(multiple: int) -> dict[int, Any]:
    """The axes of an image whose sides may be any multiples of `multiple`."""
    return {1: multiple * Dim("rows"), 2: multiple * Dim("columns")}


def unedited(stage: int, features: Tensor) -> Tensor:
    return features


class Network(nn.Module):
    """`forward` takes (N, H, W, 3) RGB bytes, and is what the exported graph does."""

    MEAN: ClassVar[tuple[float, ...]] = (123.675, 116.28, 103.53)
    STD: ClassVar[tuple[float, ...]] = (58.395, 57.12, 57.375)
    OUTPUTS: ClassVar[tuple[str, ...]]
    """The names of what `forward` returns."""
    DECODER: ClassVar[str]
    """The name of the counting decoder that turns those into objects."""
    MULTIPLE: ClassVar[int] = BLOCK
    """The sides of its input are multiples of this."""
    HAS_BACKBONE: ClassVar[bool] = True

    mean: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(self.MEAN), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor(self.STD), persistent=False)

    @classmethod
    def decoder_name(cls, learnt_from_pairs: bool) -> str:
        return cls.DECODER

    def decoder_constants(self) -> dict[str, Any]:
        """Those that it needs changed from its decoder's defaults."""
        return {}

    @classmethod
    def fixed_crop(cls, options: Any) -> int | None:
        """The side of its crops, if it must learn from whole images."""
        return None

    def graphs(self) -> dict[str, Graph]:
        """What its decoder runs, by file name."""
        inputs = {"pixels": example_pixels(128, 160)}
        return {GRAPH: Graph(self, inputs, self.OUTPUTS, [free_sides(self.MULTIPLE)])}

    def files(self) -> dict[str, bytes]:
        """What else its decoder reads, by file name."""
        return {}

    def use_examples(self, examples: Patches) -> None:
        """From now on, look for objects like these. Only a network with `examples` is given any."""

    def normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) * self.gain).permute(0, 3, 1, 2)

    def encode(self, images: Tensor, edit: Edit = unedited) -> list[Tensor]:
        """Feature maps. The last is the encoding, and any others are skip connections."""
        raise NotImplementedError

    def decode(self, features: Sequence[Tensor]) -> Output:
        raise NotImplementedError

    def loss(self, output: Output, batch: Batch) -> Tensor:
        raise NotImplementedError

    def footprints(self, points: Floats, boxes: Floats) -> Floats:
        """(N, 2) sides of the rectangles that stand for an image's objects in the loss."""
        return boxes

    def prepare(self, counts: Sequence[int]) -> None:
        """Set new weights up for training images that hold these many objects."""

    def expect_crops(self, side: int) -> None:
        """Set up to count whole images after training on crops of `side` px."""

    def freeze_stem(self) -> None:
        """Stop training the first filters, which have been trained, if the network would."""

    def own_rates(self) -> dict[nn.Parameter, float]:
        """Weights with a learning rate of their own."""
        return {}
