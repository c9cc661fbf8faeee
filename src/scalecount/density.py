"""Drawing a density map from points."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from scalecount.detections import Detections
from scalecount.errors import UsageError

MOST_DENSITY_CELLS = 250_000_000


def checked_grid(shape: tuple[int, int]) -> tuple[int, int]:
    if np.shape(shape) != (2,) or not all(isinstance(n, Integral) and n > 0 for n in shape):
        raise UsageError(f"a density's shape is (height, width) in whole cells, not {shape}")
    if int(shape[0]) * int(shape[1]) > MOST_DENSITY_CELLS:
        raise UsageError(f"a density holds at most {MOST_DENSITY_CELLS:,} cells")
    return shape


def spread_points(
    detections: Detections, image_shape: tuple[int, int], shape: tuple[int, int]
) -> NDArray[np.float32]:
    """Objects per cell, on a grid of `shape` over the whole image.

    Each object is a Gaussian a third of its size wide, integrated over the cells, so a coarse
    grid is the block sum of a fine one.
    """
    from scipy.special import ndtr

    def spread(centre: float, sigma: float, axis: int) -> tuple[slice, NDArray[np.float64]]:
        cell = image_shape[axis] / shape[axis]
        first = max(0, math.floor((centre - 4 * sigma) / cell))
        last = min(shape[axis], math.ceil((centre + 4 * sigma) / cell))
        masses = np.diff(ndtr((np.arange(first, last + 1) * cell - centre) / sigma))
        return slice(first, last), masses / masses.sum()

    grid = np.zeros(shape, np.float32)
    for (x, y), sigma in zip(detections.points, np.fmax(detections.sizes / 3, 1), strict=True):
        (rows, down), (columns, across) = spread(y, sigma, 0), spread(x, sigma, 1)
        grid[rows, columns] += np.outer(down, across)
    return grid
