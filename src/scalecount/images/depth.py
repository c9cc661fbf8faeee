"""Bringing values of any bit depth to bytes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels


class Stretch(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float

    @classmethod
    def fitted(cls, values: NDArray[Any], from_sensor: bool = False) -> "Stretch":
        """Choose from a sample of an image's values.

        They are scaled by the first usual range that holds them, so that a picture equals its
        8-bit twin. A sensor's values that fill little of it are stretched between percentiles.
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
        for full in (1, 255, 4095, 65535) if from_sensor else (1, 255, 1023, 2047, 4095, 65535):
            if low >= 0 and from_sensor * full / 2 <= high <= full:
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
