"""Where an image's pixels lie on the Earth."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine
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


def _transformed(points: Points, transform: Affine) -> Points:
    matrix = np.reshape(transform[:6], (2, 3))
    return points @ matrix[:, :2].T + matrix[:, 2]


@dataclass(frozen=True, eq=False)
class Georeference:
    crs: "CRS"
    transform: Affine
    """Takes (x, y) in pixels to map coordinates."""
    centre: tuple[float, float]
    """The pixel at which ground distances are measured."""

    def to_map(self, points: Points) -> Points:
        return _transformed(points, self.transform)

    def to_pixels(self, points: Points) -> Points:
        return _transformed(points, ~self.transform)

    def zoomed(self, zoom: float, zoom_y: float | None = None) -> "Georeference":
        """For the image enlarged by `zoom`, or by `zoom` across and `zoom_y` down."""
        scale = Affine.scale(zoom, zoom_y or zoom)
        x, y = self.centre
        return Georeference(self.crs, self.transform @ ~scale, (x * scale.a, y * scale.e))

    @cached_property
    def _pixel_edges(self) -> Points:
        """(2, 2): a pixel's top edge and left edge, as vectors in true metres on the ground."""
        corners = self.to_map(np.add(self.centre, [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)]))
        if not (self.crs.is_projected or self.crs.is_geographic):
            # A site's own grid is tied to no place, but it has a unit.
            corners = corners * self.crs.units_factor[1]
        else:
            longitude, latitude = reproject(corners, self.crs, LONGITUDE_LATITUDE)[0]
            local = f"+proj=laea +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
            corners = reproject(corners, self.crs, local)
        return corners[1:] - corners[0]

    @property
    def metres_per_pixel(self) -> float:
        """The side of a square with a pixel's true area, whatever the CRS's units or distortion."""
        return math.sqrt(abs(np.linalg.det(self._pixel_edges)))

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height, on the ground."""
        try:
            width, height = np.linalg.norm(self._pixel_edges, axis=1)
        except InputError:  # It lies outside its CRS, and can still be counted by its pixels.
            return 1.0
        return float(width / height) if width and height else 1.0
