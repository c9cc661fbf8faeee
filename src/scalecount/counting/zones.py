"""Named polygons to count in, or to leave out."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.images.source import Source
from scalecount.labels.vectors import Layer, read_layer
from scalecount.result import Margin, ZoneCount

_YES = {"1", "1.0", "true", "yes", "y", "x"}
_MOST_SAMPLES = 400_000


class Zone(NamedTuple):
    """A zone laid on an image, in its pixels."""

    outline: Geometry
    """The part that is on the image."""
    whole_area: float


def _valid_shares(zones: Collection[Zone], source: Source) -> list[float]:
    """Of each zone's outline, the share that is not nodata, from a grid of points on it."""
    side = int(np.clip((_MOST_SAMPLES / len(zones)) ** 0.5, 4, 64))
    grid, samples = (np.argwhere(np.ones((side, side))) + 0.5) / side, []
    for outline, _ in zones:
        low, high = np.reshape(outline.bounds, (2, 2))
        xy = low + grid * (high - low)
        samples.append(xy[shapely.intersects_xy(outline, *xy.T)])
    sizes = np.array([len(each) for each in samples])
    holes = np.arange(len(zones)).repeat(sizes)[~source.holds(np.concatenate(samples))]
    return list(map(float, 1 - np.bincount(holes, minlength=len(zones)) / sizes.clip(min=1)))


def count_in_zones(
    zones: Mapping[str, Zone],
    points: NDArray[np.float64],
    margin: Callable[[Geometry, int], Margin],
    source: Source | None,
) -> dict[str, ZoneCount]:
    """`margin` gets a zone's outline and count. Without a `source`, every pixel holds data."""
    shares = _valid_shares(zones.values(), source) if source and zones else [1.0] * len(zones)
    place = source.georeference if source else None
    counted = {}
    for (name, (outline, whole_area)), valid in zip(zones.items(), shares, strict=True):
        count = int(shapely.intersects_xy(outline, *points.T).sum())
        shown = outline.area * valid
        hectares = shown * place.metres_per_pixel**2 / 1e4 if place else 0
        covered = round(shown / whole_area, 3) if whole_area else 1
        counted[name] = ZoneCount(count, covered, outline, margin(outline, count), hectares)
    return counted


@dataclass(frozen=True)
class Zones:
    """A zone file, which can be laid on any number of images."""

    layer: Layer
    names: list[str]
    excluded: list[bool]

    @classmethod
    def read(cls, path: Path) -> "Zones":
        layer = read_layer(path)
        if not len(layer.geometries) or not (shapely.area(layer.geometries) > 0).all():
            raise LabelError(f"{path}: zones must be polygons, and there must be at least one")
        blank = [""] * len(layer.geometries)
        named = [field for field in layer.fields if "name" in field]
        texts = [field for field, row in layer.fields.items() if row.dtype == object]
        fields = [field for field in ("name", "zone", *named, *texts, "id") if field != "exclude"]
        names = [name or f"zone {i}" for i, name in enumerate(layer.text(*fields) or blank, 1)]
        return cls(
            layer, names, [value.lower() in _YES for value in layer.text("exclude") or blank]
        )

    def on(self, source: Source, name: str) -> tuple[Geometry | None, dict[str, Zone]]:
        """The whole area to count and each zone's part of it, in the image's pixels.

        Polygons that share a name are one zone.
        """
        shapes = self.layer.on(source)
        if shapes is None and all(self.excluded):
            message = f"{self.layer.missed(source, name)}; nothing is excluded"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
            return None, {}
        if shapes is None:
            raise self.layer.missed(source, name)
        parts = defaultdict(list)
        for shape, zone, excluded in zip(shapes, self.names, self.excluded, strict=True):
            parts[None if excluded else zone].append(shapely.make_valid(shape))
        frame = shapely.box(0, 0, source.width, source.height)
        barred = shapely.union_all(parts.pop(None, []))
        wholes = {str(zone): shapely.union_all(some) - barred for zone, some in parts.items()}
        zones = {zone: Zone(whole & frame, whole.area) for zone, whole in wholes.items()}
        outlines = [zone.outline for zone in zones.values()]
        area = shapely.union_all(outlines) if zones else frame - barred
        shapely.prepare([area, *outlines])
        return area, zones
