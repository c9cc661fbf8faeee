"""Candidates: the peaks of the matcher's heat map, each of which may be an object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scalecount.counting.windows import CELL
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.outlining import OUTLINE_FIELD, Corners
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
    ("is_passed_over", "?"),  # whether it would be counted, if its tile did not show another kind
    ("semantic_length", "f4"),  # of DINOv2's features before scaling; 0 without it
    OUTLINE_FIELD,
]
FIND = np.dtype(FIND_FIELDS)
"""What is kept of a candidate once its tile is finished."""
CANDIDATE = np.dtype(
    [
        *FIND_FIELDS,
        ("level", "i1"),  # of the zoom that found it: 0 suits the examples, and 1 is a step finer
        ("descriptor", "f2", EMBEDDED),  # from our encoder, at length 1
        ("semantic", "f2", SEMANTIC),  # from DINOv2, at length 1; zeros without it
    ]
)
Candidates = NDArray[Any]


def sizes_of(finds: Candidates) -> NDArray[np.float64]:
    """(N,) sides of squares with the boxes' areas."""
    return np.sqrt(finds["sides"].prod(axis=1, dtype=np.float64))


def boxes_of(finds: Candidates) -> NDArray[np.float64]:
    """(N, 4) left, top, right, bottom."""
    return np.hstack([finds["centre"] - finds["sides"] / 2, finds["centre"] + finds["sides"] / 2])


def slants_of(outlines: Corners) -> NDArray[np.float64]:
    """(N,) correlations of x and y along the outlines: near ±1 for a rod from corner to corner.

    They are 0 for round or upright things, and without an outline.
    """
    corners = outlines.astype(np.float32)
    x, y = (corners - corners.mean(axis=1, keepdims=True)).T
    slants = (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0) + 1e-9)
    return np.asarray(slants, np.float64).clip(-0.99, 0.99)


def gaps_between(
    finds: Candidates, first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Distances between centres, in a unit in which two things that touch are about 1 apart."""
    centres, sides, slants = finds["centre"], finds["sides"], slants_of(finds["outline"])
    offsets = 2 * (centres[first] - centres[second]) / (sides[first] + sides[second])
    x, y, slant = offsets[..., 0], offsets[..., 1], (slants[first] + slants[second]) / 2
    return np.asarray(np.sqrt((x**2 - 2 * slant * x * y + y**2) / (1 - slant**2)))


def widths_of(sides: NDArray[Any], outlines: Corners) -> NDArray[np.float64]:
    """(N,) roughly, and across any slant."""
    return np.asarray(sides.min(axis=1) * np.sqrt(1 - np.abs(slants_of(outlines))))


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
