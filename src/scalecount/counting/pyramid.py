"""Walking an image pyramid from coarse to fine, one tile at a time.

Each tile hands its merged belief to the tiles below it, depth first, so memory holds one
tile for each level however large the image is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.covering import MARGIN, cover
from scalecount.counting.merging import Merged, repeated
from scalecount.counting.peaks import PEAK, Peaks, find_peaks
from scalecount.counting.predictor import BLOCK, Prediction, Predictor
from scalecount.counting.refining import worth_refining
from scalecount.counting.tiles import Window
from scalecount.counting.walk import CONTEXT, Walk

SMALLEST_VIEW = 96
"""The search starts where the image's shorter side is one to two times this."""
MOSAIC_SIDE, MOSAIC_ZOOM = 16_384, 1 / 8
"""A longer image is a mosaic. Its search starts here, since each level reads all of it again."""
DEALT_ZOOM = 0.5
"""The level whose tiles are dealt out among processes. Each also runs the tiles above its own."""


class _Above(NamedTuple):
    merged: Merged
    wanted: NDArray[np.bool_]
    """The next level's blocks that are worth a look."""


@dataclass(frozen=True)
class Pyramid:
    walk: Walk
    predictor: Predictor
    best_size: float
    """The object size, in pixels, that the network sees best."""
    closest: float | None = None
    """A known size's zoom, above 1. The levels below it say which ground is worth enlarging."""

    def peaks(self) -> Peaks:
        shorter, longer = sorted((self.walk.source.width, self.walk.source.height))
        octaves = max(math.floor(math.log2(shorter / SMALLEST_VIEW)), 0)
        zoom = max(2.0**-octaves, MOSAIC_ZOOM * (longer > MOSAIC_SIDE))
        if self.closest:
            zoom = self.closest / 2 ** math.ceil(math.log2(self.closest))
        return self._tiles(self.walk.extent(zoom), zoom, 1, None)

    def _tiles(self, region: Window, zoom: float, share: float, above: _Above | None) -> Peaks:
        def visit(core: Window, part: float) -> Peaks:
            if zoom < DEALT_ZOOM:
                ours = self.walk.touches(core, zoom)
            else:
                ours = not whole or self.walk.owns(core, zoom)
            return self._tile(core, zoom, part, above) if ours else np.zeros(0, PEAK)

        # Whole pictures are remembered, and the pieces of large ones: seconds of work each.
        whole = above is None or zoom == DEALT_ZOOM
        return self.walk.tiles(region, zoom, share, visit, whole)

    def _tile(self, core: Window, zoom: float, share: float, above: _Above | None) -> Peaks:
        """Add this level where the one above wants it, then go closer or finish."""
        outer = core.grown(CONTEXT).within(self.walk.extent(zoom))
        if above:
            merged = above.merged.finer(outer)
            wanted = above.wanted[outer.slices(above.merged.window.doubled(), BLOCK)]
        else:
            merged = Merged.empty(outer, zoom)
            wanted = np.ones(outer.shape(BLOCK), bool)
        if self._look(merged, wanted, core):
            wanted = wanted & worth_refining(
                merged, self.best_size, self.walk.thorough, self.closest
            )
            if wanted[core.slices(outer, BLOCK)].any():
                region = core.doubled().within(self.walk.extent(2 * zoom))
                return self._tiles(region, 2 * zoom, share, _Above(merged, repeated(wanted, 2)))
        self.walk.advance(share)
        ours = zoom >= DEALT_ZOOM or self.walk.owns(core, zoom)
        return find_peaks(merged, core) if ours else np.zeros(0, PEAK)

    def _look(self, merged: Merged, wanted: NDArray[np.bool_], core: Window) -> bool:
        """Mix this level into the wanted blocks. Returns whether there was anything to see."""
        outer, looked = merged.window, False
        for box in cover(wanted, outer.left, outer.top):
            window = box.grown(MARGIN).within(outer)
            if min(box.within(core).shape(1)) <= 0:
                continue
            if (pixels := self.walk.pixels(merged.zoom, window)) is not None:
                where = np.zeros(window.shape(BLOCK), bool)
                where[box.slices(window, BLOCK)] = wanted[box.slices(outer, BLOCK)]
                merged.add(window, Prediction.of(self.predictor, pixels), where)
                looked = True
        return looked
