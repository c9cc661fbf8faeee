"""How much a run's score owes to the choice of test images, by drawing them again and again."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

DRAWS = 1000

Floats = NDArray[np.float64]


def _terms(row: Mapping[str, Any], metric: str) -> tuple[float, float]:
    """What one image adds to the numerator and to the denominator of a metric."""
    truth, error = row["truth"], abs(row["count"] - row["truth"])
    points, matched = round(row["count"]), row["matched"] or 0
    low, high = row["interval"] or (0, -1)
    return {
        "mae": (error, 1),
        "rmse": (error**2, 1),
        "nae": (error / truth, 1) if truth else (0, 0),
        "bias": (row["count"] - truth, 1),
        "precision": (matched, points),
        "recall": (matched, truth),
        "f1": (2 * matched, points + truth),
        "coverage": (low <= truth <= high, 1),
    }[metric]


def resampled(score: Mapping[str, Any], metric: str) -> Floats | None:
    """The metric of one of a record's scores, on each of `DRAWS` samples of its images.

    A dataset's samples are the same at every zoom and in every run, so they can be averaged and
    compared. ECE pools the points' scores, which a record lacks.
    """
    if metric == "ece" or not (rows := score.get("per_image")):
        return None
    terms = np.array([_terms(row, metric) for row in rows], np.float64)
    rng = np.random.default_rng(zlib.crc32(score["dataset"].encode(errors="replace")))
    sums = np.array([terms[rng.integers(len(rows), size=len(rows))].sum(0) for _ in range(DRAWS)])
    values: Floats = sums[:, 0] / np.maximum(sums[:, 1], 1)
    return np.sqrt(values) if metric == "rmse" else values
