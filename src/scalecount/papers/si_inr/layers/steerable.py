"""Scale-equivariant steerable convolutions, SESC (Sosnovik et al., 2020).

Features are a list with one (N, C, H, W) map for each scale. Enlarging the image by the ratio of
neighbouring scales enlarges each map and moves it one place along the list.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.polynomial.hermite_e import hermevander
from torch import Tensor, nn
from torch.nn import functional as F

SCALES = tuple(np.geomspace(0.8, 1.2, 7).tolist())
"""SI-INR's seven values of σ, in pixels."""


def _reaches(scales: Sequence[float], window: int) -> list[int]:
    """How many pixels from its centre each scale's filter extends."""
    return [math.floor(window * sigma / (2 * max(scales))) for sigma in scales]


def hermite_basis(scales: Sequence[float], window: int, order: int) -> Tensor:
    """(scales, order², window, window) functions He_n(x/σ) He_m(y/σ) exp(−r²/2σ²) / σ².

    Each is divided by its norm at the smallest scale.
    """
    offsets = np.arange(window) - window // 2
    basis = []
    for sigma, reach in zip(scales, _reaches(scales, window), strict=True):
        envelope = np.exp(-0.5 * (offsets / sigma) ** 2) / sigma * (np.abs(offsets) <= reach)
        lines = hermevander(offsets / sigma, order - 1).T * envelope
        basis.append(np.einsum("ny,mx->nmyx", lines, lines).reshape(-1, window, window))
    norms = np.linalg.norm(basis[0], axis=(1, 2), keepdims=True)
    return torch.tensor(np.array(basis) / norms, dtype=torch.float32)


def paired_conv2d(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """A convolution that keeps an even width, with each two columns as one of twice the channels.

    Four channels fill only half of a CPU's vectors.
    """
    images, _, height, width = x.shape
    reach = kernel.shape[-1] // 2
    pairs = (reach + 1) // 2
    padded = F.pad(kernel, (2 * pairs + 1 - reach,) * 2)
    # By the output's column in its pair: (outputs, inputs, rows, pairs, the input's column).
    shifted = torch.stack([padded[..., 1:], padded[..., :-1]]).unflatten(-1, (-1, 2))
    wide = shifted.permute(0, 1, 5, 2, 3, 4).flatten(0, 1).flatten(1, 2)
    x = x.permute(0, 2, 3, 1).reshape(images, height, width // 2, -1).permute(0, 3, 1, 2)
    y = F.conv2d(x, wide, bias.repeat(2), padding=(reach, pairs))
    return y.permute(0, 2, 3, 1).reshape(images, height, width, -1).permute(0, 3, 1, 2)


class SteerableConv2d(nn.Module):
    """One set of weights on the basis of every scale. `order` is the effective kernel size."""

    basis: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int,
        scales: Sequence[float] = SCALES,
        window: int = 7,
        order: int = 3,
        depthwise: bool = False,
    ) -> None:
        super().__init__()
        basis = hermite_basis(scales, window, order)
        self.register_buffer("basis", basis, persistent=False)
        self._margins = [window // 2 - reach for reach in _reaches(scales, window)]
        self._groups = inputs if depthwise else 1
        self.weight = nn.Parameter(0.01 * torch.randn(outputs, inputs // self._groups, order**2))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor | Sequence[Tensor]) -> list[Tensor]:
        """A plain map is lifted to every scale; a list keeps each scale to itself."""
        maps = [features] * len(self._margins) if isinstance(features, Tensor) else features
        outputs = []
        for x, basis, margin in zip(maps, self.basis, self._margins, strict=True):
            used = slice(margin, basis.shape[-1] - margin)
            kernel = torch.einsum("oib,byx->oiyx", self.weight, basis[:, used, used])
            if self.training and len(kernel) <= 4 and self._groups == 1 and x.shape[-1] % 2 == 0:
                outputs.append(paired_conv2d(x, kernel, self.bias))
            else:
                reach = kernel.shape[-1] // 2
                outputs.append(F.conv2d(x, kernel, self.bias, 1, reach, 1, self._groups))
        return outputs


def max_projection(features: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(features)).amax(dim=0)


class SteerableBackbone(nn.Module):
    """Four SESC layers, each added to its input, then projected and mapped to three channels."""

    def __init__(self, width: int, scales: Sequence[float] = SCALES, window: int = 7) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            SteerableConv2d(inputs, width, scales, window) for inputs in (3, width, width, width)
        )
        self.colours = nn.Conv2d(width, 3, 1, bias=False)
        # The image travels in the first three channels, so a pretrained backbone starts on a photo.
        nn.init.dirac_(self.colours.weight)

    def scale_space(self, images: Tensor) -> list[Tensor]:
        widened = F.pad(images, (0, 0, 0, 0, 0, self.colours.in_channels - 3))
        features = [widened + F.relu(x) for x in self.layers[0](images)]
        for layer in self.layers[1:]:
            features = [x + F.relu(y) for x, y in zip(features, layer(features), strict=True)]
        return features

    def forward(self, images: Tensor) -> Tensor:
        return self.colours(max_projection(self.scale_space(images)))
