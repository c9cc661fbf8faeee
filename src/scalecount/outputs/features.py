"""Results for a GIS: GeoJSON in longitude and latitude, GeoPackage in the raster's own CRS.

Objects are points. In a file that is named like `NAME.outlines.geojson`, they are polygons.
"""

import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from scalecount.errors import OutputError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, Points, reproject
from scalecount.outputs.shapes import outlines_or_boxes
from scalecount.outputs.sink import FileSink
from scalecount.outputs.spool import Spool
from scalecount.outputs.streaming_json import write_json
from scalecount.outputs.table import Row, as_rows, point_columns
from scalecount.series import Total
from scalecount.tally import Tally
from scalecount.units import Density

_FEATURES_AT_ONCE = 20_000


def _polygons(tally: Tally, place: Georeference, crs: str) -> list[Any]:
    """Outlines, or else boxes, on the map. Outer rings run anticlockwise, as GeoJSON asks."""
    import shapely

    def on_map(xy: Points) -> Points:
        return reproject(place.to_map(xy), place.crs, crs)

    return list(shapely.orient_polygons(shapely.transform(outlines_or_boxes(tally), on_map)))


def _polygon_feature(properties: Row, polygon: Any) -> dict[str, Any]:
    shape = {"bbox": polygon.bounds, "geometry": polygon.__geo_interface__} if polygon else {}
    return {"type": "Feature", "properties": properties, "geometry": None} | shape


