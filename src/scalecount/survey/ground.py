"""The ground that a picture shows, and the part of it that no other picture shows better."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from scipy import ndimage

from scalecount.images.opening import open_georeference
from scalecount.survey.geometry import (
    Matrix,
    Size,
    as_complex,
    clipped,
    fit_similarity,
    polygon,
    polygonal,
    shared_ring,
    transformed,
    warped,
)
from scalecount.survey.layout import Layout
from scalecount.survey.pictures import Key
from scalecount.view import View

_SAMPLES = 512
"""Along the longer side of the grid on which nodata is looked for."""
_SMALLEST_HOLE = 9
"""In cells of that grid."""
_HAIR = 0.25
"""In pixels. Narrower strips are left by rounding, where two borders should be one."""
MAP_RANK = -100
"""Added to a map's coarseness. A photo's place is only as good as its GPS, so a map goes first."""
OFF_GRID = 0.0137
"""Borders are moved by this part of a pixel, so that no point with round coordinates is on one."""


def may_have_gaps(view: View) -> bool:
    """A plain JPEG has no nodata, and is not decoded to look for any."""
    path = Path(view.input or "")
    return path.suffix.lower() not in (".jpg", ".jpeg") or bool(open_georeference(path))


def _imagery(view: View, generous: bool) -> shapely.Geometry:
    height, width = view.shape
    frame = shapely.box(0, 0, width, height)
    if not may_have_gaps(view):
        return frame
    rows, columns = np.ceil(np.multiply(view.shape, min(1, _SAMPLES / max(view.shape)))).astype(int)
    cell = width / columns, height / rows
    centres = (np.argwhere(np.ones((rows, columns)))[:, ::-1] + 0.5) * cell
    empty = ~view.open().holds(centres).reshape(rows, columns)
    # A stray nodata pixel must not take its whole cell with it.
    holes = ndimage.label(empty)[0]
    empty &= np.bincount(holes.ravel())[holes] >= min(_SMALLEST_HOLE, rows, columns)
    if generous:
        empty = ndimage.binary_erosion(empty, np.ones((3, 3)), border_value=1)
    if not empty.any():
        return frame
    from rasterio.features import shapes

    found = shapes(np.ones(empty.shape, np.uint8), ~empty, transform=Affine.scale(*cell))
    return shapely.union_all(
        [shapely.Polygon(), *(shapely.geometry.shape(each) for each, _ in found)]
    )


def counted_ground(view: View, generous: bool = False) -> shapely.Geometry:
    """In its pixels: the image without its nodata, and within the zones if there are any.

    The edge of nodata is found on a grid. If `generous`, the ground takes in the cells along it.
    """
    imagery = _imagery(view, generous)
    return imagery if view.area is None else polygonal(imagery & view.area)


def coarseness(views: Mapping[Key, View], layout: Layout) -> dict[Key, int]:
    """By how many doublings each picture's pixels are larger than is usual among its kind."""
    kinds: dict[int | None, dict[Key, float]] = defaultdict(dict)
    for key, view in views.items():
        if key in layout.planes:
            group, matrix = layout.planes[key]
            kinds[group][key] = np.linalg.det(matrix) ** 0.5
        else:
            kinds[None][key] = view.georeference.metres_per_pixel if view.georeference else 1
    ranks: dict[Key, int] = {}
    for sides in kinds.values():
        usual = np.quantile(list(sides.values()), 0.5, method="lower")
        ranks |= {key: round(np.log2(side / usual)) for key, side in sides.items()}
    for key, view in views.items():
        ranks[key] += MAP_RANK * bool(
            view.georeference and Path(view.input or "") not in layout.places
        )
    return ranks


def _nearer_to_second(matrix: Matrix, first: Size, second: Size) -> shapely.Geometry:
    """In the first picture, the part of the overlap that lies nearer to the second's centre."""
    ring = shared_ring(matrix, first, second)
    a, b = fit_similarity(as_complex(transformed(ring, matrix)), as_complex(ring))
    own, other = complex(*first) / 2, a * complex(*second) / 2 + b
    if abs(step := other - own) < 1e-3:
        return shapely.Polygon()
    middle = (own + other) / 2 + OFF_GRID * (1 + 0.6j)
    return polygon(
        clipped(ring, np.array([step.real, step.imag, -(step.conjugate() * middle).real]))
    )


def own_grounds(
    views: Mapping[Key, View],
    grounds: Mapping[Key, shapely.Geometry],
    ranks: Mapping[Key, int],
    layout: Layout,
) -> dict[Key, shapely.Geometry]:
    """Each place goes to the sharpest picture that shows it, and to the most central of those."""
    lost, order = defaultdict(list), {key: at for at, key in enumerate(views)}
    for first in views:
        for second, overlap in layout.overlaps[first].items():
            if order.get(second, -1) < order[first]:
                continue
            matrix, back = overlap.matrix, np.linalg.inv(overlap.matrix)
            sizes = views[first].shape[::-1], views[second].shape[::-1]
            in_second = polygonal(grounds[second] & polygon(shared_ring(back, *sizes[::-1])))
            both = polygonal(grounds[first] & warped(in_second, back))
            if not both.area:
                continue
            if ranks[first] == ranks[second]:
                given = polygonal(both & _nearer_to_second(matrix, *sizes))
            else:
                given = both if ranks[second] < ranks[first] else shapely.Polygon()
            lost[first].append(given)
            lost[second].append(warped(both - given, matrix))
    owned = {}
    for key, ground in grounds.items():
        left = ground - shapely.union_all([shapely.Polygon(), *lost[key]], grid_size=1e-6)
        with np.errstate(all="ignore"):  # GEOS divides by zero at the ends of a hairline.
            inner = left.simplify(1e-4).buffer(-_HAIR, join_style="mitre")
            opened = inner.buffer(_HAIR, join_style="mitre")
        owned[key] = polygonal(opened.simplify(1e-4) & ground)
    return owned
