"""The windowed reader that counting and training see."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scalecount.georeference import Georeference

Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""

GREY = 118
"""What networks are shown where there is no image."""


class Source(Protocol):
    """An upright image that can be read by window, at any zoom."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def georeference(self) -> Georeference | None: ...

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height, on the ground or as a video player shows it."""

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which (N, 2) points lie on image, rather than on transparency or nodata."""

    def read(self, box: Box, size: tuple[int, int]) -> Pixels:
        """Resample `box`, which lies inside the image, to `size` (width, height), as RGB.

        Transparency and nodata come out `GREY`.
        """


def pixel_indices(source: Source, points: NDArray[np.float64]) -> NDArray[np.intp]:
    """(2, N) rows and columns of the pixels nearest to (N, 2) points."""
    inside = points.clip(0, (source.width - 1, source.height - 1))
    return inside.astype(np.intp).T[::-1]


def shows(source: Source, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which (N, 2) points lie on image, or on a margin that is not greyed out.

    A network sees such a margin as it is, so what it finds there is a thing of that colour.
    """
    shown = source.holds(points).copy()
    for at, (row, column) in zip(
        np.flatnonzero(~shown), pixel_indices(source, points[~shown]).T.tolist(), strict=True
    ):
        pixel = source.read((column, row, column + 1, row + 1), (1, 1))
        shown[at] = np.abs(pixel.astype(int) - GREY).min() > 100
    return shown


def is_blank(pixels: Pixels) -> bool:
    """Whether they are all one colour. The first row usually settles it."""
    return not ((pixels[:1] != pixels[:1, :1]).any() or (pixels != pixels[:1]).any())


def read_whole(source: Source, zoom: float) -> Pixels:
    size = max(1, round(source.width * zoom)), max(1, round(source.height * zoom))
    return source.read((0, 0, source.width, source.height), size)


def read_zoomed(
    source: Source, zoom: float, window: tuple[int, int, int, int], fill: int = GREY
) -> Pixels:
    """Cut `window` from the image as it looks at `zoom`, with `fill` beyond its edges."""
    left, top, right, bottom = window
    pixels = np.full((bottom - top, right - left, 3), fill, np.uint8)
    x0, x1 = max(left, 0), min(right, round(source.width * zoom))
    y0, y1 = max(top, 0), min(bottom, round(source.height * zoom))
    if x0 < x1 and y0 < y1:
        box = (x0 / zoom, y0 / zoom, min(x1 / zoom, source.width), min(y1 / zoom, source.height))
        pixels[y0 - top : y1 - top, x0 - left : x1 - left] = source.read(box, (x1 - x0, y1 - y0))
    return pixels