class MapLayers(FileSink):
    """What the two formats share: the objects of the images that have a place on a map."""

    HOLDS_LAYERS: ClassVar[bool] = False
    """Whether a file can have the outlines beside the points."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        is_of_outlines = path.stem.lower().endswith(".outlines")
        self._layers = {"outlines" if is_of_outlines else "points": Spool(path)}
        self._unplaced: dict[str, None] = {}
        self._crs: str | None = None
        self._fields: dict[str, np.dtype[Any]] = {}
        self._all_doubts: dict[str, None] = {}

    def _crs_for(self, first: Georeference) -> str:
        raise NotImplementedError

    def write(self, tally: Tally) -> None:
        place = tally.view.georeference
        if place and (place.crs.is_projected or place.crs.is_geographic):
            self._crs = self._crs or self._crs_for(place)
            self._write_placed(tally.once, place, self._crs)
        else:
            self._unplaced[tally.input or "the image"] = None

    def _write_placed(self, tally: Tally, place: Georeference, crs: str) -> None:
        self._all_doubts |= dict.fromkeys(tally.doubts)
        columns = point_columns(tally)
        columns["input"][:] = (tally.input or "").encode(errors="replace").decode()
        # Sizes are measured along a pixel's shorter side.
        metres = place.metres_per_pixel * min(place.pixel_aspect, 1 / place.pixel_aspect) ** 0.5
        fields = {name: columns.pop(name) for name in ("input", "object")}
        fields["score"], sizes = columns.pop("score").round(3), columns.pop("size")
        fields |= {"size_px": sizes.round(1), "size_m": (sizes * metres).round(2)}
        fields |= {k: v for k, v in columns.items() if k not in ("x", "y", "map_x", "map_y")}
        self._fields |= {name: values.dtype for name, values in fields.items()}
        if "points" in self._layers:
            places = reproject(place.to_map(tally.points), place.crs, crs).round(8).tolist()
            points = ({"type": "Point", "coordinates": xy} for xy in places)
            self._layers["points"].extend(
                {"type": "Feature", "properties": row, "geometry": point}
                for row, point in zip(as_rows(fields), points, strict=True)
            )
        if "points" not in self._layers or (self.HOLDS_LAYERS and tally.outlines is not None):
            features = map(_polygon_feature, as_rows(fields), _polygons(tally, place, crs))
            self._layers.setdefault("outlines", Spool(self.path)).extend(features)

    def _report_unplaced(self) -> None:
        for name in self._unplaced:
            cause = f"{name} is not georeferenced, so its points have no place on a map"
            if not self._crs:
                raise OutputError(f"{cause}; save them as .csv or .json")
            warnings.warn(f"{cause}, and are left out of it", ScalecountWarning, stacklevel=2)


class GeoJson(MapLayers):
    def _crs_for(self, first: Georeference) -> str:
        return LONGITUDE_LATITUDE

    def render(self, target: Path) -> None:
        self._report_unplaced()
        ((name, features),) = self._layers.items()
        content = {"type": "FeatureCollection", "name": name}
        write_json(target, content | {"doubts": list(self._all_doubts), "features": features})


class GeoPackage(MapLayers):
    """With rasters in several CRSs, everything takes the first one's."""

    HOLDS_LAYERS = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._totals: dict[str, Total] = {}
        self._zone_shapes: dict[str, Any] = {}
        self._doubts: dict[tuple[str, str], dict[str, None]] = {}
        """By the object's name and the zone's."""

    def _crs_for(self, first: Georeference) -> str:
        return str(first.crs.to_wkt())

    def _write_placed(self, tally: Tally, place: Georeference, crs: str) -> None:
        import shapely

        super()._write_placed(tally, place, crs)
        for name, part in tally.by_object.items():
            # Slices show the same things again, so a zone's sum over them would mean nothing.
            if not tally.view.in_sequence:
                self._totals.setdefault(name, Total(name)).add(part)
            shown = [zone for zone, counted in part.zones.items() if counted.count is not None]
            for zone in shown:
                self._doubts.setdefault((name, zone), {}).update(dict.fromkeys(part.doubts))
        for name in tally.zones.keys() - self._zone_shapes.keys():
            whole = tally.zones[name].on_map
            whole = whole or shapely.transform(tally.zones[name].outline, place.to_map)
            moved = shapely.transform(whole, partial(reproject, source=place.crs, target=crs))
            polygons = [part for part in shapely.get_parts(moved) if part.area]
            self._zone_shapes[name] = shapely.MultiPolygon(list(shapely.get_parts(polygons)))

    def _zone_rows(self) -> Iterator[Row]:
        """One for each zone and object, with its count over all the images."""
        for total in self._totals.values():
            for name, zone in total.zones.items():
                low, high = zone.interval or (None, None)
                row: Row = {"zone": name, "object": total.object, "count": zone.count}
                row |= {"low": low, "high": high, "covered": zone.covered}
                row["per_hectare"] = zone.per_hectare and round(zone.per_hectare, 3)
                row["doubts"] = " ".join(self._doubts.get((total.object, name), ()))
                yield row | Density.fields(zone.count, zone.hectares)

    def render(self, target: Path) -> None:
        self._report_unplaced()
        for name, features in self._layers.items():
            self._add_objects(target, name, iter(features))
        self._add_zones(target)

    def _add_objects(self, target: Path, layer: str, features: Iterator[Any]) -> None:
        import shapely

        doubts, is_new = self._all_doubts, True
        while (some := list(islice(features, _FEATURES_AT_ONCE))) or is_new:
            geometries = [each["geometry"] for each in some]
            if layer == "points":
                places = np.reshape([each["coordinates"] for each in geometries], (-1, 2))
                shapes = shapely.points(places)
            else:
                shapes = [each and shapely.geometry.shape(each) for each in geometries]
            rows = [each["properties"] for each in some]
            about = {"layer_metadata": {"DESCRIPTION": " ".join(doubts)}} if doubts else {}
            options = about if is_new else {"append": True}
            self._add(target, layer, shapes, rows, self._fields, **options)
            is_new = False

    def _add_zones(self, target: Path) -> None:
        if rows := list(self._zone_rows()):
            types = {"zone": object, "object": object, "count": int, "low": int, "high": int}
            types |= {"per_hectare": float, "covered": float, "doubts": object}
            if any("density" in row for row in rows):
                types |= {"density": float, "density_per": object}
            shapes = [self._zone_shapes[row["zone"]] for row in rows]
            self._add(target, "zones", shapes, rows, types)

    def _add(
        self,
        target: Path,
        layer: str,
        shapes: Any,
        rows: Sequence[Row],
        types: dict[str, Any],
        **options: Any,
    ) -> None:
        import pyogrio
        import shapely

        columns = [np.array([row.get(name) for row in rows], object) for name in types]
        nulls = [np.equal(column, np.array(None)) for column in columns]
        values = [
            np.where(null, 0, column).astype(kind) if np.dtype(kind) != object else column
            for column, null, kind in zip(columns, nulls, types.values(), strict=True)
        ]
        # GeoPackage 1.2 opens without a warning in older releases of QGIS.
        options |= {"layer": layer, "crs": self._crs, "driver": "GPKG", "VERSION": "1.2"}
        options["geometry_type"] = "Point" if layer == "points" else "MultiPolygon"
        options["promote_to_multi"] = layer != "points"
        try:
            pyogrio.raw.write(target, shapely.to_wkb(shapes), values, list(types), nulls, **options)
            # GDAL writes the spatial index last, and does not report a disk that is full by then.
            with closing(sqlite3.connect(target)) as file:
                file.execute(f"SELECT count(*) FROM rtree_{layer}_geom")
        except RuntimeError as error:
            raise OSError(str(error)) from error
        except sqlite3.Error as error:
            raise OSError("it was cut short; is the disk full?") from error
