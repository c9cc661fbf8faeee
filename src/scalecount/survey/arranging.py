"""Laying pictures that overlap in pairs out on one plane, by least squares."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from scalecount.survey.geometry import (
    Matrix,
    Size,
    as_complex,
    fit_similarity,
    shared_ring,
    similarity_matrix,
    transformed,
)
from scalecount.survey.pictures import Overlap

Links = Mapping[tuple[int, int], Overlap]
"""By the two pictures' numbers, the lower first."""
Numbers = NDArray[np.complex128]


def _solve_differences(
    pairs: NDArray[np.intp], differences: NDArray[Any], priors: NDArray[Any], trust: NDArray[Any]
) -> Numbers:
    """Values whose `differences` fit, second minus first, and that stay near trusted `priors`."""
    rows, signs = np.arange(len(pairs)).repeat(2), np.tile([-1.0, 1.0], len(pairs))
    steps = sparse.csr_array((signs, (rows, pairs.ravel())), (len(pairs), len(priors)))
    system = (steps.T @ steps + sparse.diags_array(trust)).astype(complex).tocsc()
    return np.atleast_1d(spsolve(system, steps.T @ differences + trust * priors))


def group_numbers(links: Links, pictures: int) -> NDArray[np.intp]:
    """(N,) equal for pictures that a chain of overlaps joins."""
    first, second = np.reshape(list(links), (-1, 2)).astype(int).T
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (pictures, pictures))
    return connected_components(graph, directed=False)[1]


class Arrangement(NamedTuple):
    """Each picture's place on its group's plane. Places are complex numbers, x + i · y."""

    sizes: Sequence[Size]
    groups: NDArray[np.intp]
    turns: Numbers
    """Each multiplies a step in a picture's pixels, to turn and zoom it onto the plane."""
    centres: Numbers

    def matrix(self, picture: int) -> Matrix:
        turn = self.turns[picture]
        return similarity_matrix(
            turn, self.centres[picture] - turn * complex(*self.sizes[picture]) / 2
        )


class Arranger:
    """It takes each overlap as a turn, a zoom and a shift, since tilts would add up over a site."""

    def __init__(self, sizes: Sequence[Size], links: Links) -> None:
        self._sizes, self._groups = sizes, group_numbers(links, len(sizes))
        self._pairs = np.reshape(list(links), (-1, 2)).astype(np.intp)
        turns, middles = [], []
        for (first, second), overlap in links.items():
            ring = shared_ring(overlap.matrix, sizes[first], sizes[second])
            here, there = as_complex(ring), as_complex(transformed(ring, overlap.matrix))
            turns.append(fit_similarity(here, there)[0])
            middles.append((here.mean(), there.mean()))
        self._relative_turns = np.array(turns, complex)
        centres = as_complex(np.array(sizes)) / 2
        self._middles = np.reshape(middles, (-1, 2)) - centres[self._pairs]
        """The middle of each overlap, from the centre of either picture."""
        self._is_first = np.zeros(len(sizes))
        self._is_first[np.unique(self._groups, return_index=True)[1]] = 1

    def _turns(self) -> Numbers:
        (first, second), count = self._pairs.T, len(self._sizes)
        zooms = np.abs(self._relative_turns)
        log_zooms = _solve_differences(self._pairs, -np.log(zooms), np.zeros(count), self._is_first)
        # Angles wrap around, so directions are solved for instead.
        rows = np.arange(len(first))
        values = np.r_[np.ones(len(rows)), -self._relative_turns / zooms]
        steps = sparse.csr_array(
            (values, (np.r_[rows, rows], np.r_[first, second])), (len(rows), count)
        )
        system = (steps.conj().T @ steps + sparse.diags_array(self._is_first)).tocsc()
        directions = np.atleast_1d(spsolve(system, self._is_first.astype(complex)))
        return np.exp(log_zooms.real + 1j * np.angle(directions))

    def with_turns(
        self, turns: Numbers, priors: Numbers, trust: NDArray[np.float64]
    ) -> Arrangement:
        """Centres that make the overlaps meet, and stay near the `priors` as far as trusted."""
        offsets = turns[self._pairs] * self._middles
        centres = _solve_differences(self._pairs, offsets[:, 0] - offsets[:, 1], priors, trust)
        return Arrangement(self._sizes, self._groups, turns, centres)

    def arrange(self) -> Arrangement:
        """In the pixels of each group's first picture."""
        return self.with_turns(self._turns(), np.zeros(len(self._sizes), complex), self._is_first)
