"""Deciding, place by place, whether the next finer level can change the answer."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scalecount.counting.merging import Merged
from scalecount.counting.predictor import BLOCK, CELL

SMALL = 1.0
"""Objects below this many working sizes are seen better one level closer..."""
SMALL_WHEN_ENLARGING = 0.75
"""...though once the image's own pixels are used up, only smaller ones gain."""
TINY = 0.4
SOME_OBJECTS = 0.15
"""Expected objects in three by three blocks that make a place worth a closer look."""


def worth_refining(merged: Merged, working_size: float) -> NDArray[np.bool_]:
    """Which blocks of the merged window the next level should see."""
    cells = BLOCK // CELL
    rows, columns = merged.log_weight.shape
    blocks = merged.amounts[:2].reshape(2, rows // cells, cells, -1).sum(axis=2)
    blocks = blocks.reshape(2, rows // cells, columns // cells, cells).sum(axis=3)
    objects, log_sizes = 9 * ndimage.uniform_filter(blocks, (1, 3, 3), mode="constant")
    if merged.zoom < 1:
        return np.ones(objects.shape, bool)
    limit = SMALL_WHEN_ENLARGING if merged.zoom < 2 else TINY
    small = log_sizes < objects * math.log(limit * working_size / merged.zoom)
    wanted: NDArray[np.bool_] = ndimage.maximum_filter(small & (objects > SOME_OBJECTS), 3)
    return wanted
