"""From a vector file, a GeoDataFrame or Shapely polygons to named zones."""

import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from scalecount.counting.zones import Zones, no_polygons
from scalecount.errors import ScalecountWarning, UsageError
from scalecount.labels.vectors import Layer, joined, read_layers

_YES = {"1", "1.0", "true", "yes", "y", "x"}
_USUAL_FIELDS = ("name", "zone")
_STYLE_FIELD = re.compile(r"(stroke|fill|marker|icon|style|colou?r)(url|map|hash|colou?r|[-_].*)?")
"""What geojson.io, Google Earth and the like add to say how a shape is drawn."""
_COLOUR = re.compile(r"#[0-9a-f]{6}|rgba?\(.*", re.IGNORECASE)
_IN_MEMORY = "the zones"


def _from_geopandas(frame: Any) -> Layer:
    """Of a GeoDataFrame or a GeoSeries. An index of text is a field like the others."""
    crs = frame.crs.to_string() if frame.crs else None
    columns = {} if frame.ndim == 1 else dict(frame.drop(columns=frame.geometry.name).items())
    if frame.index.inferred_type == "string":
        columns = {frame.index.name or "index": frame.index} | columns
    fields = {name: values.to_numpy(object, na_value=None) for name, values in columns.items()}
    return Layer.of(frame.geometry, fields, crs, _IN_MEMORY)


def _in_memory(zones: Any) -> Layer:
    # Whoever has a GeoDataFrame has imported GeoPandas.
    geopandas = sys.modules.get("geopandas")
    if geopandas and isinstance(zones, geopandas.GeoDataFrame | geopandas.GeoSeries):
        return _from_geopandas(zones)
    if isinstance(zones, Mapping):
        return Layer.of(zones.values(), {"name": list(map(str, zones))}, path=_IN_MEMORY)
    if isinstance(zones, shapely.Geometry | list | tuple | np.ndarray):
        return Layer.of([zones] if isinstance(zones, shapely.Geometry) else zones, path=_IN_MEMORY)
    raise UsageError(
        "zones must be a vector file's path, a GeoDataFrame, or Shapely polygons (one, a list, "
        f"or a dict by name), not {type(zones).__name__}"
    )


def _guessed_field(layer: Layer) -> str | None:
    """A text field that tells the polygons apart, and is not about how they are drawn."""

    def could_name(field: str) -> bool:
        texts = set(layer.text(field) or [])
        is_style = _STYLE_FIELD.fullmatch(field) or any(map(_COLOUR.fullmatch, texts))
        differs = len(texts) > 1 or (len(layer.geometries) == 1 and texts != {""})
        return field != "exclude" and differs and not is_style

    named = [field for field in layer.fields if "name" in field]
    texts = [name for name, row in layer.fields.items() if any(isinstance(x, str) for x in row)]
    return next(filter(could_name, [*named, *texts, "id"]), None)


def _name_field(layer: Layer, chosen: str | None) -> str | None:
    if chosen is not None:
        if str(chosen).lower() not in layer.fields:
            fields = ", ".join(layer.fields) or "none"
            raise UsageError(f"{layer.path}: no field '{chosen}'; the fields are: {fields}")
        return str(chosen).lower()
    if usual := [field for field in _USUAL_FIELDS if field in layer.fields]:
        return usual[0]
    guess = _guessed_field(layer)
    names = list(filter(None, layer.text(guess or "") or []))
    if len(set(names)) < len(names):
        message = (
            f"{layer.path}: polygons with the same '{guess}' are counted as one zone; "
            "name another field with --zone-field"
        )
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    return guess


def _of_dimension(layer: Layer, dimension: int) -> Layer:
    """Its polygons or its lines, without the pins that a map has beside them."""
    return layer.subset(np.flatnonzero(shapely.get_dimensions(layer.geometries) == dimension))


def _named_lines(layers: Iterable[Layer], name_field: str | None) -> list[tuple[str, Geometry]]:
    lines: list[tuple[str, Geometry]] = []
    for layer in (_of_dimension(each, 1) for each in layers):
        fields = [str(name_field).lower(), *_USUAL_FIELDS, "line", _guessed_field(layer) or ""]
        names = layer.text(*fields) or [""] * len(layer.geometries)
        for name, shape in zip(names, layer.geometries, strict=True):
            name, parts = name or f"line {len(lines) + 1}", shapely.get_parts(shape)
            lines += [
                (f"{name} {n}" if len(parts) > 1 else name, x) for n, x in enumerate(parts, 1)
            ]
    return lines


def _names(layer: Layer, name_field: str | None) -> list[str | None]:
    """For each polygon: None if it is excluded, and empty if it has no name."""
    blank = [""] * len(layer.geometries)
    excluded = [value.lower() in _YES for value in layer.text("exclude") or blank]
    field = _name_field(layer.subset(np.flatnonzero(np.logical_not(excluded))), name_field)
    names = layer.text(field or "") or blank
    return [None if barred else name for name, barred in zip(names, excluded, strict=True)]


def _names_in_layers(layers: dict[str, Layer], name_field: str | None) -> list[str | None]:
    """A name that several layers use is told apart by the layer's, which also stands for none."""
    having = [title for title, layer in layers.items() if str(name_field).lower() in layer.fields]
    names = {
        title: _names(layer, name_field if title in having or not having else None)
        for title, layer in layers.items()
    }
    if len(names) == 1:
        return next(iter(names.values()))
    uses = Counter(name for some in names.values() for name in set(some))
    found: list[str | None] = []
    for title, some in names.items():
        for at, name in enumerate(some, 1):
            if name == "":
                found.append(f"{title} {at}" if len(some) > 1 else title)
            else:
                found.append(f"{title}: {name}" if name and uses[name] > 1 else name)
    return found


def read_zones(zones: Any, name_field: str | None = None) -> Zones:
    """Of a file, the polygons and lines of all layers; `a.gpkg:plots` names one."""
    if isinstance(zones, str | os.PathLike):
        read = read_layers(Path(zones))
        polygons = {title: _of_dimension(layer, 2) for title, layer in read.items()}
        layers = {
            title: each for title, each in polygons.items() if len(each.geometries)
        } or polygons
    else:
        read = {_IN_MEMORY: (given := _in_memory(zones))}
        not_lines = np.flatnonzero(shapely.get_dimensions(given.geometries) != 1)
        layers = {_IN_MEMORY: given.subset(not_lines)}
    layer, lines = joined(list(layers.values())), _named_lines(read.values(), name_field)
    if not (len(layer.geometries) or lines) or not (shapely.area(layer.geometries) > 0).all():
        raise no_polygons(layer)
    names = _names_in_layers(layers, name_field)
    named = [name or f"zone {at}" for at, name in enumerate(names, 1)]
    return Zones(layer, named, [name is None for name in names], lines)
