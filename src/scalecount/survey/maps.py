"""Overlaps between maps, from their coordinates alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import shapely

from scalecount.errors import InputError
from scalecount.georeference import LONGITUDE_LATITUDE, Georeference, Points, reproject
from scalecount.survey.geometry import Size, corners, polygon
from scalecount.survey.pictures import Overlap

Map = tuple[Georeference, Size]
_LEAST_WIDTH = 1
"""In pixels. Tiles that only touch may seem to share a sliver."""


def _border(size: Size) -> Points:
    """With points along the sides, which another projection may bend."""
    return shapely.get_coordinates(shapely.Polygon(corners(size)).segmentize(max(size) / 4))


def _in_other(points: Points, source: Georeference, target: Georeference) -> Points:
    on_map = source.to_map(points)
    is_same = source.crs == target.crs
    return target.to_pixels(on_map if is_same else reproject(on_map, source.crs, target.crs))


def _overlap(first: Map, second: Map) -> Overlap | None:
    other = shapely.Polygon(_in_other(_border(second[1]), second[0], first[0])).buffer(0)
    shared = other & shapely.box(0, 0, *first[1])
    if shared.buffer(-_LEAST_WIDTH / 2).is_empty:
        return None
    here = shapely.get_coordinates(shared)
    there = _in_other(here, first[0], second[0])
    affine = np.linalg.lstsq(np.c_[here, np.ones(len(here))], there)[0].T
    return Overlap(np.vstack([affine, (0, 0, 1)]))


def map_overlaps(maps: Sequence[Map], exact: int) -> Iterator[tuple[tuple[int, int], Overlap]]:
    """By the two maps' numbers. A site's own grid is compared only with the same grid.

    After the first `exact` come photos that GPS placed, which are compared only with those.
    """
    worlds: dict[str, dict[int, shapely.Geometry]] = defaultdict(dict)
    for at, (place, size) in enumerate(maps):
        border, world = place.to_map(_border(size)), place.crs.to_wkt()
        if place.crs.is_projected or place.crs.is_geographic:
            with suppress(InputError):  # It lies outside its CRS.
                border, world = reproject(border, place.crs, LONGITUDE_LATITUDE), LONGITUDE_LATITUDE
        worlds[world][at] = polygon(border)
    for frames in worlds.values():
        numbers, shapes = np.array(list(frames)), list(frames.values())
        pairs = numbers[shapely.STRtree(shapes).query(shapes, "intersects")].T
        for first, second in sorted(pairs[pairs[:, 0] < pairs[:, 1].clip(max=exact)].tolist()):
            with suppress(InputError):  # The two CRSs are of different parts of the world.
                if overlap := _overlap(maps[first], maps[second]):
                    yield (first, second), overlap
