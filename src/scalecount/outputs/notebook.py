"""A result as a data frame, a plot or a picture."""

import io
from importlib import import_module
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from scalecount.errors import ScalecountError
from scalecount.images.source import read_whole
from scalecount.outputs.overlay import EDGE, NAME_COLOURS, ZONE, count_text, draw_overlay
from scalecount.outputs.table import zone_names
from scalecount.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOT_SIDE, _PICTURE_SIDE = 2048, 900


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ScalecountError(f"this needs {name}; run: pip install {name}") from error


def to_pandas(result: Result) -> Any:
    pandas, parts = _library("pandas"), result.by_object
    (x, y), names = result.points.T, np.repeat(list(parts), [p.count for p in parts.values()])
    columns = {"input": result.input, "x": x, "y": y, "size": result.sizes, "score": result.scores}
    columns |= {"object": names, **result.place_in_file}
    if result.map_points is not None:
        columns["map_x"], columns["map_y"] = result.map_points.T
    if result.zones:
        columns["zone"] = zone_names(result)
    return pandas.DataFrame(columns)


def to_geopandas(result: Result) -> Any:
    geopandas = _library("geopandas")
    points = result.points if result.map_points is None else result.map_points
    shapes = geopandas.points_from_xy(*points.T, crs=result.crs.to_wkt() if result.crs else None)
    return geopandas.GeoDataFrame(to_pandas(result), geometry=shapes)


def plot(result: Result, axes: "Axes | None") -> "Axes":
    import shapely

    source, (height, width) = result.open_source(), result.shape
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot()
    pixels = read_whole(source, min(1, _PLOT_SIDE / max(result.shape)))
    axes.imshow(pixels, extent=(0, width, height, 0), aspect=1 / source.pixel_aspect)
    parts, area = result.by_object.values(), np.clip(4000 / max(1, result.count), 2, 24)
    for part, colour in zip(parts, cycle(NAME_COLOURS)):
        x, y = part.points.T
        axes.scatter(x, y, area, colour, edgecolors=EDGE, linewidths=0.3, label=part.object)
    for ring in shapely.get_rings(shapely.get_parts([z.outline for z in result.zones.values()])):
        axes.plot(*shapely.get_coordinates(ring).T, color=ZONE, linewidth=1)
    axes.set_title("\n".join(map(count_text, parts)), parse_math=False)
    if len(parts) > 1:
        axes.legend()
    return axes


def picture(result: Result) -> bytes | None:
    """A PNG of the overlay; None if there are no points, or the image is gone."""
    try:
        overlay = draw_overlay(result, _PICTURE_SIDE)
    except ScalecountError:
        return None
    overlay.save(content := io.BytesIO(), "PNG", compress_level=3)
    return content.getvalue()
