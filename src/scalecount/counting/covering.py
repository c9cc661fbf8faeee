"""Covering the wanted blocks of a tile with a few windows, so that little else is computed."""

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.predictor import BLOCK
from scalecount.counting.tiles import Window

MARGIN = 32
"""Pixels around a window that the network also sees. Wanted blocks reach past their objects."""
PASS_COST = 60
"""What one more window costs, in blocks."""

Blocks = NDArray[np.bool_]


def _costs(wanted: Blocks) -> NDArray[np.intp]:
    """For each row, the blocks in the box around all that is wanted up to it, with its margin."""
    some, margins = wanted.any(axis=1), 2 * MARGIN // BLOCK
    width = wanted.shape[1]
    left = np.minimum.accumulate(np.where(some, wanted.argmax(axis=1), width))
    right = np.maximum.accumulate(np.where(some, width - wanted[:, ::-1].argmax(axis=1), 0))
    height = np.maximum.accumulate(np.where(some, np.arange(len(wanted)) + 1, 0))
    return np.asarray((right - left + margins) * (height + margins))


def cover(wanted: Blocks, left: int, top: int) -> list[Window]:
    """Windows that do not overlap, for a grid of blocks whose corner is at (left, top) px."""
    rows, columns = (np.flatnonzero(wanted.any(axis=axis)).tolist() for axis in (1, 0))
    if not rows:
        return []
    wanted = wanted[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    left, top = left + columns[0] * BLOCK, top + rows[0] * BLOCK
    cuts = [(int(_costs(wanted)[-1]), 0, 0)]
    for axis, grid in enumerate((wanted, wanted.T)):
        if len(both := _costs(grid)[:-1] + _costs(grid[::-1])[::-1][1:]):
            cuts.append((int(both.min()) + PASS_COST, int(both.argmin()) + 1, axis))
    _, at, axis = min(cuts)
    if not at:
        return [Window(left, top, left + wanted.shape[1] * BLOCK, top + len(wanted) * BLOCK)]
    first, second = np.split(wanted, [at], axis)
    corner = (left + at * BLOCK, top) if axis else (left, top + at * BLOCK)
    return cover(first, left, top) + cover(second, *corner)
