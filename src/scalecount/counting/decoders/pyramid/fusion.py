"""Scale fusion: mixing the levels of a pyramid by trust, from coarse to fine."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.predictor import Grid, Predictor
from scalecount.counting.windows import BLOCK, CELL, Window, repeated
from scalecount.images.source import Pixels

_NO_TRUST = -1e3
_CELLS = BLOCK // CELL


class Prediction(NamedTuple):
    """One window at one zoom, as a network that learnt trust sees it."""

    density: Grid
    """Objects in each cell."""
    log_size: Grid
    """Log of the object size, in the window's pixels, for each cell."""
    trust: Grid
    """For each block, a logit that competes with those of other zooms."""
    variance: Grid
    """Each block's share of the squared error of a count."""

    @classmethod
    def of(cls, predictor: Predictor, pixels: Pixels) -> "Prediction":
        return cls(**{name: maps[0] for name, maps in predictor(pixels=pixels).items()})

    def amounts(self, zoom: float) -> Grid:
        """(4, rows, columns): objects, objects × log size in the image's pixels, variance, drift.

        One level alone has no drift. `Fusion.add` defines it.
        """
        log_size = self.log_size - math.log(zoom)
        variance = repeated(self.variance / _CELLS**2, _CELLS)
        return np.stack([self.density, self.density * log_size, variance, 0 * variance])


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


@dataclass(frozen=True)
class Fusion:
    """The levels seen so far, averaged on the cells of one window with a softmax of their trust."""

    window: Window
    zoom: float
    sharpness: float
    amounts: Grid
    """As `Prediction.amounts`."""
    log_weight: Grid
    """(rows, columns): log of the summed weights of those levels."""

    @classmethod
    def empty(cls, window: Window, zoom: float, sharpness: float) -> "Fusion":
        shape = window.shape(CELL)
        amounts = np.zeros((4, *shape), np.float32)
        return cls(window, zoom, sharpness, amounts, np.full(shape, _NO_TRUST, np.float32))

    def finer(self, window: Window) -> "Fusion":
        """The same, on `window` of the next level."""
        ground = window.slices(self.window.doubled(), 2 * CELL)
        amounts = doubled(self.amounts[:, *ground] * np.float32(0.25))
        weight = doubled(self.log_weight[ground])
        return replace(self, window=window, zoom=2 * self.zoom, amounts=amounts, log_weight=weight)

    def add(self, window: Window, seen: Prediction, where: NDArray[np.bool_]) -> None:
        """Mix in this level's view of `window`, in the blocks that `where` marks."""
        cells = window.slices(self.window)
        trust = self.sharpness * doubled(doubled(seen.trust))
        trust = np.where(repeated(where, _CELLS), trust, 2 * _NO_TRUST)
        self.log_weight[cells] = np.logaddexp(self.log_weight[cells], trust)
        share = np.exp(trust - self.log_weight[cells])
        change = seen.amounts(self.zoom) - self.amounts[:, *cells]
        # The drift is how fast the density would change if finer levels were trusted more.
        change[3] += (1 - share) * change[0]
        self.amounts[:, *cells] += share * change
