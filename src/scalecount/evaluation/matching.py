"""Pairing predicted points with true ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree


def pairs(
    predicted: NDArray[np.float64], truth: NDArray[np.float64], radii: NDArray[np.float64]
) -> NDArray[np.intp]:
    """For each true point, the prediction paired with it within its radius, or -1.

    The matching has as many pairs as possible and, among those, the least total distance, so
    that of two predictions near one object the closer is the hit.
    """
    if not len(predicted) or not len(truth):
        return np.full(len(truth), -1)
    near = KDTree(predicted).query_ball_point(truth, radii)
    rows = np.repeat(np.arange(len(truth)), [len(found) for found in near])
    columns = np.concatenate(near).astype(np.intp)
    costs = 1 + np.linalg.norm(truth[rows] - predicted[columns], axis=1) / radii[rows]
    # Each true point may instead stay unpaired, at a cost that no saving in distance repays.
    own = np.arange(len(truth))
    graph = csr_array(
        (
            np.r_[np.round(100 * costs), np.full(len(truth), 200.0 * (len(truth) + 1))],
            (np.r_[rows, own], np.r_[columns, len(predicted) + own]),
        )
    )
    paired = min_weight_full_bipartite_matching(graph)[1]
    return np.where(paired < len(predicted), paired, -1)


def match(
    predicted: NDArray[np.float64], truth: NDArray[np.float64], radii: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which predictions are paired with a true point."""
    return np.isin(np.arange(len(predicted)), pairs(predicted, truth, radii))
