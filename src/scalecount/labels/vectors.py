"""Shapes from GeoJSON, GeoPackage, Shapefile and the like, and laying them on an image."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from scalecount.errors import InputError, LabelError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, reproject
from scalecount.images.source import Source
from scalecount.labels.geojson import mended_collection
from scalecount.labels.parsing import read_json

if TYPE_CHECKING:
    from rasterio.crs import CRS

Geometries = NDArray[np.object_]

CLASS_FIELDS = ("class", "label", "category", "object", "species")
_WIDEST_SURVEY_DEGREES = 4
_OUR_OTHER_LAYERS = ("zones", "outlines")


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


def _file_and_layer(path: Path) -> tuple[Path, str | None]:
    """Splits `a.gpkg:roads`, or `a.gpkg|layername=roads` as QGIS writes it."""
    text = str(path)
    if os.path.exists(path):
        return path, None
    for mark in re.finditer(r"\|layername=|:", text):
        if os.path.isfile(file := text[: mark.start()]):
            return Path(file), text[mark.end() :]
    raise LabelError(f"{path}: no such file")


def read_layers(path: Path) -> dict[str, Layer]:
    """By name, the layers of a file that have shapes, or the one that the path names.

    If all are empty, the first stands for them.
    """
    import pyogrio

    path, wanted = _file_and_layer(path)
    is_json = path.suffix.lower().endswith("json")
    content = (mended_collection(path) if is_json else None) or path.absolute()
    found = []
    try:
        with warnings.catch_warnings(action="ignore"):
            listed = pyogrio.list_layers(content)
            names = {at: name for at, (name, kind) in enumerate(listed) if kind}
            for at, name in names.items():
                if wanted is None or wanted.casefold() == name.casefold():
                    meta, _, shapes, values = pyogrio.raw.read(content, at, force_2d=True)
                    fields = dict(zip(meta["fields"], values, strict=True))
                    geometries = shapely.from_wkb(shapes, on_invalid="fix")
                    found.append((name, geometries, fields, meta["crs"]))
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise LabelError(f"{path}: not a vector file that can be read") from error
    if not names:
        raise LabelError(f"{path}: holds no shapes")
    if not found:
        known = ", ".join(names.values())
        raise LabelError(f"{path}: has no layer '{wanted}'; the layers are: {known}")
    if is_json and not any(len(each[1]) for each in found):
        read_json(path)  # GDAL takes some damaged files for empty ones.
    layers: dict[str, Layer] = {}
    for name, geometries, fields, crs in [each for each in found if len(each[1])] or found[:1]:
        layer = Layer.of(geometries, fields, crs, path)
        key = f"{name} {len(layers) + 1}" if name in layers else name
        layers[key] = _without_false_degrees(layer) if is_json else layer
    return layers


def joined(layers: Sequence[Layer]) -> Layer:
    """One layer, in the first one's CRS. A field that a layer lacks is empty there."""
    first = layers[0]
    if len(layers) == 1:
        return first
    shapes = []
    for layer in layers:
        if layer.crs == first.crs:
            shapes.append(layer.geometries)
        elif layer.crs and first.crs:
            move = partial(reproject, source=layer.crs, target=first.crs)
            shapes.append(shapely.transform(layer.geometries, move))
        else:
            raise LabelError(f"{first.path}: some of its layers have a CRS, and others have none")
    fields = {
        name: np.concatenate(
            [layer.fields.get(name, np.full(len(layer.geometries), None)) for layer in layers],
            dtype=object,
        )
        for name in dict.fromkeys(name for layer in layers for name in layer.fields)
    }
    left_out = sum(layer.left_out for layer in layers)
    return Layer(first.path, np.concatenate(shapes), fields, first.crs, left_out)


def read_layer(path: Path) -> Layer:
    """The labels in all the layers of a file.

    Beside layers of points, layers without any are taken for plots or zones, and left out.
    Of several layers, each is the class of its objects that have none. KML's folders are not.
    """
    layers = read_layers(path)
    with_points = {
        name: layer
        for name, layer in layers.items()
        if (shapely.get_dimensions(layer.geometries) == 0).any()
    }
    kept = with_points or layers
    if others := [name for name in layers if name not in kept and name not in _OUR_OTHER_LAYERS]:
        message = f"{path}: its points are the labels; left out are the layers {', '.join(others)}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    if len(kept) > 1 and path.suffix.lower() not in (".kml", ".kmz"):
        for name, layer in kept.items():
            classes = layer.text(*CLASS_FIELDS) or [""] * len(layer.geometries)
            layer.fields["class"] = np.array([each or name for each in classes], object)
    return joined(list(kept.values()))


def _without_false_degrees(layer: Layer) -> Layer:
    geometries, crs = layer.geometries, layer.crs
    if crs == LONGITUDE_LATITUDE and len(geometries):
        # GeoJSON says longitude and latitude even when it was typed in pixels or metres.
        bounds = shapely.total_bounds(geometries)
        vast = min(bounds[2:] - bounds[:2]) > _WIDEST_SURVEY_DEGREES
        whole = not (shapely.get_coordinates(geometries) % 1).any()
        if (np.abs(bounds) > (360, 90, 360, 90)).any() or (vast and whole and bounds.min() >= 0):
            crs = None
    return replace(layer, crs=crs)
