"""Scale-equivariant Fourier layers (Rahman and Yeh, 2023).

Shrinking an image ideally means cropping its spectrum. A layer commutes with that if each output
frequency depends only on equal or lower ones. Spectra here are real cosine and sine coefficients
in order of frequency, found by matrix products, so that the layers export to ONNX.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _waves(length: int, count: int, like: Tensor) -> Tensor:
    """(count, length): 1, then √2 sin and √2 cos of each frequency; zero from Nyquist's on."""
    order = torch.arange(count, device=like.device)[:, None]
    frequency = (order + 1) // 2
    places = (torch.arange(length, device=like.device) + 0.5) / length
    waves = torch.cos(2 * math.pi * (frequency * places - order % 2 / 4))
    return waves * torch.where(order > 0, math.sqrt(2), 1.0) * (2 * frequency < length)


def analysed(x: Tensor, count: int) -> Tensor:
    """The (N, C, count, count) lowest coefficients, which do not depend on the resolution."""
    rows, columns = (_waves(length, count, x) / length for length in x.shape[2:])
    return rows @ x @ columns.T


def synthesised(spectrum: Tensor, height: int, width: int) -> Tensor:
    rows, columns = (_waves(length, spectrum.shape[-1], spectrum) for length in (height, width))
    return rows.T @ spectrum @ columns


class FourierLayer(nn.Module):
    """Convolution, normalisation and ReLU on a spectrum, exact at each of the odd `resolutions`."""

    def __init__(self, inputs: int, outputs: int, resolutions: Sequence[int]) -> None:
        super().__init__()
        self._resolutions = resolutions
        # Circular convolution multiplies by the spectrum interpolated from the small kernel.
        self.kernel = nn.Conv2d(inputs, outputs, 7, padding=3, padding_mode="circular", bias=False)
        self.gain = nn.Parameter(0.01 * torch.randn(outputs, 1, 1))

    def forward(self, spectrum: Tensor) -> Tensor:
        top = self._resolutions[-1]
        spectrum = analysed(self.kernel(synthesised(spectrum, top, top)), top)
        known = spectrum[..., :0, :0]
        for side in self._resolutions:
            x = synthesised(spectrum[..., :side, :side], side, side)
            x = x - x.mean(dim=(2, 3), keepdim=True)
            x = F.relu(x * (x.square().mean(dim=(2, 3), keepdim=True) + 1e-5).rsqrt())
            new, old = analysed(x, side), known.shape[-1]
            # Only the ring of frequencies that is new at this resolution is kept.
            upper = [torch.cat([known, new[..., :old, old:]], dim=3)] if old else []
            known = torch.cat([*upper, new[..., old:, :]], dim=2)
        return self.gain * known


class FourierBackbone(nn.Module):
    """Four Fourier layers, each added to its input, for whole images of about `side` px."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.resolutions = sorted({side * eighths // 16 * 2 + 1 for eighths in (1, 2, 3, 4, 6, 8)})
        self.layers = nn.ModuleList(FourierLayer(width, width, self.resolutions) for _ in range(4))
        self.colours = nn.Conv2d(width, 3, 1, bias=False)
        nn.init.dirac_(self.colours.weight)

    def forward(self, images: Tensor) -> Tensor:
        spectrum = analysed(images, self.resolutions[-1])
        spectrum = F.pad(spectrum, (0, 0, 0, 0, 0, self.colours.in_channels - 3))
        for layer in self.layers:
            spectrum = spectrum + layer(spectrum)
        return synthesised(self.colours(spectrum), *images.shape[2:])
