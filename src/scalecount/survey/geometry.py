"""Homographies: 3×3 matrices that take one picture's pixels to another's."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.georeference import Points

Matrix = NDArray[np.floating[Any]]
"""Scaled so that the third coordinate is positive in front of both cameras."""
Size = tuple[int, int]
"""Width and height."""


def transformed(points: Points, matrix: Matrix) -> Points:
    """(N, 2) points in the other picture. Those behind its camera land far outside it."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return np.where(moved[:, 2:] > 0, moved[:, :2] / moved[:, 2:].clip(1e-12), -1e12)


def zooms_at(points: Points, matrix: Matrix) -> NDArray[np.float64]:
    """(N,) how many times as large a thing at each point is in the other picture."""
    depths = np.abs(points @ matrix[2, :2] + matrix[2, 2]).clip(1e-12)
    return np.sqrt(abs(np.linalg.det(matrix)) / depths**3)


def warped(shape: shapely.Geometry, matrix: Matrix) -> shapely.Geometry:
    """A shape that both pictures show, in the other's pixels."""
    return polygonal(shapely.transform(shape, lambda xy: transformed(xy, matrix)))


def polygonal(shape: shapely.Geometry) -> shapely.Geometry:
    """A valid shape, without the lines and points that cutting polygons may leave."""
    return shapely.make_valid(shape, method="structure", keep_collapsed=False).buffer(0)


def corners(size: Size) -> Points:
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * size


def clipped(ring: Points, line: NDArray[np.float64]) -> Points:
    """The part of a convex ring in which `line` · (x, y, 1) is not negative."""
    sides, kept = ring @ line[:2] + line[2], []
    for at in range(len(ring)):
        before, here = sides[at - 1], sides[at]
        if before * here < 0:
            kept.append(ring[at - 1] + (ring[at] - ring[at - 1]) * before / (before - here))
        if here >= 0:
            kept.append(ring[at])
    return np.reshape(kept, (-1, 2))


def polygon(ring: Points) -> shapely.Geometry:
    return shapely.MultiPoint(ring).convex_hull if len(ring) > 2 else shapely.Polygon()


def shared_ring(matrix: Matrix, size: Size, other: Size) -> Points:
    """The corners of the part of a picture that the other shows too."""
    x, y, w = matrix
    ring = corners(size)
    for line in (x, y, other[0] * w - x, other[1] * w - y):
        ring = clipped(ring, line)
    return ring


def as_complex(points: Points) -> NDArray[np.complex128]:
    return points[..., 0] + 1j * points[..., 1]


def fit_similarity(source: NDArray[Any], target: NDArray[Any]) -> tuple[complex, complex]:
    """The turn and zoom `a`, and the shift `b`, for which a · source + b is nearest to target."""
    centred = source - source.mean()
    a = np.vdot(centred, target - target.mean()) / np.vdot(centred, centred)
    return complex(a), complex(target.mean() - a * source.mean())


def similarity_matrix(a: complex, b: complex) -> Matrix:
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag], [0, 0, 1]])
