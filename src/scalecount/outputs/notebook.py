"""A result as a data frame, a plot or a picture."""

import io
from importlib import import_module
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from scalecount.errors import ScalecountError
from scalecount.images.source import read_whole
from scalecount.outputs.overlay import EDGE, NAME_COLOURS, ZONE, count_text, draw_overlay
from scalecount.outputs.table import point_columns
from scalecount.tally import Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOT_SIDE, _PICTURE_SIDE = 2048, 900


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ScalecountError(f"this needs {name}; run: pip install {name}") from error


def to_pandas(*tallies: Tally) -> Any:
    pandas, frames = _library("pandas"), []
    for tally in tallies:
        edges = dict(zip(("left", "top", "right", "bottom"), tally.boxes.T, strict=True))
        frames.append(pandas.DataFrame(point_columns(tally) | edges))
    return pandas.concat([each for each in frames if len(each)] or frames, ignore_index=True)


def to_geopandas(tally: Tally) -> Any:
    geopandas = _library("geopandas")
    points = tally.points if tally.map_points is None else tally.map_points
    shapes = geopandas.points_from_xy(*points.T, crs=tally.crs.to_wkt() if tally.crs else None)
    return geopandas.GeoDataFrame(to_pandas(tally), geometry=shapes)


def plot(tally: Tally, axes: "Axes | None") -> "Axes":
    import shapely
    from matplotlib.collections import LineCollection

    source, (height, width) = tally.view.open(), tally.shape
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot()
    pixels = read_whole(source, min(1, _PLOT_SIDE / max(tally.shape)))
    axes.imshow(pixels, extent=(0, width, height, 0), aspect=1 / tally.view.pixel_aspect)
    parts, area = tally.by_object.values(), np.clip(4000 / max(1, tally.count), 2, 24)
    for part, colour in zip(parts, cycle(NAME_COLOURS)):
        x, y = part.points.T
        axes.scatter(x, y, area, colour, edgecolors=EDGE, linewidths=0.3, label=part.object)
        if part.outlines is not None:
            rings = shapely.get_rings(shapely.get_parts(part.outlines))
            lines = list(map(shapely.get_coordinates, rings))
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.8), autolim=False)
    for ring in shapely.get_rings(shapely.get_parts([z.outline for z in tally.zones.values()])):
        axes.plot(*shapely.get_coordinates(ring).T, color=ZONE, linewidth=1)
    axes.set_title("\n".join(map(count_text, parts)), parse_math=False)
    if len(parts) > 1:
        axes.legend()
    return axes


def picture(tally: Tally) -> bytes | None:
    """A PNG of the overlay; None if there are no points, or the image is gone."""
    try:
        overlay = draw_overlay(tally, _PICTURE_SIDE)
    except ScalecountError:
        return None
    overlay.save(content := io.BytesIO(), "PNG", compress_level=3)
    return content.getvalue()
