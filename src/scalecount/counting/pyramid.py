"""Walking an image pyramid from coarse to fine, one tile at a time.

Each tile hands its merged belief to the tiles below it, depth first, so memory holds one
tile for each level however large the image is.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.merging import Merged, repeated
from scalecount.counting.peaks import PEAK, Peaks, find_peaks
from scalecount.counting.predictor import BLOCK, Prediction, Predictor
from scalecount.counting.refining import worth_refining
from scalecount.counting.tiles import Window
from scalecount.images.source import Box, Source, read_zoomed

TILE = 1024
CONTEXT = 64
"""Pixels around a tile that the network also sees."""
SMALLEST_VIEW = 96
"""The search starts where the image's shorter side is one to two times this."""


class _Above(NamedTuple):
    merged: Merged
    wanted: NDArray[np.bool_]
    """The next level's blocks that are worth a look."""


class Memory(Protocol):
    """Finished parts of one count, kept so that an interrupted one can go on."""

    def recall(self, part: str) -> bytes | None: ...

    def remember(self, part: str, peaks: bytes) -> None: ...


@dataclass(frozen=True)
class Pyramid:
    source: Source
    predictor: Predictor
    best_size: float
    """The object size, in pixels, that the network sees best."""
    only_zoom: float | None = None
    """Run this one level, with no search."""
    matters: Callable[[Box], bool] = lambda box: True
    """Whether a box of the image's pixels is worth computing at all."""
    advance: Callable[[float], None] = lambda share: None
    """Told each share of the image that is finished."""
    memory: Memory | None = None
    tile: int = TILE

    def peaks(self) -> Peaks:
        octaves = math.floor(math.log2(min(self.source.width, self.source.height) / SMALLEST_VIEW))
        zoom = self.only_zoom or 2.0 ** -max(octaves, 0)
        return self._tiles(self._extent(zoom), zoom, 1, None)

    def _extent(self, zoom: float) -> Window:
        return Window.covering(self.source.width * zoom, self.source.height * zoom)

    def _tiles(self, region: Window, zoom: float, share: float, above: _Above | None) -> Peaks:
        """The peaks of `region`, which is `share` of the image."""
        found = []
        # Whole pictures are remembered, and the pieces of large ones: seconds of work each.
        memory = self.memory if above is None or zoom == 0.5 else None
        for core in region.tiles(self.tile):
            part, core_share = f"{zoom} {tuple(core)}", share * core.area / region.area
            left, top, right, bottom = (edge / zoom for edge in core)
            saved = memory.recall(part) if memory else None
            if saved is not None or not self.matters((left, top, right, bottom)):
                found.append(np.frombuffer(saved or b"", PEAK))
                self.advance(core_share)
                continue
            found.append(self._tile(core, zoom, core_share, above))
            if memory:
                memory.remember(part, found[-1].tobytes())
        return np.concatenate(found)

    def _tile(self, core: Window, zoom: float, share: float, above: _Above | None) -> Peaks:
        """Add this level where the one above wants it, then go closer or finish."""
        outer = core.grown(CONTEXT).within(self._extent(zoom))
        if above:
            merged = above.merged.finer(outer)
            wanted = above.wanted[outer.slices(above.merged.window.doubled(), BLOCK)]
        else:
            merged = Merged.empty(outer, zoom)
            wanted = np.ones(outer.shape(BLOCK), bool)
        window = _around(wanted, core, outer)
        if window and (seen := self._look(zoom, window)):
            merged.add(window, seen, wanted[window.slices(outer, BLOCK)])
            if not self.only_zoom:
                wanted = wanted & worth_refining(merged, self.best_size)
                if wanted[core.slices(outer, BLOCK)].any():
                    region = core.doubled().within(self._extent(2 * zoom))
                    return self._tiles(region, 2 * zoom, share, _Above(merged, repeated(wanted, 2)))
        self.advance(share)
        return find_peaks(merged, core)

    def _look(self, zoom: float, window: Window) -> Prediction | None:
        """The network's view of a window, or None if it is all one colour."""
        pixels = read_zoomed(self.source, zoom, window)
        inside = pixels[
            : max(0, round(self.source.height * zoom) - window.top),
            : max(0, round(self.source.width * zoom) - window.left),
        ]
        return self.predictor(pixels) if (inside != inside[:1, :1]).any() else None


def _around(wanted: NDArray[np.bool_], core: Window, outer: Window) -> Window | None:
    """The wanted blocks of `core`, boxed, with their context."""
    rows, columns = np.nonzero(wanted[core.slices(outer, BLOCK)])
    if not len(rows):
        return None
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * BLOCK
    return Window(*(box + core[:2] * 2).tolist()).grown(CONTEXT).within(outer)
