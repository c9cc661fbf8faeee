"""Cutting a density map into peaks.

Every cell climbs to its highest neighbour until it reaches a summit. The cells that reach one
summit are a peak, as in a watershed, and their sum is its mass: the objects expected there.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from scalecount.counting.decoders.decoder import Constants
from scalecount.counting.predictor import Grid
from scalecount.counting.windows import CELL, Window

PEAK = np.dtype(
    [
        ("mass", "f8"),  # expected objects, below 2
        ("centre", "f8", 2),  # (x, y) in the image's pixels
        ("reach", "f4", 2),  # from the centre to either half, should it hold two objects
        ("size", "f4"),  # object size in the image's pixels
        ("variance", "f4"),  # share of the count's squared error
        ("drift", "f4"),  # objects that finer zooms would add, if they were trusted more
        ("confidence", "f4"),  # a mask's mean over the object
    ]
)
Peaks = NDArray[Any]
Floats = NDArray[np.float64]
Labels = NDArray[np.intp]
"""For each cell, the number of its peak."""
_LARGEST_LOG_SIZE = 20


class PeakConstants(Constants):
    empty_square: float = Field(2e-3, ge=0)
    """Cells are skipped where a square of one object's size would hold less mass than this."""
    lightest_part: float = Field(0.005, ge=0)
    """A tile's lighter peaks are dropped before they can be joined to others."""
    pair_reach: float = Field(0.8, ge=0)
    """Two objects in one peak lie this many standard deviations from its centre."""
    same_object: float = Field(0.7, ge=0)
    """Peaks closer than this many object sizes are joined..."""
    heaviest_object: float = Field(1.4, gt=0, le=2)
    """...unless together they weigh this much."""
    neighbours: int = Field(8, ge=1, le=100)
    """A peak's spacing is its distance to the last of so many neighbours."""
    threshold_softness: float = Field(0.15, gt=0)
    """Where peaks are counted, one whose mass is this near to a threshold counts in part."""
    second_object: float = Field(1.55, gt=1)
    """Where peaks are counted, the threshold for two objects."""


def watershed(density: Grid, rows: Labels, columns: Labels) -> Labels:
    """Number the given cells by the summit that steepest ascent takes them to."""
    # The map is flattened, with a border. Other cells are empty, so ascent never enters them.
    width = density.shape[1] + 2
    cells = (rows + 1) * width + columns + 1
    heights = np.zeros((len(density) + 2) * width, density.dtype)
    heights[cells] = density[rows, columns]
    own = np.arange(len(cells))
    index_at = np.zeros(len(heights), np.intp)
    index_at[cells] = own

    # On a plateau the first of the nine steps wins, so that ascent cannot go in circles.
    steps = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    best_step = steps[heights[cells[:, None] + steps].argmax(axis=1)]
    uphill = index_at[cells + best_step]
    # Each round doubles the way that a cell has gone, until all point at summits.
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    summit_numbers = np.cumsum(uphill == own) - 1
    return summit_numbers[uphill]


def _means(labels: Labels, weights: Floats, values: Floats) -> Floats:
    """(peaks, K) weighted means of (cells, K) values."""
    sums = [np.bincount(labels, weights * column) for column in values.T]
    return np.stack(sums, axis=1) / np.bincount(labels, weights)[:, None]


def _long_axes(labels: Labels, mass: Floats, xy: Floats) -> Floats:
    """(peaks, 2) vectors along each peak's principal axis, one standard deviation long."""
    dx, dy = (xy - _means(labels, mass, xy)[labels]).T
    xx, yy, cross = _means(labels, mass, np.stack([dx * dx, dy * dy, dx * dy], axis=1)).T
    angle = 0.5 * np.arctan2(2 * cross, xx - yy)
    length = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, cross))
    return np.stack([length * np.cos(angle), length * np.sin(angle)], axis=1)


def _far_halves(labels: Labels, mass: Floats, xy: Floats) -> NDArray[np.bool_]:
    """Which cells lie beyond a cut across each peak's long axis that halves its objects.

    A peak of three objects is cut into one and two, so that no object is divided.
    """
    along = (xy * _long_axes(labels, mass, xy)[labels]).sum(axis=1)
    order = np.lexsort((along, labels))
    labels, mass = labels[order], mass[order]
    totals = np.bincount(labels, mass)
    in_earlier_peaks = np.cumsum(totals) - totals
    before_cell = np.cumsum(mass) - mass / 2 - in_earlier_peaks[labels]
    objects = np.round(totals)
    before_cut = totals * (objects // 2) / objects
    beyond = np.zeros(len(order), bool)
    beyond[order] = before_cell > before_cut[labels]
    return beyond


def _split_heavy(labels: Labels, mass: Floats, xy: Floats) -> Labels:
    """Halve peaks until each holds less than two objects."""
    while len(cells := np.flatnonzero(np.bincount(labels, mass)[labels] >= 2)):
        heavy = np.unique(labels[cells], return_inverse=True)[1]
        beyond = _far_halves(heavy, mass[cells], xy[cells])
        labels[cells[beyond]] = labels.max() + 1 + heavy[beyond]
    return labels


def _sizes(summed_logs: NDArray[Any], mass: NDArray[Any]) -> NDArray[Any]:
    """Where fusion leaves only rounding errors in both, their quotient can be anything."""
    return np.asarray(np.exp((summed_logs / mass).clip(max=_LARGEST_LOG_SIZE)))


def find_peaks(
    amounts: Grid, tile: Window, zoom: float, constants: PeakConstants, faint: bool = False
) -> Peaks:
    """The peaks of one tile; with `faint`, however light. One that the border cuts is joined later.

    `amounts` is (4, rows, columns), as `Prediction.amounts` describes.
    """
    density = amounts[0]
    cells_wide = _sizes(amounts[1], np.maximum(density, 1e-20)) * (zoom / CELL)
    in_square = density * np.maximum(cells_wide, 2) ** 2
    rows, columns = np.nonzero(in_square > (1e-12 if faint else constants.empty_square))
    if not len(rows):
        return np.zeros(0, PEAK)
    labels = watershed(density, rows, columns)

    # A cell with more than half an object is listed in several parts, so that it can be split too.
    parts = np.ceil(2 * density[rows, columns]).astype(np.intp)
    mass, log_sizes, variance, drift = (amounts[:, rows, columns] / parts).repeat(parts, axis=1)
    in_tile = (np.stack([columns, rows], axis=1).repeat(parts, axis=0) + 0.5) * CELL
    xy = (in_tile + tile[:2]) / zoom
    labels = _split_heavy(labels.repeat(parts), mass, xy)

    peaks = np.zeros(labels.max() + 1, PEAK)
    peaks["mass"] = np.bincount(labels, mass)
    peaks["centre"] = _means(labels, mass**2, xy)
    peaks["reach"] = constants.pair_reach * _long_axes(labels, mass, xy)
    peaks["size"] = _sizes(np.bincount(labels, log_sizes), peaks["mass"])
    peaks["variance"] = np.bincount(labels, variance)
    peaks["drift"] = np.bincount(labels, drift)
    return peaks if faint else peaks[peaks["mass"] >= constants.lightest_part]


def all_peaks(
    density: Grid, tile: Window, zoom: float, size: float, constants: PeakConstants
) -> Peaks:
    """Peaks that hold the whole of a tile's density. An object is `size` px at this zoom."""
    amounts = density * np.array([1, np.log(size / zoom), 1, 0])[:, None, None]
    return find_peaks(amounts.astype(np.float32), tile, zoom, constants, faint=True)
