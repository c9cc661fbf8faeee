"""Mixing the levels of a pyramid by trust, from coarse to fine."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.predictor import BLOCK, CELL, Grid, Prediction
from scalecount.counting.tiles import Window

SHARPNESS = 1.5
"""Trust is learnt between two levels. Among many, it is sharpened so that poor ones get little."""

_NO_TRUST = -1e3
_CELLS = BLOCK // CELL


def doubled(grid: Grid) -> Grid:
    """Linear interpolation of the last two axes to twice their length; the mean is kept."""
    for _ in range(2):
        grid = grid.swapaxes(-1, -2)
        near, far = 0.75 * grid, 0.25 * grid
        out = np.repeat(near, 2, axis=-2)
        out[..., 2::2, :] += far[..., :-1, :]
        out[..., 1:-1:2, :] += far[..., 1:, :]
        out[..., [0, -1], :] += far[..., [0, -1], :]
        grid = out
    return grid


def repeated(grid: NDArray[Any], times: int = _CELLS) -> NDArray[Any]:
    """Each square as `times` by `times` squares; by default, from blocks to cells."""
    return grid.repeat(times, axis=0).repeat(times, axis=1)


def _amounts(seen: Prediction, zoom: float) -> Grid:
    log_size = seen.log_size - math.log(zoom)
    return np.stack([seen.density, seen.density * log_size, repeated(seen.variance / _CELLS**2)])


@dataclass
class Merged:
    """The levels seen so far, on the cells of one window."""

    window: Window
    zoom: float
    amounts: Grid
    """(3, rows, columns): objects, objects × log size in the image's pixels, and variance."""
    log_weight: Grid
    """(rows, columns): log of the summed weights of those levels."""

    @classmethod
    def empty(cls, window: Window, zoom: float) -> "Merged":
        shape = window.shape(CELL)
        amounts = np.zeros((3, *shape), np.float32)
        return cls(window, zoom, amounts, np.full(shape, _NO_TRUST, np.float32))

    @classmethod
    def of(cls, window: Window, zoom: float, seen: Prediction) -> "Merged":
        """One level alone."""
        return cls(window, zoom, _amounts(seen, zoom), SHARPNESS * repeated(seen.trust))

    def finer(self, window: Window) -> "Merged":
        """The same belief on `window` of the next level."""
        ground = window.slices(self.window.doubled(), 2 * CELL)
        amounts = doubled(self.amounts[:, *ground] * np.float32(0.25))
        return Merged(window, 2 * self.zoom, amounts, doubled(self.log_weight[ground]))

    def add(self, window: Window, seen: Prediction, where: NDArray[np.bool_]) -> None:
        """Mix in this level's view of `window`, in the blocks that `where` marks."""
        cells = window.slices(self.window)
        trust = np.where(repeated(where), SHARPNESS * doubled(doubled(seen.trust)), 2 * _NO_TRUST)
        self.log_weight[cells] = np.logaddexp(self.log_weight[cells], trust)
        share = np.exp(trust - self.log_weight[cells])
        self.amounts[:, *cells] += share * (_amounts(seen, self.zoom) - self.amounts[:, *cells])
