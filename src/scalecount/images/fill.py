"""Finding the constant margin around a map that has no nodata tag for it.

A margin differs from a real black background in its shape: the imagery is one solid body, or a
few, that ends in a step. Cells and lights are many small bodies, and a night sky fades.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_LEAST_SIDE, _SIDE = 32, 512
"""The fewest and the most pixels on a side of the sample in which shapes are measured."""
_JPEG_NOISE = 12
_RIM = 3
"""How many of the sample's pixels beside a margin show whether the imagery ends in a step."""
_LEAST_PART = 0.001
"""Of the image: a smaller patch at its edge is a shadow or a glint."""
_LEAST_BORDER = {True: 0.05, False: 0.15}
"""Of the image's border, the share that a margin takes up, on a map and on any other image."""
_LEAST_BODY = {True: 0.02, False: 0.2}
"""Of the image, the share that a solid body of imagery takes up, likewise."""


@dataclass(frozen=True, eq=False)
class Fill:
    value: np.generic
    """That of every band."""
    tolerance: int = 0
    reach: Mask | None = None
    """A coarse map of the margin, if imagery may have that value too."""

    def matches(self, values: NDArray[Any]) -> Mask:
        """Which of (..., bands) values are the fill's."""
        matching = np.ones(values.shape[:-1], bool)
        for band in np.moveaxis(values, -1, 0):
            if self.tolerance:
                matching &= np.abs(band.astype(np.int16) - self.value) <= self.tolerance
            else:
                matching &= band == self.value
        return matching

    def reaches(self, down: NDArray[Any], across: NDArray[Any]) -> Mask:
        """Which places may be fill. They are shares of the image's sides, and are broadcast."""
        if self.reach is None:
            return np.ones(np.broadcast_shapes(down.shape, across.shape), bool)
        height, width = self.reach.shape
        return self.reach[(down * height).astype(np.intp), (across * width).astype(np.intp)]

    def covers(self, values: NDArray[Any], box: tuple[float, ...] = (0, 0, 1, 1)) -> Mask:
        """Which of (H, W, bands) values are fill. They show `box`, in shares of the image."""
        covered = self.matches(values)
        if self.reach is not None and covered.any():
            (left, top, right, bottom), (height, width) = box, covered.shape
            down = top + (np.arange(height) + 0.5) / height * (bottom - top)
            across = left + (np.arange(width) + 0.5) / width * (right - left)
            covered &= self.reaches(down[:, None], across)
        return covered


def is_black_or_white(pixel: Any) -> bool:
    """Of bytes. A margin takes in a corner, so most images are settled by four pixels."""
    return set(np.ravel(pixel).tolist()) in ({0}, {255})


def _border(mask: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _is_far(value: float, data: NDArray[Any]) -> bool:
    """Whether the value lies further from the data than the data's own range is wide."""
    low, high = np.percentile(data.astype(np.float64), [1, 99])
    return bool(max(low - value, value - high) > high - low)


def _margin(fill: Fill, values: NDArray[Any], valid: Mask, is_map: bool) -> Mask | None:
    """Where the fill lies around a solid body of imagery; None if it is part of the scene."""
    if min(valid.shape) < _LEAST_SIDE:
        return None
    matching = fill.matches(values) & valid
    outside = matching | ~valid
    if _border(outside).mean() < _LEAST_BORDER[is_map] or outside.all():
        return None
    from scipy import ndimage

    patches = ndimage.label(outside)[0]
    chosen = np.bincount(patches.ravel()) >= _LEAST_PART * patches.size
    chosen &= np.isin(np.arange(len(chosen)), _border(patches))
    margin = chosen[patches] & matching
    if not margin.any() or Fill(fill.value).matches(values)[margin].mean() < 0.7:
        return None
    imagery = valid & ~margin
    bodies = np.bincount(ndimage.label(imagery)[0].ravel())[1:]
    is_solid = bodies[bodies >= _LEAST_BODY[is_map] * imagery.size].sum() >= 0.9 * bodies.sum()
    if not is_solid or matching[imagery].mean() > 0.1:
        return None
    distances = np.abs(values.astype(np.float64) - float(fill.value)).max(axis=2)
    rim = ndimage.maximum_filter(margin, 2 * _RIM + 1) & imagery
    faint = max(2 * fill.tolerance, 0.15 * np.median(distances[imagery]))
    if not rim.any() or (distances[rim] <= faint).mean() > 0.25:
        return None
    return ndimage.maximum_filter(margin, 5)


def _as_fill(value: np.generic, values: NDArray[Any], valid: Mask, is_map: bool) -> Fill | None:
    exact, number = Fill(value), float(value)
    if not (matching := exact.matches(values) & valid).any():
        return None
    if values.dtype == np.uint8:
        for fill in (exact, Fill(value, _JPEG_NOISE)) if is_black_or_white(value) else ():
            if (reach := _margin(fill, values, valid, is_map)) is not None:
                return Fill(value, fill.tolerance, reach)
        return None
    data = values[valid & ~matching]
    # No light gives such a value, so its shape does not matter.
    may_be_code = is_map or matching[np.ix_([0, -1], [0, -1])].any()
    is_code = not -99 < number <= 65535 or (may_be_code and number in (9999, 32767, 65535))
    if is_code and (not data.size or _is_far(number, data)):
        return exact
    if not data.size or (data < value).mean() > 0.01 < (data > value).mean():
        return None
    reach = _margin(exact, values, valid, is_map)
    return None if reach is None else Fill(value, 0, reach)


def find_fills(values: NDArray[Any], valid: Mask, is_map: bool) -> list[Fill]:
    """From an even (H, W, bands) sample of an image, and which of its pixels hold data."""
    rows, columns = (np.linspace(0, side - 1, min(side, _SIDE), dtype=int) for side in valid.shape)
    values, valid = values[rows][:, columns], valid[rows][:, columns]
    if not valid.any() or values.dtype == bool:
        return []
    corners = np.ix_([0, -1], [0, -1])
    candidates = [pixel[0] for pixel in values[corners][valid[corners]] if len(set(pixel)) == 1]
    if is_map:  # A gap between two swaths takes in no corner.
        candidates += [values.dtype.type(0)] * bool((_border(values) == 0).all(axis=1).any())
    if values.dtype != np.uint8:
        data = values if valid.all() else values[valid]
        candidates += [data.min(), data.max()]
    fills = []
    for value in sorted(set(candidates), key=lambda value: -abs(float(value))):
        if fill := _as_fill(value, values, valid, is_map):
            fills.append(fill)
            valid = valid & ~fill.covers(values)
    return fills


def without_fills(
    fills: list[Fill], values: NDArray[Any], valid: Mask, box: tuple[float, ...] = (0, 0, 1, 1)
) -> Mask:
    """Which of the `valid` pixels no fill covers. `values` and `box` are as for `Fill.covers`."""
    for fill in fills:
        valid = valid & ~fill.covers(values, box)
    return valid
