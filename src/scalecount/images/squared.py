"""An image whose pixels are not square, seen as if they were."""

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Box, Pixels, Source

_NEARLY_SQUARE = 1.03
"""Map projections in common use distort less than this."""
_MOST_STRETCH = 16


def squared_size(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """Stretched along the axis on which the pixels are longer, so that no detail is lost."""
    if 1 / _NEARLY_SQUARE < pixel_aspect < _NEARLY_SQUARE:
        return width, height
    aspect = float(np.clip(pixel_aspect, 1 / _MOST_STRETCH, _MOST_STRETCH))
    return round(width * max(aspect, 1)), round(height / min(aspect, 1))


class Squared:
    """A view of `source` in which things have their true shape."""

    pixel_aspect = 1.0

    def __init__(self, source: Source) -> None:
        self._source = source
        self.width, self.height = squared_size(source.width, source.height, source.pixel_aspect)
        self.scale = np.array([self.width / source.width, self.height / source.height])
        """Multiplies the source's (x, y) to give this view's."""
        self.georeference = source.georeference and source.georeference.zoomed(*self.scale)

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        return self._source.holds(points / self.scale)

    def read(self, box: Box, size: tuple[int, int]) -> Pixels:
        corners = np.reshape(box, (2, 2)) / self.scale
        left, top, right, bottom = corners.clip(0, (self._source.width, self._source.height)).flat
        return self._source.read((left, top, right, bottom), size)


def squared(source: Source) -> tuple[Source, NDArray[np.float64]]:
    """The source with square pixels, and what multiplies its (x, y) to give those there."""
    size = source.width, source.height
    if squared_size(*size, source.pixel_aspect) == size:
        return source, np.ones(2)
    view = Squared(source)
    return view, view.scale
