"""Pairing predicted points with true ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

_CLUSTERS = 1000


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
    return cheapest_pairs(rows, columns, costs, (len(truth), len(predicted)))


def cheapest_pairs(
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    costs: NDArray[np.float64],
    shape: tuple[int, int],
) -> NDArray[np.intp]:
    """For each row of a sparse table of that shape, the column that is paired with it, or -1.

    The costs are from 1 to 2. As many rows as possible are paired, at the least total cost.
    """
    # The solver is quadratic, so it gets a few clusters of linked rows at a time.
    nodes = sum(shape)
    links = csr_array((costs, (rows, shape[0] + columns)), shape=(nodes, nodes))
    parts = connected_components(links, directed=False)[1][rows] // _CLUSTERS
    paired = np.full(shape[0], -1)
    for part in (parts == number for number in np.unique(parts)):
        these, own_rows = np.unique(rows[part], return_inverse=True)
        those, own_columns = np.unique(columns[part], return_inverse=True)
        # Each row may instead stay unpaired, at a cost that no saving on the others repays.
        alone = np.arange(len(these))
        weights = np.r_[np.round(100 * costs[part]), np.full(len(these), 200.0 * (len(these) + 1))]
        graph = csr_array(
            (weights, (np.r_[own_rows, alone], np.r_[own_columns, len(those) + alone]))
        )
        chosen = min_weight_full_bipartite_matching(graph)[1]
        paired[these] = np.r_[those, np.full(len(these), -1)][chosen]
    return paired


def match(
    predicted: NDArray[np.float64], truth: NDArray[np.float64], radii: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which predictions are paired with a true point."""
    return np.isin(np.arange(len(predicted)), pairs(predicted, truth, radii))
