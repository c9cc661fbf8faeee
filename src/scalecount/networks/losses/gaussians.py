"""Density targets: a Gaussian for each object, of unit mass inside the image."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from scalecount.networks.network import Floats, Objects

Masses = NDArray[np.float32]


def cell_masses(objects: Objects, sigmas: Floats, side: float, cells: int) -> tuple[Masses, Masses]:
    """Each object's (N, cells) mass in the rows, and in the columns, of a square crop's grid."""

    def along(axis: int) -> Masses:
        low, high = objects.frame[axis], objects.frame[axis + 2]
        edges = np.r_[low, np.linspace(0, side, cells + 1).clip(low, high), high]
        below = ndtr((edges - objects.points[:, axis, None]) / sigmas[:, None])
        masses = np.diff(below[:, 1:-1]) / (below[:, -1:] - below[:, :1])
        # Denormal numbers would slow every later product.
        return np.where(masses > 1e-5, masses, 0).astype(np.float32)

    return along(1), along(0)


def gaussian_density(objects: Objects, sigma: float, side: float, cells: int) -> Masses:
    down, across = cell_masses(objects, np.full(len(objects.points), sigma), side, cells)
    return np.einsum("ny,nx->yx", down, across)
