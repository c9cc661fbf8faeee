"""Brightening a dark image of more than 8 bits for the eye. Models see it as it is."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scalecount.images.depth import Stretch
from scalecount.images.opening import is_raster
from scalecount.images.source import GREY, Pixels
from scalecount.web.previews import open_raster

_BRIGHT_ENOUGH = 160


def is_deep(path: Path) -> bool:
    """Whether the values have more than 8 bits, and so no agreed white."""
    if is_raster(path):
        with open_raster(path) as file:
            return bool(file.dtypes[0] != "uint8")
    with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        return image.mode.startswith(("I", "F"))


def _gaps(pixels: Pixels) -> NDArray[np.bool_]:
    """Nodata is read as `GREY`. Single pixels of that grey are the image's own."""
    from scipy.ndimage import binary_opening

    return np.asarray(binary_opening((pixels == GREY).all(axis=2), np.ones((3, 3))))


def display_stretch(sample: Pixels) -> Stretch | None:
    """From the 2nd to the 98th percentile, as GIS programs do; None if it is bright already."""
    values = sample[~_gaps(sample)]
    if not values.size:
        return None
    low, high = np.percentile(values, [2, 98])
    return Stretch(low, high) if low < high < _BRIGHT_ENOUGH else None


def brightened(pixels: Pixels, stretch: Stretch) -> Pixels:
    return np.where(_gaps(pixels)[..., None], pixels, stretch(pixels))
