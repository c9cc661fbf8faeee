"""SIFT features of a reduced picture: the places by which it can be recognised in another."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from scalecount.georeference import Points
from scalecount.images.opening import open_image
from scalecount.images.source import read_whole
from scalecount.survey.geometry import Size
from scalecount.survey.pictures import Still

_FEATURES_PER_SIDE = 2
"""So many are kept for each pixel of the reduced picture's longer side."""
_CELLS = 8
"""Features are shared out over a grid of so many cells a side, so that plain ground has some."""
_THUMBNAIL = 192
_SAME_PLACE = 4
"""Pixels, in the reduced picture."""


class Features(NamedTuple):
    """They are in order of strength, within each part of the picture."""

    size: Size
    """Of the whole picture, in whose pixels the points are."""
    step: float
    """Its pixels to one of the reduced picture's."""
    points: Points
    descriptors: NDArray[np.uint8]
    """(N, 128)"""
    twin_distances: NDArray[np.float32]
    """(N,) from each descriptor to the most similar one elsewhere in the same picture."""
    texture: NDArray[np.float32]
    """A thumbnail without its slow changes of brightness."""


def _grey(still: Still, zoom: float, bands: Sequence[int] | None) -> NDArray[np.uint8]:
    size = max(1, round(still.size[0] * zoom)), max(1, round(still.size[1] * zoom))
    if not bands and still.path.suffix.lower() in (".jpg", ".jpeg"):
        with Image.open(still.path) as image:
            # A JPEG is decoded several times as fast at a fraction of its size.
            image.draft("L", (round(image.width * zoom), round(image.height * zoom)))
            upright = ImageOps.exif_transpose(image).convert("L")
        return np.asarray(upright.resize(size, Image.Resampling.BILINEAR))
    pixels = read_whole(open_image(still.path, bands, (still.page or 1) - 1), zoom)
    return np.asarray(Image.fromarray(pixels).convert("L"))


def _with_full_contrast(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """So that a dull field has features too. Mere noise is not made much of."""
    low, high = np.percentile(grey[::4, ::4], (1, 99))
    levels = (np.arange(256) - low) * 255 / max(high - low, 64)
    return levels.clip(0, 255).astype(np.uint8)[grey]


def _spread_out(
    points: Points, strengths: NDArray[np.float64], shape: Sequence[int]
) -> NDArray[np.intp]:
    """An order in which each cell's strongest comes first, then each cell's second, and so on."""
    cells = (points / shape[::-1] * _CELLS).astype(int) @ (1, _CELLS)
    by_cell = np.lexsort((-strengths, cells))
    ranks = np.arange(len(cells)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return by_cell[np.lexsort((-strengths[by_cell], ranks))]


def squared_distances(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(N, M) between two sets of descriptors."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    distances = a @ (-2 * b.T)
    distances += np.square(a).sum(axis=1)[:, None]
    distances += np.square(b).sum(axis=1)
    return distances


def _twin_distances(points: Points, descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
    from scipy.spatial import KDTree

    distances = squared_distances(descriptors, descriptors)
    first, second = KDTree(points).query_pairs(_SAME_PLACE, output_type="ndarray").T
    distances[first, second] = distances[second, first] = np.inf
    np.fill_diagonal(distances, np.inf)
    return np.sqrt(distances.min(axis=1, initial=np.inf))


def find_features(still: Still, side: int, bands: Sequence[int] | None) -> Features:
    """In the picture reduced until its longer side is at most `side`."""
    zoom = min(1, side / max(still.size))
    grey = _with_full_contrast(_grey(still, zoom, bands))
    keypoints, descriptors = cv2.SIFT.create(contrastThreshold=0.02).detectAndCompute(grey, None)
    points = np.reshape([each.pt for each in keypoints], (-1, 2)) + 0.25
    strengths = np.array([each.response for each in keypoints])
    kept = _spread_out(points, strengths, grey.shape)[: _FEATURES_PER_SIDE * side]
    descriptors = (descriptors[kept] if keypoints else np.zeros((0, 128))).astype(np.uint8)

    shape = np.ceil(np.multiply(still.size, min(zoom, _THUMBNAIL / max(still.size)))).astype(int)
    small = cv2.resize(grey, shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
    texture = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 4)
    twins = _twin_distances(points[kept], descriptors)
    in_whole = points[kept] * np.divide(still.size, grey.shape[::-1])
    return Features(still.size, 1 / zoom, in_whole, descriptors, twins, texture)
