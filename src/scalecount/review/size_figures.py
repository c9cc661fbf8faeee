"""What the page shows of sizes: an object's distribution, each outline's, and a pixel's."""

from typing import Any

import numpy as np
import shapely

from scalecount.labels.saved import SavedLabels
from scalecount.measurements import Measurements, equivalent_diameters
from scalecount.outputs.sizes import sizes_entry
from scalecount.review.scales import Scale
from scalecount.review.sizes import SavedSizes
from scalecount.tally import Tally
from scalecount.units import LengthUnit


def distribution_of(tally: Tally) -> dict[str, Any] | None:
    """None without outlines. Its `unit` is the one for single things."""
    if tally.outlines is None or not (entry := sizes_entry(tally.size_distribution)):
        return None
    shown = {"name": "px", "per_pixel": 1.0}
    if metres := tally.view.metres_per_pixel:
        unit = LengthUnit.suiting(metres * np.nanmedian(equivalent_diameters(tally.outlines)))
        shown = {"name": unit.name, "per_pixel": metres * unit.per_metre}
    return entry | {"without_outline": int(shapely.is_missing(tally.outlines).sum()), "unit": shown}


def measured_outlines(labels: SavedLabels, sizes: SavedSizes, scale: Scale) -> list[dict[str, Any]]:
    """Those of the labels' points, each with its measurements in pixels."""
    points = (point for each in labels.objects for point in each.points)
    rows = [row for row in sizes.rows_of(points) if row >= 0] if sizes.outlines else []
    if not rows:
        return []
    columns = Measurements.of(sizes.polygons[rows], scale.pixel_aspect).columns()
    values = np.column_stack(list(columns.values())).round(3).tolist()
    return [
        sizes.outlines[row].model_dump() | dict(zip(columns, own, strict=True))
        for row, own in zip(rows, values, strict=True)
    ]


def scale_entry(scale: Scale, metres_per_pixel: float | None) -> dict[str, Any]:
    """`metres_per_pixel` may come from coordinates, which a `Scale` leaves to the view."""
    entry = {"source": scale.source, "image": scale.image, "metres": metres_per_pixel}
    if not metres_per_pixel:
        return entry | {"pixel": None}
    unit = LengthUnit.suiting(metres_per_pixel)
    return entry | {"pixel": f"{metres_per_pixel * unit.per_metre:.4g} {unit.name}"}
