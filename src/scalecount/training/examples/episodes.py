"""What the examples network learns from: pairs of crops, each with a few questions about it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Pixels


class Query(NamedTuple):
    examples: list[NDArray[np.float64]]
    """For each crop, (K, 4) boxes."""
    objects: list[NDArray[np.float64]]
    """For each crop, the boxes of all that should be found. They may cross its edge."""
    context: list[int]
    """The crops that stand for the examples' own image."""


class Episode(NamedTuple):
    pixels: Pixels
    """(2, CROP, CROP, 3)."""
    queries: list[Query]
