"""Features of a reduced picture: the places by which it can be recognised in another."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from scalecount.georeference import Points
from scalecount.images.opening import open_image
from scalecount.images.source import read_whole
from scalecount.survey.geometry import Size
from scalecount.survey.pictures import Still

_CELLS = 8
"""Features are shared out over a grid of so many cells a side, so that plain ground has some."""
_THUMBNAIL = 192
_SAME_PLACE = 4
"""Pixels, in the reduced picture."""


class Detector(NamedTuple):
    side: int
    """A picture is reduced until its longer side is at most this."""
    features: int
    norm: int
    """How OpenCV measures the distance between two descriptors."""
    create: Callable[[], Any]


QUICK = Detector(
    560,
    700,
    cv2.NORM_HAMMING,
    lambda: cv2.ORB.create(1800, nlevels=4, edgeThreshold=16, fastThreshold=12),
)
THOROUGH = Detector(800, 2000, cv2.NORM_L2, lambda: cv2.SIFT.create(contrastThreshold=0.02))
"""It copes with narrow overlaps, plain ground and changes of height, in twenty times the time."""


class Features(NamedTuple):
    """They are in order of strength, within each part of the picture."""

    size: Size
    """Of the whole picture, in whose pixels the points are."""
    step: float
    """Its pixels to one of the reduced picture's."""
    points: Points
    descriptors: NDArray[np.uint8]
    """(N, bytes)"""
    norm: int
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


def nearest(
    first: NDArray[np.uint8], second: NDArray[np.uint8], norm: int, count: int = 1
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """(N, count) distances from each of the first descriptors to the nearest second, and which."""
    if norm == cv2.NORM_HAMMING:
        distances, found = cv2.batchDistance(first, second, cv2.CV_32S, normType=norm, K=count)
        return distances.astype(np.float32), found.astype(np.intp)
    a, b = first.astype(np.float32), second.astype(np.float32)
    squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    order = squares.argpartition(range(count), axis=1)[:, :count]
    return np.sqrt(np.take_along_axis(squares, order, axis=1).clip(0)), order


def _twin_distances(
    points: Points, descriptors: NDArray[np.uint8], norm: int
) -> NDArray[np.float32]:
    """A place may have several features, which are not each other's twins."""
    if not len(points):
        return np.zeros(0, np.float32)
    distances, others = nearest(descriptors, descriptors, norm, min(6, len(points)))
    is_elsewhere = np.linalg.norm(points[others] - points[:, None], axis=2) > _SAME_PLACE
    return np.where(is_elsewhere, distances, distances[:, -1:]).min(axis=1)


def find_features(still: Still, detector: Detector, bands: Sequence[int] | None) -> Features:
    zoom = min(1, detector.side / max(still.size))
    try:
        grey = _with_full_contrast(_grey(still, zoom, bands))
    except Exception:  # Whatever is wrong with the file, its count will report.
        grey = np.zeros((1, 1), np.uint8)
    keypoints: Sequence[cv2.KeyPoint] = ()
    descriptors = None
    if min(grey.shape) > _CELLS:
        keypoints, descriptors = detector.create().detectAndCompute(grey, None)
    points = np.reshape([each.pt for each in keypoints], (-1, 2)) + 0.5
    strengths = np.array([each.response for each in keypoints])
    kept = _spread_out(points, strengths, grey.shape)[: detector.features]
    descriptors = (np.zeros((0, 32)) if descriptors is None else descriptors[kept]).astype(np.uint8)

    shape = np.ceil(np.multiply(still.size, min(zoom, _THUMBNAIL / max(still.size)))).astype(int)
    small = cv2.resize(grey, shape.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
    texture = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 4)
    twins = _twin_distances(points[kept], descriptors, detector.norm)
    in_whole = points[kept] * np.divide(still.size, grey.shape[::-1])
    return Features(still.size, 1 / zoom, in_whole, descriptors, detector.norm, twins, texture)
