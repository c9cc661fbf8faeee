"""The light half of a count: from the rows of all tiles to its table and figures."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.predictor import Grid
from scalecount.counting.request import Task
from scalecount.detections import Detections
from scalecount.figures import ClassCount, DensitySampler, ZoneCount
from scalecount.images.pixel_size import Reshaped
from scalecount.images.source import Source, shows
from scalecount.images.squared import squared
from scalecount.measurements import BORDER_PIXELS, Outlines, cut_by_border
from scalecount.tally import Tally
from scalecount.view import View

UNCALIBRATED = "The model is not calibrated, so the interval is a guess; train it on more images."

_OUTLINES_AT_ONCE = 4000


def tallies(decoder: Decoder[Any, Any], task: Task, rows: Rows) -> list[Tally]:
    """One for each name."""
    view = task.view()
    return [_tally(decoder, task, view, found) for found in decoder.finish(task, rows)]


def _tally(decoder: Decoder[Any, Any], task: Task, view: View, found: Finding) -> Tally:
    calibration, sampler = decoder.card.calibration, decoder.density(task)
    if size_filter := task.request.size_filter:
        stretch = float(task.scale.prod() ** 0.5)
        found = size_filter.applied(found, view.metres_per_pixel, stretch, task.name)
        sampler = None  # Its density would still show the objects that were left out.
    table = Detections.at([], [], []) if found.detections is None else found.detections
    boxes = table.boxes / np.tile(task.scale, 2)
    table = replace(table, points=task.to_stored(table.points), boxes=boxes)
    if table.outlines is not None and task.source is not task.stored:
        import shapely

        table = replace(table, outlines=shapely.transform(table.outlines, task.to_stored))
    if table.outlines is not None:
        parts = np.split(table.outlines, range(_OUTLINES_AT_ONCE, len(table), _OUTLINES_AT_ONCE))
        cut = np.concatenate([_by_nodata(part, task.stored) for part in parts])
        cut |= cut_by_border(table.outlines, view.shape)
        table = replace(table, cut=cut if table.cut is None else cut | table.cut)
    margin = partial(calibration.margin, signs=found.signs)
    zones: Mapping[str, ZoneCount] = {}
    if task.zones:
        from scalecount.counting.zones import ZoneCounts

        table, counts = task.zones.named(table), task.zones.sums(table.points)
        variances = task.zones.sums(task.to_stored(found.variance_places), found.variances)
        margins = list(map(margin, counts.tolist(), variances.tolist()))
        resolution = None if task.source.georeference else task.request.resolution
        zones = ZoneCounts(task.zones, counts, margins, task.stored, resolution)
    counted = ClassCount(
        name=found.object,
        count=found.count,
        margin=margin(found.count, float(found.variances.sum())),
        zones=zones,
        doubts=task.doubts + found.doubts + (() if calibration.images else (UNCALIBRATED,)),
        located=found.detections is not None,
        lacks_outlines=table.outlines is None,
        unrounded=found.unrounded,
        sample_density=partial(_on_square_pixels, sampler, view.pixel_aspect) if sampler else None,
    )
    return Tally(view, table, (counted,))


def _by_nodata(outlines: Outlines, source: Source) -> NDArray[np.bool_]:
    """Which outlines have nodata just outside one of their corners."""
    import shapely

    corners, owners = shapely.get_coordinates(outlines, return_index=True)
    centres = shapely.bounds(outlines).reshape(-1, 2, 2).mean(axis=1)
    outward = corners - centres[owners]
    beyond = corners + BORDER_PIXELS * outward / np.hypot(*outward.T).clip(1e-9)[:, None]
    empty = np.flatnonzero(~source.holds(beyond))
    # A plain white or black ground may pass for a margin. One look for each outline tells.
    touching, first = np.unique(owners[empty], return_index=True)
    cut = np.zeros(len(outlines), bool)
    cut[touching] = ~shows(source, beyond[empty[first]])
    return cut


def _on_square_pixels(
    sampler: DensitySampler, pixel_aspect: float, source: Source, shape: tuple[int, int]
) -> Grid:
    return sampler(squared(Reshaped(source, pixel_aspect))[0], shape)
