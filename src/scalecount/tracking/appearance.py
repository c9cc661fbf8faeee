"""A few colours that tell one thing from its neighbours."""

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels

BANDS = 4
_ACROSS = np.linspace(-0.3, 0.3, 4)


def colours(
    pixels: Pixels, points: NDArray[np.float64], sizes: NDArray[np.float64], heads: bool
) -> NDArray[np.float64]:
    """(N, 3 * BANDS) mean RGB of bands across each object; for `heads`, down the body too."""
    down = np.linspace(-0.3, 3.7 if heads else 0.3, 4 * BANDS)
    height, width = pixels.shape[:2]
    rows = (points[:, 1:] + sizes[:, None] * down).clip(0, height - 1).astype(np.intp)
    columns = (points[:, :1] + sizes[:, None] * _ACROSS).clip(0, width - 1).astype(np.intp)
    samples = pixels[rows[:, :, None], columns[:, None, :]]
    return samples.reshape(len(points), BANDS, 16, 3).mean(axis=2).reshape(len(points), 3 * BANDS)
