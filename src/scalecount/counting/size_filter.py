"""Counting only the objects within a range of sizes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.findings import Finding
from scalecount.counting.object_size import ObjectSize
from scalecount.errors import InputError, UsageError
from scalecount.measurements import equivalent_diameters

_ROUNDING = 1e-9
"""An object of exactly the smallest or the largest size is kept, in whatever unit that is."""


class SizeFilter(NamedTuple):
    smallest: ObjectSize | None
    largest: ObjectSize | None

    @classmethod
    def parse(
        cls, min_size: str | float | None, max_size: str | float | None
    ) -> "SizeFilter | None":
        """None if there is no limit. Each is `10px`, `5um`, or a bare number of pixels."""
        low = None if min_size is None else ObjectSize.parse(min_size, "minimum size", least=0)
        high = None if max_size is None else ObjectSize.parse(max_size, "maximum size")
        if low and high and low.in_metres == high.in_metres and low.value > high.value:
            raise UsageError(f"the minimum size, {min_size}, is above the maximum, {max_size}")
        return cls(low, high) if low or high else None

    def pixels(self, metres_per_pixel: float | None, name: str) -> tuple[float, float]:
        """The smallest and the largest size, in the pixels of the image `name`."""

        def limit(size: ObjectSize) -> float:
            if not size.in_metres:
                return size.value
            if not metres_per_pixel:
                raise InputError(
                    f"{name}: has no calibration or georeferencing, so give the minimum and "
                    "maximum size in px, or the resolution"
                )
            return size.value / metres_per_pixel

        low = limit(self.smallest) * (1 - _ROUNDING) if self.smallest else 0
        high = limit(self.largest) * (1 + _ROUNDING) if self.largest else math.inf
        if low > high:
            raise InputError(
                f"{name}: the minimum size, {low:.4g} px here, is above the maximum, {high:.4g} px"
            )
        return low, high

    def applied(
        self, found: Finding, metres_per_pixel: float | None, stretch: float, name: str
    ) -> Finding:
        """Without the objects whose equivalent diameter, or else whose size, is out of range.

        `found` is in square pixels, of which `stretch` span a stored one of `metres_per_pixel`.
        """
        if not (table := found.detections):
            return found
        if table.outlines is None:
            sizes, metres_per_pixel = table.sizes, metres_per_pixel and metres_per_pixel / stretch
        else:
            diameters = equivalent_diameters(table.outlines)
            sizes = np.where(np.isnan(diameters), table.sizes, diameters) / stretch
        low, high = self.pixels(metres_per_pixel, name)
        kept = (low <= sizes) & (sizes <= high)
        if kept.all():
            return found
        # Each share of the count's error goes with the object that is nearest to it.
        stays = kept[_nearest(table.points, found.variance_places)]
        return replace(
            found,
            count=int(kept.sum()),
            detections=table[kept],
            variances=found.variances[stays],
            variance_places=found.variance_places[stays],
            unrounded=None,
        )


def _nearest(points: NDArray[np.float64], places: NDArray[np.float64]) -> NDArray[np.intp]:
    from scipy.spatial import KDTree

    return KDTree(points).query(places)[1]
