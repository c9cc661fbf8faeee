"""The ways that things have just come, for an overlay video."""

from collections import defaultdict, deque

import numpy as np
from numpy.typing import NDArray

from scalecount.tally import Tally

SECONDS = 2.0


class Trails:
    def __init__(self) -> None:
        self._ways = defaultdict[int, deque[tuple[float, float, float]]](deque)

    def add(self, tally: Tally) -> dict[int, NDArray[np.float64]]:
        """For each id in this frame, its (N, 2) points of the last `SECONDS`."""
        if tally.ids is None or (time := tally.time) is None:
            return {}
        shown = tally.ids >= 0
        ids = tally.ids[shown].tolist()
        for own, (x, y) in zip(ids, tally.points[shown].tolist(), strict=True):
            self._ways[own].append((time, x, y))
        for own, way in list(self._ways.items()):
            while way and way[0][0] < time - SECONDS:
                way.popleft()
            if not way:
                del self._ways[own]
        return {own: np.array(self._ways[own])[:, 1:] for own in ids}
