"""Cutting the surveyed ground into plots that a person can check at a glance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from scalecount.detections import Detections
from scalecount.survey.geometry import polygonal
from scalecount.survey.ground import OFF_GRID, counted_ground
from scalecount.tally import Tally

MOST_THINGS = 18
_MOST_SIZES = 64
"""A plot's side is at most so many times the usual object's size, or it is slow to search."""
_SIDE_WITHOUT_SIZES = 1024
_LEAST_SIDE = 8


@dataclass(frozen=True, eq=False)
class Plot:
    """A part of one picture. A thing is in it if its centre is."""

    input: str | None
    page: int | None
    polygon: shapely.Geometry = field(repr=False)
    """In that picture's pixels."""
    things: Detections = field(repr=False)
    """What the model found there."""

    @property
    def count(self) -> int:
        return len(self.things)


def _halved(
    ground: shapely.Geometry, things: Detections, longest: float
) -> Iterator[tuple[shapely.Geometry, Detections]]:
    bounds = np.reshape(ground.bounds, (2, 2))
    axis, side = int(np.argmax(bounds[1] - bounds[0])), (bounds[1] - bounds[0]).max()
    if side < _LEAST_SIDE or (len(things) <= MOST_THINGS and side <= longest):
        yield ground, things
        return
    cut = bounds[:, axis].mean() + OFF_GRID
    is_before = things.points[:, axis] < cut
    for end, chosen in ((1, is_before), (0, ~is_before)):
        half = bounds + np.array([[-1], [1]])
        half[end, axis] = cut
        yield from _halved(polygonal(ground & shapely.box(*half.ravel())), things[chosen], longest)


def cut_plots(tallies: Sequence[Tally]) -> list[Plot]:
    """Together they cover the ground that was counted exactly once, the empty parts too."""
    sizes = np.concatenate([each.sizes for each in tallies])
    sizes = sizes[np.isfinite(sizes)]
    usual = np.median(sizes) if len(sizes) else _SIDE_WITHOUT_SIZES / _MOST_SIZES
    plots = []
    for tally in tallies:
        own = tally.once
        ground = own.view.area if tally.share else counted_ground(own.view, generous=True)
        if ground is not None and ground.area:
            # A few false finds must not set the size, so a picture's own count only if many.
            is_known = tally.count >= MOST_THINGS and np.isfinite(tally.sizes).all()
            longest = _MOST_SIZES * float(np.median(tally.sizes) if is_known else usual)
            parts = _halved(ground, own.detections, longest)
            plots += [Plot(own.input, own.page, *part) for part in parts]
    return plots
