"""Where an image's pixels lie on the Earth."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import InputError

if TYPE_CHECKING:
    from rasterio.crs import CRS

Points = NDArray[np.float64]

LONGITUDE_LATITUDE = "EPSG:4326"


def reproject(points: Points, source: "CRS | str", target: "CRS | str") -> Points:
    """(N, 2) points from one CRS to another, easting or longitude first."""
    from rasterio.warp import transform

    if not len(points):
        return points
    try:
        return np.column_stack(transform(source, target, *points.T))
    except Exception as error:  # rasterio keeps the classes of PROJ's errors private.
        raise InputError(f"some coordinates do not fit their CRS: {error}") from error


@dataclass(frozen=True, eq=False)
class Georeference:
    crs: "CRS"
    matrix: NDArray[np.float64]
    """(2, 3): takes (x, y, 1) in pixels to map coordinates."""
    centre: tuple[float, float]
    """The pixel at which ground distances are measured."""

    def to_map(self, points: Points) -> Points:
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def to_pixels(self, points: Points) -> Points:
        return (points - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T

    def zoomed(self, zoom: float) -> "Georeference":
        x, y = self.centre
        return Georeference(self.crs, self.matrix / (zoom, zoom, 1), (x * zoom, y * zoom))

    @cached_property
    def metres_per_pixel(self) -> float:
        """True ground distance, whatever the CRS's units and distortion."""
        corners = self.to_map(np.add(self.centre, [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)]))
        if not (self.crs.is_projected or self.crs.is_geographic):
            # A site's own grid is tied to no place, but it has a unit.
            corners = corners * self.crs.units_factor[1]
        else:
            longitude, latitude = reproject(corners, self.crs, LONGITUDE_LATITUDE)[0]
            local = f"+proj=laea +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
            corners = reproject(corners, self.crs, local)
        return math.sqrt(abs(np.linalg.det(corners[1:] - corners[0])))
