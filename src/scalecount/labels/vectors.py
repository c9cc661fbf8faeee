"""Shapes from GeoJSON, GeoPackage, Shapefile and the like, and laying them on an image."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.errors import InputError, LabelError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, reproject
from scalecount.images.source import Source

Geometries = NDArray[np.object_]

_WIDEST_SURVEY_DEGREES = 4


def _extent(geometries: Geometries) -> str:
    return "({:.8g}, {:.8g}) to ({:.8g}, {:.8g})".format(*shapely.total_bounds(geometries))


@dataclass(frozen=True, eq=False)
class Layer:
    path: Path
    geometries: Geometries
    fields: dict[str, NDArray[Any]]
    """By lower-case name."""
    crs: str | None

    def text(self, *names: str) -> list[str] | None:
        """The first of these fields that exists, as text; a missing value is empty."""
        for name in names:
            if name in self.fields:
                return [
                    "" if value is None or value != value else str(value).strip()
                    for value in self.fields[name].tolist()
                ]
        return None

    def _is_speck(self) -> bool:
        """Polygons in degrees lie within a pixel or two, and would match any picture's corner."""
        bounds = shapely.total_bounds(self.geometries)
        return bool(max(bounds[2:] - bounds[:2]) < 2 and shapely.area(self.geometries).any())

    def on(self, source: Source) -> Geometries | None:
        """The shapes in the image's pixels, or None if they all miss it."""
        place = source.georeference
        frame = shapely.box(0, 0, source.width, source.height)
        readings = []
        if place:
            crs = self.crs or place.crs
            try:
                readings.append(
                    shapely.transform(
                        self.geometries,
                        lambda xy: place.to_pixels(
                            xy if place.crs == crs else reproject(xy, crs, place.crs)
                        ),
                    )
                )
            except InputError:
                return None
        if not self.crs or not (place or self._is_speck()):
            readings.append(self.geometries)
        return next((each for each in readings if shapely.intersects(each, frame).any()), None)

    def missed(self, source: Source, name: str) -> LabelError:
        frame = np.array([shapely.box(0, 0, source.width, source.height)])
        place = source.georeference
        image = f"{_extent(frame)} in pixels, with no georeferencing"
        if place:
            image = f"{_extent(shapely.transform(frame, place.to_map))} in {place.crs.to_string()}"
        return LabelError(
            f"{self.path}: misses {name} altogether: the shapes span {_extent(self.geometries)}"
            f"{f' in {self.crs}' if self.crs else ''}, and the image {image}"
        )


def read_layer(path: Path) -> Layer:
    """All the features of a file that have a shape."""
    import pyogrio

    if not path.exists():
        raise LabelError(f"{path}: no such file")
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
            if not layers:
                raise LabelError(f"{path}: holds no shapes")
            meta, _, shapes, values = pyogrio.raw.read(path.absolute(), layers[0], force_2d=True)
        geometries = shapely.from_wkb(shapes, on_invalid="fix")
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise LabelError(f"{path}: not a vector file that can be read") from error
    if len(layers) > 1:
        message = f"{path}: has {len(layers)} layers; only the first, {layers[0]}, is read"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    present = ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))
    places, owners = shapely.get_coordinates(geometries, return_index=True)
    if len(broken := owners[~np.isfinite(places).all(axis=1)]):
        raise LabelError(f"{path}, feature {broken[0] + 1}: a coordinate is not a number")
    if not present.all():
        message = f"{path}: {(~present).sum()} features have no readable shape, and are left out"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    geometries, crs = shapely.make_valid(geometries[present]), meta["crs"]
    if crs == LONGITUDE_LATITUDE and path.suffix.lower().endswith("json") and present.any():
        # GeoJSON says longitude and latitude even when it was typed in pixels or metres.
        bounds = shapely.total_bounds(geometries)
        vast = min(bounds[2:] - bounds[:2]) > _WIDEST_SURVEY_DEGREES
        whole = not (shapely.get_coordinates(geometries) % 1).any()
        if (np.abs(bounds) > (360, 90, 360, 90)).any() or (vast and whole and bounds.min() >= 0):
            crs = None
    fields = {name.lower(): row[present] for name, row in zip(meta["fields"], values, strict=True)}
    return Layer(path, geometries, fields, crs)
