"""Scale fusion: mixing the levels of a pyramid by trust, from coarse to fine."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scalecount.counting.decoders.pyramid.constants import PyramidConstants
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
    *maps, rows, columns = grid.shape
    out = np.empty((*maps, 2 * rows, 2 * columns), grid.dtype)
    for at in np.ndindex(*maps):
        cv2.resize(grid[at], (2 * columns, 2 * rows), out[at])
    return out


def _on_cells(blocks: Grid) -> Grid:
    return doubled(doubled(blocks))


def place_sums(maps: Grid) -> Grid:
    """For each block of (N, rows, columns) cells, the sum over the three by three around it."""
    rows, columns = (side // _CELLS for side in maps.shape[1:])
    blocks = maps.reshape(-1, rows, _CELLS, columns * _CELLS).sum(axis=2)
    blocks = blocks.reshape(-1, rows, columns, _CELLS).sum(axis=3)
    return np.asarray(9 * ndimage.uniform_filter(blocks, (1, 3, 3), mode="constant"))


@dataclass(frozen=True)
class Fusion:
    """The levels seen so far, averaged on the cells of one window with a softmax of their trust."""

    window: Window
    zoom: float
    constants: PyramidConstants
    amounts: Grid
    """As `Prediction.amounts`."""
    log_weight: Grid
    """(rows, columns): log of the summed weights of those levels."""

    @classmethod
    def empty(cls, window: Window, zoom: float, constants: PyramidConstants) -> "Fusion":
        shape = window.shape(CELL)
        amounts = np.zeros((4, *shape), np.float32)
        return cls(window, zoom, constants, amounts, np.full(shape, _NO_TRUST, np.float32))

    def finer(self, window: Window) -> "Fusion":
        """The same, on `window` of the next level."""
        ground = window.slices(self.window.doubled(), 2 * CELL)
        amounts = doubled(self.amounts[:, *ground] * np.float32(0.25))
        weight = doubled(self.log_weight[ground])
        return replace(self, window=window, zoom=2 * self.zoom, amounts=amounts, log_weight=weight)

    def add(self, window: Window, seen: Prediction, where: NDArray[np.bool_]) -> None:
        """Mix in this level's view of `window`, in the blocks that `where` marks."""
        cells, is_seen = window.slices(self.window), repeated(where, _CELLS)
        amounts, log_weight = self.amounts[:, *cells], self.log_weight[cells]
        trust = self.constants.trust_sharpness * _on_cells(seen.trust)
        trust = np.where(is_seen, trust, 2 * _NO_TRUST)
        log_weight[:] = np.logaddexp(log_weight, trust)
        share = np.exp(trust - log_weight)
        change = seen.amounts(self.zoom)
        change -= amounts
        # The drift is how fast the density would change if finer levels were trusted more.
        change[3] += (1 - share) * change[0]
        change *= share
        amounts += change
        if self.constants.empty_place:
            # From far enough, any crowd is an empty texture. So on ground that still seems empty,
            # the next level competes with this one alone, as it did in training.
            emptiness = np.exp(place_sums(amounts[:1])[0] / -self.constants.empty_place)
            log_weight += _on_cells(emptiness) * is_seen * (trust - log_weight)
