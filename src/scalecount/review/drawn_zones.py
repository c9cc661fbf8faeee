"""The zones that were drawn in each image, and which of them are one zone across images."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import shapely

from scalecount.counting.zones import Zone
from scalecount.georeference import Georeference, reproject
from scalecount.labels.saved import Polygon, SavedZone, united
from scalecount.review.decoded import size_of
from scalecount.survey.geometry import Matrix, polygon, polygonal, shared_ring, warped

Placed = tuple[Path, Georeference | None]


def laid(polygons: Sequence[Polygon], size: tuple[int, int], place: Georeference | None) -> Zone:
    whole = united(polygons)
    on_map = place and shapely.transform(whole, place.to_map)
    return Zone(whole & shapely.box(0, 0, *size), whole.area, on_map)


def carried(zone: Zone, matrix: Matrix, source: Placed, target: Placed) -> Zone | None:
    """The part of a zone that an overlapping image shows too, in that image's pixels."""
    shared = polygon(shared_ring(matrix, size_of(source[0]), size_of(target[0])))
    if not (part := polygonal(zone.outline & shared)).area:
        return None
    outline, on_map = warped(part, matrix), None
    if zone.on_map is not None and (here := source[1]) and (there := target[1]):
        move = partial(reproject, source=here.crs, target=there.crs)
        on_map = zone.on_map if here.crs == there.crs else shapely.transform(zone.on_map, move)
    return Zone(outline, zone.whole_area * outline.area / part.area, on_map)


def with_part(zones: Mapping[str, Zone], name: str, part: Zone) -> dict[str, Zone]:
    """With a further zone, or with more ground for the one of its name."""
    if own := zones.get(name):
        outline = polygonal(own.outline | part.outline)
        part = Zone(outline, max(own.whole_area, outline.area), own.on_map)
    return {**zones, name: part}


class DrawnZones:
    """Those of the images that are exported together."""

    def __init__(self) -> None:
        self._images = defaultdict[str, set[str]](set)
        self._joined_parts = defaultdict[str, list[tuple[shapely.Geometry, Georeference]]](list)

    def add(self, image: str, zones: Sequence[SavedZone], place: Georeference | None) -> None:
        for zone in zones:
            self._images[zone.name].add(image)
            if zone.joined and place and (place.crs.is_projected or place.crs.is_geographic):
                shape = shapely.transform(united([zone.polygon]), place.to_map)
                self._joined_parts[zone.name].append((shape, place))

    def of(
        self,
        image: str,
        zones: Sequence[SavedZone],
        size: tuple[int, int],
        place: Georeference | None,
        taken: Collection[str],
    ) -> dict[str, Zone]:
        """An image's, by names that no other zone has. In one image, one name is one zone."""
        named = {}
        for name in dict.fromkeys(zone.name for zone in zones):
            own = [zone for zone in zones if zone.name == name]
            zone = laid([each.polygon for each in own], size, place)
            is_joined = any(each.joined for each in own)
            if is_joined and place and self._joined_parts[name]:
                whole = shapely.union_all([zone.on_map, *self._parts_in(name, place)])
                zone = Zone(zone.outline, shapely.transform(whole, place.to_pixels).area, whole)
            if not is_joined and (name in taken or len(self._images[name]) > 1):
                name = f"{name} ({image})"
            named[f"{name} (drawn)" if name in taken else name] = zone
        return named

    def _parts_in(self, name: str, place: Georeference) -> list[shapely.Geometry]:
        return [
            shapely.transform(shape, partial(reproject, source=own.crs, target=place.crs))
            for shape, own in self._joined_parts[name]
            if place.crs.is_projected or place.crs.is_geographic
        ]
