"""Regions of interest: a few rectangles that hold the wanted blocks of a tile, and little else.

The box around all wanted blocks is cut in two wherever that saves more blocks than another pass
of the network costs. Each half is then treated the same way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.pyramid.constants import PyramidConstants
from scalecount.counting.windows import BLOCK, Window

Blocks = NDArray[np.bool_]


class _Cut(NamedTuple):
    cost: int
    """In blocks."""
    at: int
    """The first row or column of the second half; 0 for no cut."""
    axis: int


def _costs_from_top(wanted: Blocks, margin: int) -> NDArray[np.intp]:
    """For each row, the blocks in the box around all that is wanted down to it, with a margin."""
    rows, columns = wanted.shape
    occupied = wanted.any(axis=1)
    starts = np.where(occupied, wanted.argmax(axis=1), columns)
    stops = np.where(occupied, columns - wanted[:, ::-1].argmax(axis=1), 0)
    widths = np.maximum.accumulate(stops) - np.minimum.accumulate(starts)
    heights = np.maximum.accumulate(np.where(occupied, np.arange(rows) + 1, 0))
    return np.asarray((widths + 2 * margin) * (heights + 2 * margin))


def _cheapest_cut(wanted: Blocks, constants: PyramidConstants) -> _Cut:
    margin = constants.region_margin // BLOCK
    cuts = [_Cut(int(_costs_from_top(wanted, margin)[-1]), 0, 0)]
    for axis, grid in enumerate((wanted, wanted.T)):
        above = _costs_from_top(grid, margin)[:-1]
        below = _costs_from_top(grid[::-1], margin)[::-1][1:]
        if len(costs := above + below + constants.region_cost):
            cuts.append(_Cut(int(costs.min()), int(costs.argmin()) + 1, axis))
    return min(cuts)


def regions_of_interest(
    wanted: Blocks, left: int, top: int, constants: PyramidConstants
) -> list[Window]:
    """Windows that do not overlap, for a grid of blocks whose corner is at (left, top) px."""
    rows = np.flatnonzero(wanted.any(axis=1)).tolist()
    columns = np.flatnonzero(wanted.any(axis=0)).tolist()
    if not rows:
        return []
    wanted = wanted[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    left, top = left + columns[0] * BLOCK, top + rows[0] * BLOCK
    cut = _cheapest_cut(wanted, constants)
    if not cut.at:
        return [Window(left, top, left + wanted.shape[1] * BLOCK, top + len(wanted) * BLOCK)]
    first, second = np.split(wanted, [cut.at], cut.axis)
    corner = (left + cut.at * BLOCK, top) if cut.axis else (left, top + cut.at * BLOCK)
    return [
        *regions_of_interest(first, left, top, constants),
        *regions_of_interest(second, *corner, constants),
    ]
