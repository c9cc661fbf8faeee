"""Deciding, place by place, whether the next finer level can change the answer."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scalecount.counting.merging import Merged
from scalecount.counting.peaks import Peaks
from scalecount.counting.predictor import BLOCK, CELL


class Reason(NamedTuple):
    """What a place, three blocks square, must show to be worth a closer look."""

    objects: float
    """More expected objects than this..."""
    size: float
    """...that are smaller than this many times the size that the network sees best."""


THOROUGH = 0.5
"""Whatever can be resolved in the image's own pixels leaves a trace at half its size. So the
levels up to there always run, and beyond it ever more reason is needed."""
REASONS = {0.5: Reason(0.05, 0.8), 1.0: Reason(0.7, 0.5), 2.0: Reason(0.8, 0.2)}


def worth_refining(
    merged: Merged, best_size: float, thorough: float, closest: float | None
) -> NDArray[np.bool_]:
    """Which blocks of the merged window the next level should see.

    On the way to a `closest` zoom that is known to be needed, any trace of objects will do.
    """
    rows, columns = merged.window.shape(BLOCK)
    if closest:
        if merged.zoom >= closest:
            return np.zeros((rows, columns), bool)
    elif not thorough <= merged.zoom <= max(REASONS):
        return np.full((rows, columns), merged.zoom < thorough)
    reason, cells = REASONS[THOROUGH if closest else max(merged.zoom, THOROUGH)], BLOCK // CELL
    blocks = merged.amounts[:2].reshape(2, rows, cells, -1).sum(axis=2)
    blocks = blocks.reshape(2, rows, columns, cells).sum(axis=3)
    objects, log_sizes = 9 * ndimage.uniform_filter(blocks, (1, 3, 3), mode="constant")
    small = log_sizes < objects * math.log(reason.size * best_size / merged.zoom)
    wanted: NDArray[np.bool_] = ndimage.maximum_filter(small & (objects > reason.objects), 3)
    return wanted


def thorough_for(peaks: Peaks, best_size: float) -> float:
    """The last level that must run everywhere in a scene like the one that gave `peaks`."""
    sizes = peaks["size"][peaks["mass"] > 0.3]
    if not len(sizes):
        return THOROUGH
    return min(2.0 ** round(math.log2(best_size / sizes.min())), THOROUGH)
