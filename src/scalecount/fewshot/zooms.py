"""Looking again at a tile: closer for things much smaller than the examples, further for larger."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import BLOCK, Window
from scalecount.fewshot.candidates import Candidates, sizes_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.images.source import Pixels

_FINER_TILE = 768
"""Smaller than a tile, so that only the parts that have small things are looked at again."""


def _scaled(window: Window, factor: float) -> Window:
    lows = (math.floor(edge * factor / BLOCK) * BLOCK for edge in window[:2])
    highs = (math.ceil(edge * factor / BLOCK) * BLOCK for edge in window[2:])
    return Window(*lows, *highs)


@dataclass(frozen=True)
class Zooms:
    """All candidates are in the pixels of the image at `zoom`, which suits the examples."""

    look: Callable[[Pixels], Candidates]
    tiler: Tiler
    zoom: float
    constants: ExamplesConstants
    working_size: float
    example_sizes: NDArray[np.float64]
    """As shares of the working size."""

    def _at(self, level: int, part: Window) -> Candidates | None:
        """Those in a window of a level. Level 1 is a step finer than `zoom`, and -1 coarser."""
        factor = self.constants.zoom_step**level
        seen = self.tiler.with_halo(part, self.zoom * factor)
        if (pixels := self.tiler.pixels(self.zoom * factor, seen)) is None:
            return None
        found = self.look(pixels)
        found["centre"] += seen[:2]
        found = found[part.grown(3).holds(found["centre"])]
        found["centre"] /= factor
        found["sides"] /= factor
        found["level"] = level
        return found

    def _shares(self, found: Candidates, level: int) -> NDArray[np.float64]:
        """Their sizes, as shares of that which a level sees best."""
        return sizes_of(found) * self.constants.zoom_step**level / self.working_size

    def _has_small(self, found: Candidates, level: int) -> bool:
        """Whether so many are near the smallest that their level finds, that more may be missed."""
        constants, chances = self.constants, expit(found["logit"])
        small = chances[self._shares(found, level) < constants.small_size].sum()
        if self.example_sizes.min() * constants.zoom_step**level < constants.small_size:
            return bool(small > 0.5)
        return bool(small > max(constants.fewest_small, constants.small_share * chances.sum()))

    def finer(self, tile: Window, found: Candidates, level: int = 0) -> Iterator[Candidates]:
        """`found` are those of `level`, and `tile` is one of its windows."""
        constants, limits = self.constants, self.constants.finest_zooms
        factor = constants.zoom_step ** (level + 1)
        if level == len(limits) or self.zoom * factor > limits[level]:
            return
        region = _scaled(tile, constants.zoom_step).within(self.tiler.extent(self.zoom * factor))
        for part in region.tiles(_FINER_TILE):
            is_worth_it = self._has_small(found[part.holds(found["centre"] * factor)], level)
            if is_worth_it and (closer := self._at(level + 1, part)) is not None:
                yield closer[self._shares(closer, level) < constants.finer_below]
                yield from self.finer(part, closer, level + 1)

    def coarser(self, tile: Window, found: Candidates) -> Iterator[Candidates]:
        constants, factor = self.constants, 1 / self.constants.zoom_step
        if constants.coarser_above is None:
            return
        large = expit(found["logit"])[self._shares(found, 0) > constants.coarser_above].sum()
        if large > 0.5 or self.example_sizes.max() > constants.coarser_above:
            part = _scaled(tile, factor).within(self.tiler.extent(self.zoom * factor))
            if (further := self._at(-1, part)) is not None:
                yield further[self._shares(further, 0) > constants.coarser_above]
