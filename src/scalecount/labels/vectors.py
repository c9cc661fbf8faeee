"""Shapes from GeoJSON, GeoPackage, Shapefile and the like, and laying them on an image."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from scalecount.errors import InputError, LabelError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, reproject
from scalecount.images.source import Source
from scalecount.labels.geojson import mended_collection

if TYPE_CHECKING:
    from rasterio.crs import CRS

Geometries = NDArray[np.object_]

_WIDEST_SURVEY_DEGREES = 4


def _extent(geometries: Geometries) -> str:
    return "({:.8g}, {:.8g}) to ({:.8g}, {:.8g})".format(*shapely.total_bounds(geometries))


@dataclass(frozen=True, eq=False)
class Layer:
    path: Path | str
    """The file, or what messages call shapes that came from none."""
    geometries: Geometries
    fields: dict[str, NDArray[Any]]
    """By lower-case name."""
    crs: str | None
    left_out: int = 0
    """How many features had no readable shape."""
    _indexes: dict[str | None, shapely.STRtree] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def of(
        cls,
        geometries: Iterable[shapely.Geometry | None],
        fields: Mapping[str, ArrayLike] | None = None,
        crs: str | None = None,
        path: Path | str = "the shapes",
    ) -> "Layer":
        """A layer of shapes in memory, checked and mended as those of a file are.

        Each of `fields` has a value for each shape. Without a `crs`, the shapes are in the
        image's map coordinates or pixels, whichever puts them on it.
        """
        shapes = np.fromiter(geometries, object)
        if len(wrong := np.flatnonzero(~shapely.is_valid_input(shapes))):
            kind = type(shapes[wrong[0]]).__name__
            raise LabelError(f"{path}, feature {wrong[0] + 1}: is a {kind}, not a Shapely shape")
        places, owners = shapely.get_coordinates(shapes, return_index=True)
        if len(broken := owners[~np.isfinite(places).all(axis=1)]):
            raise LabelError(f"{path}, feature {broken[0] + 1}: a coordinate is not a number")
        present = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
        if not present.all():
            message = (
                f"{path}: {(~present).sum()} features have no readable shape, and are left out "
                f"(the first is feature {present.argmin() + 1})"
            )
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        columns = {}
        for name, values in (fields or {}).items():
            column = np.asarray(values)
            if column.shape[:1] != shapes.shape:
                raise LabelError(f"{path}: the field '{name}' needs a value for each shape")
            # Text is held as objects, as it is when it comes from a file.
            column = column.astype(object) if column.dtype.kind == "U" else column
            columns[str(name).lower()] = column[present]
        valid = shapely.make_valid(shapely.force_2d(shapes[present]))
        return cls(path, valid, columns, crs, left_out=int((~present).sum()))

    def text(self, *names: str) -> list[str] | None:
        """The first of these fields that exists, as text; a missing value is empty."""
        for name in names:
            if name in self.fields:
                return [
                    "" if value is None or value != value else str(value).strip()
                    for value in self.fields[name].tolist()
                ]
        return None

    def subset(self, features: NDArray[np.intp]) -> "Layer":
        fields = {name: values[features] for name, values in self.fields.items()}
        return Layer(self.path, self.geometries[features], fields, self.crs, self.left_out)

    @cached_property
    def _is_speck(self) -> bool:
        """Polygons in degrees lie within a pixel or two, and would match any picture's corner."""
        bounds = shapely.total_bounds(self.geometries)
        return bool(max(bounds[2:] - bounds[:2]) < 2 and shapely.area(self.geometries).any())

    def _index(self, crs: "CRS | None") -> shapely.STRtree:
        """The shapes in `crs`, or as they are. Each CRS costs one reprojection."""
        key = crs.to_wkt() if crs and self.crs else None
        if key not in self._indexes:
            shapes, own = self.geometries, self.crs
            if crs and own and crs != own:
                try:
                    shapes = shapely.transform(shapes, lambda xy: reproject(xy, own, crs))
                except InputError:  # They are nowhere near where that CRS is used.
                    shapes = shapes[:0]
            self._indexes[key] = shapely.STRtree(shapes)
        return self._indexes[key]

    def _reading(
        self, source: Source, margin: float
    ) -> tuple[NDArray[np.intp], Geometries, Georeference | None]:
        """The features that touch the image, and all shapes in the coordinates in which they do.

        These are the map coordinates of the georeference that is returned, or else pixels.
        """
        frame = shapely.box(-margin, -margin, source.width + margin, source.height + margin)
        if place := source.georeference:
            index = self._index(place.crs)
            touching = index.query(shapely.transform(frame, place.to_map), "intersects")
            if len(touching) or self.crs:
                return np.sort(touching), index.geometries, place
        if self.crs and len(self.geometries) and self._is_speck:
            return np.empty(0, np.intp), self.geometries, None
        return np.sort(self._index(None).query(frame, "intersects")), self.geometries, None

    def on(self, source: Source) -> Geometries | None:
        """All the shapes in the image's pixels, or None if they all miss it."""
        touching, shapes, place = self._reading(source, 0)
        if not len(touching):
            return None
        return shapely.transform(shapes, place.to_pixels) if place else shapes

    def near(self, source: Source, margin: float = 0) -> tuple[NDArray[np.intp], Geometries]:
        """The features within `margin` pixels of the image, and their shapes in its pixels.

        The time that it takes goes by those features, and not by all the layer's.
        """
        touching, shapes, place = self._reading(source, margin)
        shapes = shapes[touching]
        return touching, shapely.transform(shapes, place.to_pixels) if place else shapes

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
    is_json = path.suffix.lower().endswith("json")
    content = (mended_collection(path) if is_json else None) or path.absolute()
    try:
        with warnings.catch_warnings(action="ignore"):
            listed = pyogrio.list_layers(content)
            layers = [at for at, (_, kind) in enumerate(listed) if kind]
            if not layers:
                raise LabelError(f"{path}: holds no shapes")
            meta, _, shapes, values = pyogrio.raw.read(content, layers[0], force_2d=True)
            geometries = shapely.from_wkb(shapes, on_invalid="fix")
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise LabelError(f"{path}: not a vector file that can be read") from error
    if len(layers) > 1:
        first = listed[layers[0]][0]
        message = f"{path}: has {len(layers)} layers; only the first, {first}, is read"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    layer = Layer.of(geometries, dict(zip(meta["fields"], values, strict=True)), meta["crs"], path)
    geometries, crs = layer.geometries, layer.crs
    if crs == LONGITUDE_LATITUDE and is_json and len(geometries):
        # GeoJSON says longitude and latitude even when it was typed in pixels or metres.
        bounds = shapely.total_bounds(geometries)
        vast = min(bounds[2:] - bounds[:2]) > _WIDEST_SURVEY_DEGREES
        whole = not (shapely.get_coordinates(geometries) % 1).any()
        if (np.abs(bounds) > (360, 90, 360, 90)).any() or (vast and whole and bounds.min() >= 0):
            crs = None
    return replace(layer, crs=crs)
