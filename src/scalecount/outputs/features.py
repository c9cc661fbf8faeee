"""Results for a GIS: GeoJSON in longitude and latitude, GeoPackage in the raster's own CRS."""

import io
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import OutputError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, reproject
from scalecount.outputs.table import zone_names
from scalecount.result import Result
from scalecount.series import zone_total

Placed = Mapping[Result, Georeference]
Features = tuple[NDArray[Any], dict[str, NDArray[Any]]]
"""Shapes, and a column for each field."""

_LAYERS = {
    "points": {"input", "object", "score", "size_px", "size_m", "zone", "page"},
    "zones": {"zone", "object", "count", "low", "high", "per_hectare", "covered"},
}


def _placed(results: Sequence[Result]) -> Placed:
    placed = {
        result: place
        for result in results
        if (place := result.georeference) and (place.crs.is_projected or place.crs.is_geographic)
    }
    for name in dict.fromkeys(each.input or "the image" for each in results if each not in placed):
        cause = f"{name} is not georeferenced, so its points have no place on a map"
        if not placed:
            raise OutputError(f"{cause}; save them as .csv or .json")
        warnings.warn(f"{cause}, and are left out of it", ScalecountWarning, stacklevel=2)
    return placed


def _points(placed: Placed, crs: str) -> Features:
    import shapely

    def each_point(values: list[Any], kind: type = object) -> NDArray[Any]:
        return np.repeat(np.array(values, kind), [result.count for result in placed])

    points, metres = [], []
    for result, place in placed.items():
        points.append(reproject(place.to_map(result.points), place.crs, crs))
        # Sizes are measured along a pixel's shorter side.
        shorter = min(place.pixel_aspect, 1 / place.pixel_aspect) ** 0.5
        metres.append(result.sizes * place.metres_per_pixel * shorter)
    fields = {
        "input": each_point([(r.input or "").encode(errors="replace").decode() for r in placed]),
        "object": each_point([result.object for result in placed]),
        "score": np.concatenate([result.scores for result in placed]).round(3),
        "size_px": np.concatenate([result.sizes for result in placed]).round(1),
        "size_m": np.concatenate(metres).round(2),
    }
    if any(result.zones for result in placed):
        fields["zone"] = np.array([name for each in placed for name in zone_names(each)], object)
    if any(result.page for result in placed):
        fields["page"] = each_point([result.page or 1 for result in placed], int)
    return shapely.points(np.concatenate(points)), fields


def _zones(placed: Placed, crs: str) -> Features:
    """A feature for each zone and object, with its count over all the images."""
    import shapely

    parts, shapes = defaultdict(list), {}
    for result, place in placed.items():
        for name, zone in result.zones.items():
            parts[name, result.object].append(zone)
            if name not in shapes:
                whole = zone.on_map or shapely.transform(zone.outline, place.to_map)
                moved = shapely.transform(whole, partial(reproject, source=place.crs, target=crs))
                polygons = [part for part in shapely.get_parts(moved) if part.area]
                shapes[name] = shapely.MultiPolygon(list(shapely.get_parts(polygons)))
    totals = list(map(zone_total, parts.values()))
    fields = {
        "zone": np.array([name for name, _ in parts], object),
        "object": np.array([kind for _, kind in parts], object),
        "count": np.array([total.count for total in totals]),
        "low": np.array([total.interval[0] for total in totals]),
        "high": np.array([total.interval[1] for total in totals]),
        "per_hectare": np.array([total.per_hectare for total in totals], float).round(3),
        "covered": np.array([total.covered for total in totals], float).round(3),
    }
    return np.array([shapes[name] for name, _ in parts], object), fields


def _write(target: Path | io.BytesIO, layer: str, features: Features, **options: Any) -> None:
    import pyogrio
    import shapely

    shapes, fields = features
    try:
        pyogrio.raw.write(
            target,
            shapely.to_wkb(shapes),
            list(fields.values()),
            list(fields),
            layer=layer,
            geometry_type="Point" if layer == "points" else "MultiPolygon",
            **options,
        )
    except RuntimeError as error:
        raise OSError(str(error)) from error


def write_geojson(path: Path, results: Sequence[Result]) -> None:
    # GDAL does not report a full disk, so it writes to memory.
    content, crs = io.BytesIO(), LONGITUDE_LATITUDE
    options = {"driver": "GeoJSON", "RFC7946": "YES", "COORDINATE_PRECISION": 8}
    _write(content, "points", _points(_placed(results), crs), crs=crs, **options)
    path.write_bytes(content.getbuffer())


def write_geopackage(path: Path, results: Sequence[Result]) -> None:
    """With rasters in several CRSs, everything takes the first one's."""
    placed = _placed(results)
    crs = next(iter(placed.values())).crs.to_wkt()
    layers = {"points": _points(placed, crs)}
    if any(result.zones for result in placed):
        layers["zones"] = _zones(placed, crs)
    for name, features in layers.items():
        # GeoPackage 1.2 opens without a warning in older releases of QGIS.
        _write(path, name, features, crs=crs, driver="GPKG", VERSION="1.2")
        # GDAL writes the spatial index last, and does not report a disk that is full by then.
        try:
            with _opened(path) as file:
                file.execute(f"SELECT count(*) FROM rtree_{name}_geom")
        except sqlite3.Error as error:
            raise OSError("it was cut short; is the disk full?") from error


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True))


def is_our_geopackage(path: Path) -> bool:
    """Whether it has our layers and fields, and no others: no tiles, tables or styles either."""
    try:
        with _opened(path) as file:
            listing = file.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
            layers = [
                name for (name,) in listing if not name.startswith(("gpkg", "rtree", "sqlite"))
            ]
            columns = "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('fid', 'geom')"
            fields = {name: {row[0] for row in file.execute(columns, [name])} for name in layers}
    except sqlite3.Error:
        return False
    has_points = {"input", "score", "size_px"} <= fields.pop("points", set()) <= _LAYERS["points"]
    return has_points and fields in ({}, {"zones": _LAYERS["zones"]})
