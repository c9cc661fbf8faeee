"""The area, diameter, length and width of outlines, and their distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Outlines = NDArray[np.object_]
"""(N,) Shapely polygons in pixels, with None for an object that has no outline."""
Values = NDArray[np.float64]

PERCENTILES = (10, 50, 90)
BORDER_PIXELS = 1.0
"""An outline that comes this near to the border is taken to be cut by it."""
_MOST_PAIRS = 2**18
"""Of corners, that are compared at once."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """(N,) values in pixels; NaN for an object without an outline.

    Where pixels are not square, the unit is the side of a square with one pixel's area.
    """

    area: Values
    diameter: Values
    """The equivalent diameter: that of a circle with the same area."""
    length: Values
    """The maximum Feret diameter: the longest distance between two points of the outline."""
    width: Values
    """The minimum Feret diameter: the narrowest gap between parallel lines that holds it."""

    @classmethod
    def of(cls, outlines: Outlines, pixel_aspect: float = 1) -> "Measurements":
        """`pixel_aspect` is a pixel's true width over its height."""
        import shapely

        stretch = np.array([pixel_aspect**0.5, pixel_aspect**-0.5])
        length, width = _feret_diameters(shapely.convex_hull(outlines), stretch)
        return cls(shapely.area(outlines), equivalent_diameters(outlines), length, width)

    def columns(self, metres_per_pixel: float | None = None) -> dict[str, NDArray[Any]]:
        """By their names in tables: in pixels, and also in metres if the scale is known."""
        lengths = {"diameter": self.diameter, "length": self.length, "width": self.width}
        columns = {"area": self.area, **lengths}
        if metres_per_pixel:
            columns["area_m2"] = self.area * metres_per_pixel**2
            columns |= {f"{name}_m": each * metres_per_pixel for name, each in lengths.items()}
        return columns


@dataclass(frozen=True, eq=False)
class SizeDistribution:
    """The equivalent diameters of the objects that are whole, in one picture or in several."""

    diameters: Values | None = field(repr=False)
    """In pixels; None for pictures of different resolutions."""
    diameters_m: Values | None = field(repr=False)
    """In metres; None unless every picture's resolution is known."""
    measured: int
    """How many objects it is of."""
    cut: int
    """How many are left out, since the border or nodata cuts them."""
    resolution: float | None = None
    """Metres a pixel, if its pictures share one."""

    @classmethod
    def of(
        cls, outlines: Outlines, cut: NDArray[np.bool_], resolution: float | None
    ) -> "SizeDistribution":
        diameters = equivalent_diameters(outlines[~cut])
        diameters = diameters[diameters > 0]
        in_metres = diameters * resolution if resolution else None
        return cls(diameters, in_metres, len(diameters), int(cut.sum()), resolution)

    @classmethod
    def pooled(cls, parts: Sequence["SizeDistribution"]) -> "SizeDistribution":
        """Of one or more. A part without any object has no say in the units."""
        filled = [each for each in parts if each.measured] or parts
        resolution = filled[0].resolution
        are_alike = all(
            math.isclose(each.resolution or 0, resolution or 0, rel_tol=1e-3) for each in filled
        )
        return cls(
            _joined([each.diameters for each in filled]) if are_alike else None,
            _joined([each.diameters_m for each in filled]),
            sum(each.measured for each in parts),
            sum(each.cut for each in parts),
            resolution if are_alike else None,
        )

    @property
    def percentiles(self) -> tuple[float, float, float] | None:
        """D10, D50 and D90 in pixels."""
        return None if self.diameters is None else percentiles(self.diameters)

    @property
    def percentiles_m(self) -> tuple[float, float, float] | None:
        """D10, D50 and D90 in metres."""
        return None if self.diameters_m is None else percentiles(self.diameters_m)

    def summary(self) -> dict[str, Any]:
        """For a row or a JSON line."""
        units = {"": self.percentiles}
        if self.diameters_m is not None:
            units["_m"] = self.percentiles_m
        line = {
            f"d{share}{suffix}": float(f"{values[at]:.6g}") if values else None
            for suffix, values in units.items()
            for at, share in enumerate(PERCENTILES)
        }
        return line | {"measured": self.measured, "cut": self.cut}


def _joined(parts: Sequence[Values | None]) -> Values | None:
    known = [each for each in parts if each is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def equivalent_diameters(outlines: Outlines) -> Values:
    import shapely

    return 2 * np.sqrt(shapely.area(outlines) / np.pi)


def cut_by_border(outlines: Outlines, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Which outlines touch the border of an image of that height and width."""
    import shapely

    low, high = np.split(shapely.bounds(outlines), 2, axis=1)
    return (np.minimum(low, shape[::-1] - high) <= BORDER_PIXELS).any(axis=1)


def percentiles(diameters: ArrayLike) -> tuple[float, float, float] | None:
    """D10, D50 and D90: 10%, 50% and 90% of the objects are smaller. None without any."""
    known = np.asarray(diameters, np.float64)
    known = known[np.isfinite(known)]
    return tuple(np.percentile(known, PERCENTILES).tolist()) if len(known) else None


def _feret_diameters(hulls: Outlines, stretch: Values) -> tuple[Values, Values]:
    """The maximum and the minimum, of convex hulls whose (x, y) are multiplied by `stretch`."""
    import shapely

    counts = shapely.get_num_coordinates(hulls)
    longest, narrowest = np.full((2, len(hulls)), np.nan)
    for count in np.unique(counts[counts > 1]).tolist():
        alike, step = np.flatnonzero(counts == count), max(1, _MOST_PAIRS // count**2)
        for rows in np.split(alike, range(step, len(alike), step)):
            x, y = (shapely.get_coordinates(hulls[rows]) * stretch).T.reshape(2, -1, count)
            corners = x + 1j * y
            spans = corners[:, None] - corners[:, :-1, None]
            longest[rows] = np.abs(spans).max(axis=(1, 2))
            # The narrowest gap has one of the hull's sides on one of its lines.
            turns = np.exp(-1j * np.angle(np.diff(corners)))
            narrowest[rows] = np.ptp((spans * turns[..., None]).imag, axis=2).min(axis=1)
    return longest, narrowest
