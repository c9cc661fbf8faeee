"""Cutting a density into peaks, each the mass that drains uphill to one summit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.merging import Merged
from scalecount.counting.predictor import CELL, Grid
from scalecount.counting.tiles import Window

PEAK = np.dtype(
    [
        ("mass", "f8"),  # expected objects, below 2
        ("centre", "f8", 2),  # (x, y) in the image's pixels
        ("reach", "f4", 2),  # from the centre to either half, should it hold two objects
        ("size", "f4"),  # object size in the image's pixels
        ("variance", "f4"),  # share of the count's squared error
        ("confidence", "f4"),  # a mask's mean over the object
    ]
)
Peaks = NDArray[Any]

_EMPTY = 2e-3
"""Cells are skipped where a square of one object's size would hold less than this."""
_LEAST_MASS = 0.005

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]


def _basins(density: Grid, rows: Labels, columns: Labels) -> Labels:
    """Number the given cells by the summit that steepest ascent takes them to."""
    width = density.shape[1] + 2
    cells = (rows + 1) * width + columns + 1
    # Other cells count as empty, so that ascent never leaves the given ones.
    padded = np.zeros((len(density) + 2) * width, density.dtype)
    padded[cells] = density[rows, columns]
    # On a plateau the first of these wins, so that ascent cannot go in circles.
    steps = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    index = np.zeros(len(padded), np.intp)
    index[cells] = np.arange(len(cells))
    uphill = index[cells + steps[padded[cells[:, None] + steps].argmax(axis=1)]]
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    return (np.cumsum(uphill == np.arange(len(cells))) - 1)[uphill]


def _means(labels: Labels, weights: Floats, values: Floats) -> Floats:
    """(groups, K) weighted means of (cells, K) values."""
    sums = [np.bincount(labels, weights * column) for column in values.T]
    return np.stack(sums, axis=1) / np.bincount(labels, weights)[:, None]


def _long_axes(labels: Labels, mass: Floats, xy: Floats) -> Floats:
    """(groups, 2) vectors along each group's longest axis, one standard deviation long."""
    dx, dy = (xy - _means(labels, mass, xy)[labels]).T
    xx, yy, cross = _means(labels, mass, np.stack([dx * dx, dy * dy, dx * dy], axis=1)).T
    angle = 0.5 * np.arctan2(2 * cross, xx - yy)
    length = np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, cross))
    return np.stack([length * np.cos(angle), length * np.sin(angle)], axis=1)


def _split_heavy(labels: Labels, mass: Floats, xy: Floats) -> Labels:
    """Halve groups across their long axis until each holds less than two objects."""
    while len(cells := np.flatnonzero(np.bincount(labels, mass)[labels] >= 2)):
        groups = np.unique(labels[cells], return_inverse=True)[1]
        along = (xy[cells] * _long_axes(groups, mass[cells], xy[cells])[groups]).sum(axis=1)
        order = np.lexsort((along, groups))
        cells, groups = cells[order], groups[order]
        totals = np.bincount(groups, mass[cells])
        before = np.cumsum(mass[cells]) - mass[cells] / 2 - (np.cumsum(totals) - totals)[groups]
        objects = np.round(totals)
        beyond = before > (totals * (objects // 2) / objects)[groups]
        labels[cells[beyond]] = labels.max() + 1 + groups[beyond]
    return labels


def find_peaks(merged: Merged, core: Window, haze: bool = False) -> Peaks:
    """The peaks of the density inside `core`; with `haze`, however faint.

    One that the border cuts is joined later.
    """
    amounts = merged.amounts[:, *core.slices(merged.window)]
    widths = np.exp(amounts[1] / np.maximum(amounts[0], 1e-20)) * (merged.zoom / CELL)
    rows, columns = np.nonzero(
        amounts[0] * np.maximum(widths, 2) ** 2 > (1e-12 if haze else _EMPTY)
    )
    if not len(rows):
        return np.zeros(0, PEAK)
    labels = _basins(amounts[0], rows, columns)
    # A cell with more than half an object is dealt out in parts, so that it can be split too.
    parts = np.ceil(2 * amounts[0, rows, columns]).astype(np.intp)
    mass, log_sizes, variance = (amounts[:, rows, columns] / parts).repeat(parts, axis=1)
    xy = (np.stack([columns, rows], axis=1).repeat(parts, axis=0) + 0.5) * CELL
    xy = (xy + core[:2]) / merged.zoom
    labels = _split_heavy(labels.repeat(parts), mass, xy)

    peaks = np.zeros(labels.max() + 1, PEAK)
    peaks["mass"] = np.bincount(labels, mass)
    peaks["centre"] = _means(labels, mass**2, xy)
    peaks["reach"] = 0.8 * _long_axes(labels, mass, xy)
    peaks["size"] = np.exp(np.bincount(labels, log_sizes) / peaks["mass"])
    peaks["variance"] = np.bincount(labels, variance)
    return peaks if haze else peaks[peaks["mass"] >= _LEAST_MASS]
