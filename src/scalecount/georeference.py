"""Where an image's pixels lie on the Earth."""

import math
from dataclasses import dataclass, replace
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
_UNBENDING_STEPS = 30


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


def _terms(points: Points) -> Points:
    x, y = points.T
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])


@dataclass(frozen=True, eq=False)
class Bend:
    """How far each pixel lies from where an affine transform puts it: a quadratic polynomial."""

    size: Points
    """The image's width and height."""
    coefficients: Points
    """(6, 2), from and to shares of `size`."""

    def shifts(self, points: Points) -> Points:
        """Beyond the image they stay as at its edge, where a polynomial would fold back."""
        return _terms((points / self.size).clip(0, 1)) @ self.coefficients * self.size

    def undone(self, shifted: Points) -> Points:
        points = shifted
        for _ in range(_UNBENDING_STEPS):
            points = shifted - self.shifts(points)
        return points


@dataclass(frozen=True, eq=False)
class Georeference:
    crs: "CRS"
    transform: Affine
    """Takes (x, y) in pixels to map coordinates."""
    centre: tuple[float, float]
    """The pixel at which ground distances are measured."""
    bend: Bend | None = None
    """Applied before `transform`, where control points call for it."""

    @classmethod
    def fitted(
        cls, crs: "CRS", pixels: Points, places: Points, size: tuple[float, float]
    ) -> "Georeference | None":
        """From (N, 2) control points, by least squares; None if they lie on one line.

        As in GDAL, six points or more are fitted with a quadratic polynomial.
        """
        terms, origin = _terms(pixels / size), places.mean(axis=0)
        linear, _, rank, _ = np.linalg.lstsq(terms[:, :3], places - origin, rcond=1e-6)
        if rank < 3 or np.linalg.matrix_rank(linear[1:], rtol=1e-6) < 2:
            return None
        (c, f), (a, d), (b, e) = linear[0] + origin, linear[1] / size[0], linear[2] / size[1]
        transform = Affine(*map(float, (a, b, c, d, e, f)))
        shifts = _transformed(places, ~transform) - pixels
        coefficients, _, rank, _ = np.linalg.lstsq(terms, shifts / size, rcond=1e-4)
        is_bent = rank == 6 and np.abs(shifts).max() > 0.01
        bend = Bend(np.array(size, float), coefficients.astype(float)) if is_bent else None
        return cls(crs, transform, (size[0] / 2, size[1] / 2), bend)

    def to_map(self, points: Points) -> Points:
        if self.bend:
            points = points + self.bend.shifts(points)
        return _transformed(points, self.transform)

    def to_pixels(self, points: Points) -> Points:
        pixels = _transformed(points, ~self.transform)
        return self.bend.undone(pixels) if self.bend else pixels

    def zoomed(self, zoom: float, zoom_y: float | None = None) -> "Georeference":
        """For the image enlarged by `zoom`, or by `zoom` across and `zoom_y` down."""
        scale = Affine.scale(zoom, zoom_y or zoom)
        x, y = self.centre
        bend = self.bend and replace(self.bend, size=self.bend.size * (scale.a, scale.e))
        return Georeference(self.crs, self.transform @ ~scale, (x * scale.a, y * scale.e), bend)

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
