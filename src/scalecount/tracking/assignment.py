"""Pairing two sets at the least cost, in time that grows little faster than their sizes."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

Indices = NDArray[np.intp]
_CANDIDATES = 8


def neighbours(these: NDArray[np.float64], those: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """Pairs of each of `these` (N, 2) points with its few nearest of `those`."""
    if not len(these) or not len(those):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    count = min(_CANDIDATES, len(those))
    nearest = KDTree(those).query(these, count)[1]
    return np.arange(len(these)).repeat(count), nearest.ravel()


def assign(rows: Indices, columns: Indices, gains: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """Of the candidate pairs, those with the largest sum of gains that use nothing twice."""
    worthwhile = gains > 0
    rows, columns, gains = rows[worthwhile], columns[worthwhile], gains[worthwhile]
    if not len(gains):
        return rows, columns
    # Each row also gets a column of its own, which stands for staying unpaired.
    alone, width = np.arange(rows.max() + 1), columns.max() + 1
    # Whole numbers, since rounding errors can keep the solver from ending.
    weights = np.r_[np.ceil(1000 * gains), np.zeros(len(alone))] + 1
    graph = csr_array((weights, (np.r_[rows, alone], np.r_[columns, width + alone])))
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return rows[columns < width], columns[columns < width]
