"""Bringing values of any bit depth to bytes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels

SAMPLE_SIDE = 1024
"""The most pixels on a side of the sample from which an image's stretch is chosen."""


def sampled(values: NDArray[Any]) -> NDArray[Any]:
    """The pixels of an (H, W, ...) array that GDAL would pick for a sample of a raster."""
    for axis, side in enumerate(values.shape[:2]):
        if side > SAMPLE_SIDE:
            picked = (np.arange(SAMPLE_SIDE) + 0.5) * side / SAMPLE_SIDE
            values = values.take(picked.astype(np.intp), axis)
    return values


class Stretch(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float

    @classmethod
    def fitted(cls, values: NDArray[Any]) -> "Stretch":
        """Choose from a sample of an image's values.

        Those that reach the upper half of a usual range are scaled by it, so that a picture
        equals its 8-bit twin. Any others are stretched between percentiles.
        """
        if values.dtype == np.uint8:
            return cls(0, 255)
        fractions = values.dtype.kind == "f"
        values = values[np.isfinite(values)].astype(np.float64)
        if not values.size:
            return cls(0, 1)
        low, high = np.percentile(values, [0.1, 99.9])
        if fractions and low > -0.25 and 1 < high < 2:  # Brightened or sharpened past white.
            return cls(0, 1)
        for full in (1, 255, 4095, 65535):
            if low >= 0 and full / 2 <= high <= full:
                return cls(0, full)
        return cls(low, high if high > low else low + 1)

    def __call__(self, values: NDArray[Any]) -> Pixels:
        if values.dtype == np.uint8 and self == (0, 255):
            return values
        with np.errstate(over="ignore"):
            scaled = (values.astype(np.float32) - np.float32(self.black)) * np.float32(
                255 / (self.white - self.black)
            )
        pixels: Pixels = np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)
        return pixels
