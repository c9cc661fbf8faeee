"""What a decoder finds in one image."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.detections import Detections

Rows = NDArray[Any]
"""What a scan finds in some tiles: a structured array, whose fields the decoder chooses."""


class Signs(NamedTuple):
    """The signs of doubt that widen an interval. Each is a share of the counted mass."""

    drift: float = 0
    """What would shift with the trust between zooms."""
    faint: float = 0
    """What lies in faint peaks."""
    clutter: float = 0
    """What lies in clear peaks that were dropped for their size."""


NO_SIGNS = Signs()


@dataclass(frozen=True)
class Finding:
    """The objects of one name, and how unsure their count is."""

    object: str
    count: int
    detections: Detections | None
    """None from a network that gives only a number."""
    variances: NDArray[np.float64]
    """(M,) shares of the count's squared error."""
    variance_places: NDArray[np.float64]
    """(M, 2) where each of those lies, so that a zone can take its own."""
    unrounded: float | None = None
    """The network's own sum, where that is what its paper scores."""
    doubts: tuple[str, ...] = ()
    signs: Signs = NO_SIGNS
