"""Named polygons to count in, or to leave out."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import shapely
from shapely import Geometry

from scalecount.errors import LabelError
from scalecount.images.source import Source
from scalecount.labels.vectors import Layer, read_layer

_YES = {"1", "1.0", "true", "yes", "y", "x"}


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

    def on(self, source: Source, name: str) -> tuple[Geometry, dict[str, Geometry]]:
        """The whole area to count and each zone's part of it, in the image's pixels.

        Polygons that share a name are one zone.
        """
        shapes = self.layer.on(source)
        if shapes is None:
            raise self.layer.missed(source, name)
        parts = defaultdict(list)
        for shape, zone, excluded in zip(shapes, self.names, self.excluded, strict=True):
            parts[None if excluded else zone].append(shapely.make_valid(shape))
        allowed = shapely.box(0, 0, source.width, source.height)
        allowed = allowed - shapely.union_all(parts.pop(None, []))
        zones = {str(zone): shapely.union_all(some) & allowed for zone, some in parts.items()}
        area = shapely.union_all(list(zones.values())) if zones else allowed
        shapely.prepare([area, *zones.values()])
        return area, dict(zones)
