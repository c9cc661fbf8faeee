"""Valid outlines, from corners, from other shapes and from masks."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.images.picture import MOST_PIXELS
from scalecount.measurements import Outlines

if TYPE_CHECKING:
    from shapely import Geometry

_FARTHEST = 1e12
"""No image or map reaches so far, and GEOS overflows further out."""


def repaired(shape: "Geometry") -> "Geometry | None":
    """What a shape encloses, as a valid polygon or multipolygon; None if that is nothing."""
    import shapely

    if not (np.abs(shapely.get_coordinates(shape)) < _FARTHEST).all():
        return None
    if not shape.is_valid:
        shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    if shape.geom_type == "GeometryCollection":
        shape = shapely.union_all([part for part in shape.geoms if part.area])
    return shape if shape.area else None


def polygon(corners: ArrayLike) -> "Geometry | None":
    """Corners are (x, y) pairs, or x and y in turn. The sides may cross."""
    import shapely

    xy = np.asarray(corners, np.float64).reshape(-1, 2)
    return repaired(shapely.polygons(xy)) if len(xy) > 2 and np.isfinite(xy).all() else None


def united(parts: Iterable["Geometry | None"]) -> "Geometry | None":
    import shapely

    shapes = [part for part in parts if part]
    return shapely.union_all(shapes) if len(shapes) > 1 else next(iter(shapes), None)


def within_image(outlines: Outlines, size: tuple[int, int]) -> Outlines:
    """Valid, and cut to an image of that width and height. What has no area there is None."""
    import shapely

    low, high = np.split(shapely.bounds(outlines), 2, axis=1)
    is_sound = shapely.is_valid(outlines) & (shapely.area(outlines) > 0)
    is_sound &= ((low >= 0) & (high <= size)).all(axis=1)
    outlines = outlines.copy()
    for at in np.flatnonzero(~is_sound & ~shapely.is_missing(outlines)):
        whole = repaired(outlines[at])
        outlines[at] = whole and repaired(whole & shapely.box(0, 0, *size))
    return outlines


def regions(ids: NDArray[Any], left: float = 0, top: float = 0) -> Iterator[tuple[int, "Geometry"]]:
    """Each patch of touching pixels with one value other than 0: that value, and its outline.

    An outline follows the pixels' edges, so its area is their number.
    """
    from affine import Affine
    from rasterio.features import shapes
    from shapely.geometry import shape

    place = Affine.translation(left, top)
    for patch, value in shapes(ids.astype(np.int32), ids != 0, connectivity=8, transform=place):
        yield int(value), repaired(shape(patch))


def of_mask(mask: NDArray[Any], left: float = 0, top: float = 0) -> "Geometry | None":
    """The outline of all that is not 0, in a mask whose corner lies at (`left`, `top`)."""
    return united(patch for _, patch in regions(mask != 0, left, top)) if mask.any() else None


def from_runs(runs: ArrayLike, rows: int, columns: int) -> NDArray[np.bool_]:
    """A mask from the lengths of its runs, which are off and on in turn, row after row."""
    lengths = np.asarray(runs, np.int64)
    fits = 0 < rows * columns <= MOST_PIXELS and lengths.sum(dtype=float) <= rows * columns
    if not fits or (lengths < 0).any():
        raise ValueError("a mask's run lengths are damaged")
    pixels = (np.arange(len(lengths)) % 2 == 1).repeat(lengths)
    return np.pad(pixels, (0, rows * columns - len(pixels))).reshape(rows, columns)
