"""Named polygons to count in, or to leave out, and laying them on an image."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import Geometry

from scalecount.detections import Detections
from scalecount.errors import LabelError, ScalecountWarning, ZonesMissedError
from scalecount.figures import Margin, ZoneCount
from scalecount.georeference import Points
from scalecount.images.source import Source
from scalecount.labels.vectors import Layer

_MOST_SAMPLES = 400_000
_NUDGE = np.array([1e-5, 0.618e-5])
"""In pixels, and in a direction that no drawn border has."""
_SLIVER = 0.01
"""Pixels of area for each pixel of perimeter."""
_NOWHERE = shapely.Polygon()


class Zone(NamedTuple):
    """A zone laid on an image, in its pixels."""

    outline: Geometry
    """The part that is on the image."""
    whole_area: float
    on_map: Geometry | None = None
    """All of it, in the image's CRS."""


class ZoneLayout:
    """Zones laid on an image. The frames of a video share one layout, and its spatial index."""

    def __init__(self, zones: Mapping[str, Zone], surroundings: Geometry | None = None) -> None:
        self.surroundings = surroundings
        """All of the image that is not excluded; None if nothing is."""
        self.zones = list(zones.values())
        self.places = {name: at for at, name in enumerate(zones)}
        self._outlines = np.array([zone.outline for zone in self.zones], object)

    def sums(
        self, points: Points, weights: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """For each zone, the number of the (N, 2) points in it, or the sum of their weights."""
        found, zones = self._members(points)
        chosen = None if weights is None else weights[found]
        return np.bincount(zones, chosen, len(self.zones)).astype(float)

    def named(self, detections: Detections) -> Detections:
        """With the column `zone`: the name of the first zone that holds each object."""
        found, zones = self._members(detections.points)
        first = np.full(len(detections), len(self.zones))
        np.minimum.at(first, found, zones)
        names = np.array([*self.places, ""], object)[first]
        return replace(detections, columns={**detections.columns, "zone": names})

    def _members(self, points: Points) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pairs of a point and a zone that holds it.

        A point on a border is moved aside by a hair, so that of two zones that touch, one holds
        it. If that moves it out of all zones, it goes to the first that it lay on.
        """
        found, zones = self._touching(points + _NUDGE)
        outside = np.setdiff1d(np.arange(len(points)), found)
        on_edge, edges = self._touching(points[outside])
        order = np.argsort(edges)
        on_edge, first = np.unique(on_edge[order], return_index=True)
        return np.r_[found, outside[on_edge]], np.r_[zones, edges[order][first]]

    def _touching(self, points: Points) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        found, zones = self._index.query(shapely.points(points))
        held = shapely.intersects_xy(self._outlines[zones], *points[found].T)
        return found[held], zones[held]

    @cached_property
    def _index(self) -> shapely.STRtree:
        shapely.prepare(self._outlines)
        return shapely.STRtree(self._outlines)

    @cached_property
    def _samples(self) -> tuple[Points, NDArray[np.intp], NDArray[np.intp]]:
        """A grid of points on each zone, the zone of each point, and how many each zone has."""
        shown = np.flatnonzero(shapely.area(self._outlines))
        side = int(np.clip((_MOST_SAMPLES / max(1, len(shown))) ** 0.5, 4, 64))
        grid = (np.argwhere(np.ones((side, side))) + 0.5) / side
        low, high = np.split(shapely.bounds(self._outlines[shown])[:, None], 2, axis=2)
        points, zones = (low + grid * (high - low)).reshape(-1, 2), shown.repeat(len(grid))
        shapely.prepare(self._outlines)
        held = shapely.intersects_xy(self._outlines[zones], *points.T)
        return points[held], zones[held], np.bincount(zones[held], minlength=len(self.zones))

    def valid_shares(self, source: Source) -> NDArray[np.float64]:
        """Of each zone's outline, the share that is not nodata."""
        points, zones, sizes = self._samples
        holes = np.bincount(zones[~source.holds(points)], minlength=len(sizes))
        return 1 - holes / sizes.clip(min=1)


class ZoneCounts(Mapping[str, ZoneCount]):
    """What one image has in each zone. It is held as arrays, since a video has one a frame."""

    def __init__(
        self,
        layout: ZoneLayout,
        counts: ArrayLike,
        margins: ArrayLike,
        source: Source | None,
        resolution: float | None = None,
    ) -> None:
        """Without a `source`, every pixel holds data. A `resolution` overrides the source's."""
        self._layout, self._counts, self._margins = layout, np.array(counts), np.array(margins)
        self._valid = layout.valid_shares(source) if source else np.ones(len(layout.zones))
        place = source.georeference if source else None
        self._hectares_per_pixel = (
            resolution or (place.metres_per_pixel if place else 0)
        ) ** 2 / 1e4

    def __getitem__(self, name: str) -> ZoneCount:
        at = self._layout.places[name]
        outline, whole_area, on_map = self._layout.zones[at]
        shown = outline.area * float(self._valid[at])
        return ZoneCount(
            count=int(self._counts[at]) if shown or self._counts[at] or not whole_area else None,
            share_shown=shown / whole_area if whole_area else 1,
            outline=outline,
            margin=Margin(*self._margins[at].tolist()),
            hectares=shown * self._hectares_per_pixel,
            on_map=on_map,
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.places)

    def __len__(self) -> int:
        return len(self._layout.places)

    def __repr__(self) -> str:
        return repr(dict(self))


def no_polygons(layer: Layer) -> LabelError:
    return LabelError(f"{layer.path}: zones must be polygons, and there must be at least one")


class Zones:
    """A user's zones, which can be laid on any number of images."""

    def __init__(
        self,
        layer: Layer,
        names: Sequence[str],
        excluded: Sequence[bool],
        lines: Sequence[tuple[str, Geometry]] = (),
    ) -> None:
        """Polygons that share a name are one zone. Those that are excluded are cut out of all."""
        self.layer = layer
        self.lines = lines
        """With their names. Those who cross them in a video are counted."""
        parts: dict[str | None, list[Geometry]] = defaultdict(list)
        for shape, name, is_excluded in zip(layer.geometries, names, excluded, strict=True):
            parts[None if is_excluded else name].append(shape)
        barred = shapely.union_all(parts.pop(None, []))
        self._names = list(map(str, parts))
        shapes = [shapely.union_all(some) - barred for some in parts.values()]
        # A feature for each zone, and a last one for the ground that is excluded.
        self._merged = Layer(layer.path, np.array([*shapes, barred], object), {}, layer.crs)
        self._on_maps: dict[str, list[Geometry]] = {}
        self._last: tuple[object, tuple[Geometry | None, ZoneLayout | None]] | None = None

    def on(self, source: Source, name: str) -> tuple[Geometry | None, ZoneLayout | None]:
        """The whole area to count and the zones, in the image's pixels."""
        if not len(self.layer.geometries):
            return None, None
        place = source.georeference
        grid = source.width, source.height, place and (place.crs, place.transform)
        if not self._last or self._last[0] != grid:
            self._last = grid, self._lay(source, name)
        return self._last[1]

    def leave_out_lines(self) -> None:
        """For a still image, which nothing crosses."""
        if not len(self.layer.geometries):
            raise no_polygons(self.layer)
        if self.lines:
            message = (
                f"{self.layer.path}: {len(self.lines)} of its shapes are lines, not polygons, "
                "and are left out"
            )
            warnings.warn(message, ScalecountWarning, stacklevel=2)

    def _on_map(self, source: Source) -> Sequence[Geometry | None]:
        """Each zone in the image's CRS. The tiles of a map share these shapes."""
        if not (place := source.georeference):
            return [None] * len(self._names)
        if (crs := place.crs.to_wkt()) not in self._on_maps:
            shapes = shapely.transform(self._merged.on(source), place.to_map)
            self._on_maps[crs] = list(shapes[:-1])
        return self._on_maps[crs]

    def _lay(self, source: Source, name: str) -> tuple[Geometry | None, ZoneLayout | None]:
        touching, shapes = self._merged.near(source)
        shapes, frame = shapely.make_valid(shapes), shapely.box(0, 0, source.width, source.height)
        if not len(touching):
            missed = self.layer.missed(source, name)
            if self._names:
                raise ZonesMissedError(str(missed))
            warnings.warn(f"{missed}; nothing is excluded", ScalecountWarning, stacklevel=2)
            return None, None
        if not self._names:
            shapely.prepare(area := frame - shapes[0])
            return area, None
        # A zone that misses the image has some area, and none of it is shown.
        outlines, areas = np.full(len(self._names) + 1, _NOWHERE), np.ones(len(self._names) + 1)
        outlines[touching], areas[touching] = (
            shapely.intersection(shapes, frame),
            shapely.area(shapes),
        )
        # Where a zone ends at a tile's edge, rounding may leave a sliver of it on the next tile.
        outlines[shapely.area(outlines) < _SLIVER * shapely.length(outlines) + 1e-12] = _NOWHERE
        if not shapely.area(outlines[:-1]).any():
            raise ZonesMissedError(str(self.layer.missed(source, name)))
        zones = map(Zone, outlines[:-1], areas.tolist(), self._on_map(source))
        shapely.prepare(area := shapely.union_all(outlines[:-1]))
        surroundings = frame - outlines[-1] if outlines[-1].area else None
        return area, ZoneLayout(dict(zip(self._names, zones, strict=True)), surroundings)
