"""The area, diameter, length and width of outlines."""

from dataclasses import dataclass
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
