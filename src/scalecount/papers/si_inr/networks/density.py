"""What SI-INR's density baselines share: a choice of loss, and an output on 4 px cells."""

import numpy as np
import torch
from torch import Tensor

from scalecount.counting.windows import CELL
from scalecount.networks.backbones import enlarged
from scalecount.networks.devices import to_device
from scalecount.networks.losses.gaussians import gaussian_density
from scalecount.networks.network import Batch, Floats, Network, Output
from scalecount.papers.si_inr.losses.bayesian import bayesian_loss, neighbour_squares
from scalecount.papers.si_inr.options import BayesianOptions, DensityOptions


def mean_bayesian_loss(density: Tensor, batch: Batch, options: BayesianOptions) -> Tensor:
    side = batch.images.shape[-1]
    terms = options.sigma, options.background * side, options.count_weight
    pairs = zip(density.float(), batch.objects, strict=True)
    return torch.stack([bayesian_loss(grid[0], seen, side, *terms) for grid, seen in pairs]).mean()


class DensityNetwork(Network):
    OUTPUTS, DECODER = ("density",), "density"
    STRIDE = 8

    def __init__(self, options: DensityOptions) -> None:
        super().__init__()
        self._options = options

    def footprints(self, points: Floats, boxes: Floats) -> Floats:
        return neighbour_squares(points)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        density = output[0].float()
        if self._options.loss == "bayesian":
            return mean_bayesian_loss(density, batch, self._options)
        grid = self._options.mse_sigma, batch.images.shape[-1], density.shape[-1]
        truth = np.stack([gaussian_density(objects, *grid) for objects in batch.objects])
        return (density[:, 0] - to_device(truth, density.device)).square().sum() / len(density)

    def forward(self, pixels: Tensor) -> Output:
        (density,) = self.decode(self.encode(self.normalise(pixels)))
        times = self.STRIDE // CELL
        return (enlarged(density, times) / times**2,)
