"""Rectangles of a zoomed image, and cutting them into tiles."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CELL = 4
"""Pixels to a square of a density map."""
BLOCK = 16
"""Pixels to a square of a network's coarsest maps. Its input's sides are multiples of this."""


def repeated(grid: NDArray[Any], times: int) -> NDArray[Any]:
    """Each square of a grid as `times` by `times` squares."""
    return grid.repeat(times, axis=0).repeat(times, axis=1)


class Window(NamedTuple):
    """Pixels of the image at one zoom. Every edge is a multiple of `BLOCK`."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of_size(cls, width: float, height: float) -> "Window":
        return cls(0, 0, math.ceil(width / BLOCK) * BLOCK, math.ceil(height / BLOCK) * BLOCK)

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def shape(self, step: int) -> tuple[int, int]:
        """Rows and columns of a grid over this window that has `step` px to a square."""
        return (self.bottom - self.top) // step, (self.right - self.left) // step

    def grown(self, margin: int) -> "Window":
        left, top, right, bottom = self
        return Window(left - margin, top - margin, right + margin, bottom + margin)

    def doubled(self) -> "Window":
        """The same ground at twice the zoom."""
        return Window(*(2 * edge for edge in self))

    def within(self, other: "Window") -> "Window":
        return Window(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def holds(self, points: NDArray[Any]) -> NDArray[Any]:
        """Which (N, 2) points lie in it. Of two windows that touch, only one holds a point."""
        return np.asarray(((points >= self[:2]) & (points < self[2:])).all(axis=1))

    def slices(self, outer: "Window", step: int = CELL) -> tuple[slice, slice]:
        """Where this window lies in a grid over `outer` that has `step` px to a square."""
        return (
            slice((self.top - outer.top) // step, (self.bottom - outer.top) // step),
            slice((self.left - outer.left) // step, (self.right - outer.left) // step),
        )

    def tiles(self, longest: int) -> list["Window"]:
        """The fewest tiles of near-equal size, row by row, so that none is a sliver."""

        def cuts(start: int, stop: int) -> list[tuple[int, int]]:
            blocks, parts = (stop - start) // BLOCK, max(1, math.ceil((stop - start) / longest))
            return list(pairwise(start + blocks * i // parts * BLOCK for i in range(parts + 1)))

        return [
            Window(left, top, right, bottom)
            for top, bottom in cuts(self.top, self.bottom)
            for left, right in cuts(self.left, self.right)
        ]
