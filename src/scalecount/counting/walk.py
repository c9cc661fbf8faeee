"""Going through an image tile by tile: what to skip, what to recall, and whom to tell."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Protocol

import numpy as np

from scalecount.counting.peaks import PEAK, Peaks
from scalecount.counting.refining import THOROUGH
from scalecount.counting.tiles import Window
from scalecount.images.source import Box, Pixels, Source, is_blank, read_zoomed

if TYPE_CHECKING:
    from shapely import Geometry

TILE = 1024
CONTEXT = 64
"""Pixels around a tile that the network also sees."""


class Memory(Protocol):
    """Finished parts of one count, kept so that an interrupted one can go on."""

    def recall(self, part: str) -> bytes | None: ...

    def remember(self, part: str, peaks: bytes) -> None: ...


def _overlapped(
    work: Callable[[Window], tuple[Window, Peaks]], cores: Iterator[Window]
) -> Iterator[tuple[Window, Peaks]]:
    """As `map`, but one tile is read, or its peaks found, while another is in the network."""
    with ThreadPoolExecutor(2) as pool:
        started = deque(pool.submit(work, core) for core in islice(cores, 2))
        while started:
            started.extend(pool.submit(work, core) for core in islice(cores, 1))
            yield started.popleft().result()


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
    overlap: bool = False
    """Whether two tiles are worked on at once. Only for a single level, whose tiles do not nest."""
    thorough: float = THOROUGH
    """A search runs the levels up to this zoom everywhere."""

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
        memory, cores = self.memory if remembered else None, region.tiles(self.tile)
        found: dict[Window, Peaks] = {}

        def waiting() -> Iterator[Window]:
            for core in cores:
                saved = memory.recall(f"{zoom} {tuple(core)}") if memory else None
                if saved is None and self._matters(core, zoom):
                    yield core
                else:
                    found[core] = np.frombuffer(saved or b"", PEAK)
                    self.advance(share * core.area / region.area)

        def work(core: Window) -> tuple[Window, Peaks]:
            return core, visit(core, share * core.area / region.area)

        in_turn = _overlapped if self.overlap and len(cores) > 1 else map
        for core, peaks in in_turn(work, waiting()):
            found[core] = peaks
            if memory:
                memory.remember(f"{zoom} {tuple(core)}", peaks.tobytes())
        return np.concatenate([found[core] for core in cores])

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
        return None if is_blank(inside) else pixels
