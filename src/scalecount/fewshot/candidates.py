"""Candidates: the peaks of the matcher's heat map, each of which may be an object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scalecount.counting.windows import CELL
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.pooling import (
    EMBEDDED,
    SEMANTIC,
    Floats,
    descriptors,
    sampled,
)

FIND_FIELDS: list[Any] = [
    ("centre", "f8", 2),  # (x, y)
    ("sides", "f4", 2),  # width and height of its box
    ("logit", "f4"),  # of its being an object
    ("likeness", "f4"),  # its highest cosine with an example
    ("class_id", "i4"),  # the exemplar's index
    ("is_unlike", "?"),  # whether it seems of another kind than the given examples
    ("semantic_length", "f4"),  # of DINOv2's features before scaling; 0 without it
]
FIND = np.dtype(FIND_FIELDS)
"""What is kept of a candidate once its tile is finished."""
CANDIDATE = np.dtype(
    [
        *FIND_FIELDS,
        ("descriptor", "f2", EMBEDDED),  # from our encoder, at length 1
        ("semantic", "f2", SEMANTIC),  # from DINOv2, at length 1; zeros without it
    ]
)
Candidates = NDArray[Any]


def sizes_of(finds: Candidates) -> NDArray[np.float64]:
    """(N,) sides of squares with the boxes' areas."""
    return np.sqrt(finds["sides"].prod(axis=1, dtype=np.float64))


def find_candidates(
    maps: Floats, features: Floats, exemplar: Exemplar, working_size: float, faintest: float
) -> Candidates:
    """From the matcher's (6, rows, columns) maps, in the pixels that the network saw."""
    heat = maps[0]
    rows, columns = np.nonzero((heat == ndimage.maximum_filter(heat, 3)) & (heat > faintest))
    heights, verdicts, offsets, log_sides = np.split(maps[:, rows, columns].T, [1, 2, 4], axis=1)
    found = np.zeros(len(rows), CANDIDATE)
    found["centre"] = (np.c_[columns, rows] + 0.5) * CELL + working_size * offsets.clip(-1, 1)
    found["sides"] = working_size * np.exp(log_sides.clip(-3, 3))
    found["logit"] = (2 * heights + verdicts)[:, 0]
    statistics = exemplar.mean, exemplar.whitening
    found["descriptor"] = own = descriptors(sampled(features, found["centre"]), *statistics)
    found["likeness"] = (own @ descriptors(exemplar.features[:, 0], *statistics).T).max(axis=1)
    return found
