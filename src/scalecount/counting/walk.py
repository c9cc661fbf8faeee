"""Going through an image tile by tile: what to skip, what to recall, and whom to tell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from scalecount.counting.peaks import PEAK, Peaks
from scalecount.counting.tiles import Window
from scalecount.images.source import Box, Pixels, Source, read_zoomed

if TYPE_CHECKING:
    from shapely import Geometry

TILE = 1024
CONTEXT = 64
"""Pixels around a tile that the network also sees."""


class Memory(Protocol):
    """Finished parts of one count, kept so that an interrupted one can go on."""

    def recall(self, part: str) -> bytes | None: ...

    def remember(self, part: str, peaks: bytes) -> None: ...


@dataclass(frozen=True)
class Walk:
    source: Source
    area: "Geometry | None" = None
    """Tiles that miss this part of the image are not computed."""
    advance: Callable[[float], None] = lambda share: None
    """Told each share of the image that is finished."""
    memory: Memory | None = None
    tile: int = TILE
    claim: Box | None = None
    """Where processes share an image, this one's window of it."""

    def owns(self, core: Window, zoom: float) -> bool:
        """Whether a tile is this process's to report: its corner lies in exactly one claim."""
        left, top, right, bottom = self.claim or (0, 0, np.inf, np.inf)
        return left <= core.left / zoom < right and top <= core.top / zoom < bottom

    def touches(self, core: Window, zoom: float) -> bool:
        """Whether a tile may lie above one that this process owns."""
        left, top, right, bottom = (edge * zoom for edge in self.claim or (0, 0, np.inf, np.inf))
        return core.left < right and left < core.right and core.top < bottom and top < core.bottom

    def _matters(self, core: Window, zoom: float) -> bool:
        if self.area is None:
            return True
        import shapely

        return bool(self.area.intersects(shapely.box(*(edge / zoom for edge in core))))

    def extent(self, zoom: float) -> Window:
        return Window.covering(self.source.width * zoom, self.source.height * zoom)

    def tiles(
        self,
        region: Window,
        zoom: float,
        share: float,
        visit: Callable[[Window, float], Peaks],
        remembered: bool,
    ) -> Peaks:
        """The peaks of `region`, `share` of the image. `visit` gets each tile and its share."""
        found, memory = [], self.memory if remembered else None
        for core in region.tiles(self.tile):
            part, core_share = f"{zoom} {tuple(core)}", share * core.area / region.area
            saved = memory.recall(part) if memory else None
            if saved is not None or not self._matters(core, zoom):
                found.append(np.frombuffer(saved or b"", PEAK))
                self.advance(core_share)
                continue
            found.append(visit(core, core_share))
            if memory:
                memory.remember(part, found[-1].tobytes())
        return np.concatenate(found)

    def one_level(self, zoom: float, find: Callable[[Window, Window], Peaks]) -> Peaks:
        """The peaks at one zoom. `find` gets each tile, and the tile with its context."""

        def visit(core: Window, share: float) -> Peaks:
            if not self.owns(core, zoom):
                return np.zeros(0, PEAK)
            peaks = find(core, core.grown(CONTEXT).within(self.extent(zoom)))
            self.advance(share)
            return peaks

        return self.tiles(self.extent(zoom), zoom, 1, visit, remembered=True)

    def pixels(self, zoom: float, window: Window) -> Pixels | None:
        """A window of the zoomed image, or None if it is all one colour."""
        pixels = read_zoomed(self.source, zoom, window)
        inside = pixels[
            : max(0, round(self.source.height * zoom) - window.top),
            : max(0, round(self.source.width * zoom) - window.left),
        ]
        return pixels if (inside != inside[:1, :1]).any() else None
