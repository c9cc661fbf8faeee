"""Points for a GIS: GeoJSON in longitude and latitude, GeoPackage in the raster's own CRS."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scalecount.errors import OutputError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, reproject
from scalecount.outputs.table import zone_names
from scalecount.result import Result


def _write(path: Path, results: Sequence[Result], driver: str, crs: str | None) -> None:
    import pyogrio
    import shapely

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
    results, points, metres = list(placed), [], []
    for result, place in placed.items():
        crs = crs or place.crs.to_wkt()
        points.append(reproject(place.to_map(result.points), place.crs, crs))
        metres.append(result.sizes * place.metres_per_pixel)

    def each_point(texts: list[str]) -> object:
        return np.repeat(np.array(texts, object), [result.count for result in results])

    fields = {
        "input": each_point([(r.input or "").encode(errors="replace").decode() for r in results]),
        "object": each_point([result.object for result in results]),
        "score": np.concatenate([result.scores for result in results]).round(3),
        "size_px": np.concatenate([result.sizes for result in results]).round(1),
        "size_m": np.concatenate(metres).round(2),
    }
    if any(result.zones for result in results):
        fields["zone"] = np.array([name for each in results for name in zone_names(each)], object)
    try:
        pyogrio.raw.write(
            path.absolute(),
            shapely.to_wkb(shapely.points(np.concatenate(points))),
            list(fields.values()),
            list(fields),
            layer="points",
            driver=driver,
            geometry_type="Point",
            crs=crs,
            # GeoPackage 1.2 opens without a warning in older releases of QGIS.
            **(
                {"VERSION": "1.2"}
                if driver == "GPKG"
                else {"RFC7946": "YES", "COORDINATE_PRECISION": 8}
            ),
        )
    except RuntimeError as error:
        raise OSError(str(error)) from error


def write_geojson(path: Path, results: Sequence[Result]) -> None:
    _write(path, results, "GeoJSON", LONGITUDE_LATITUDE)


def write_geopackage(path: Path, results: Sequence[Result]) -> None:
    """With rasters in several CRSs, all points take the first one's."""
    _write(path, results, "GPKG", None)
