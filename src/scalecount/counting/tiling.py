"""Going through an image tile by tile, each seen with a halo of the pixels around it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.findings import Rows
from scalecount.counting.scheduling import Schedule, two_at_once
from scalecount.counting.windows import Window
from scalecount.images.source import Pixels, Source, is_blank, read_zoomed

if TYPE_CHECKING:
    from shapely import Geometry


@dataclass(frozen=True)
class Tiler:
    source: Source
    row_type: np.dtype[Any]
    tile: int
    """The longest side of a tile."""
    halo: int
    """Pixels around a tile that the network also sees."""
    area: "Geometry | None" = None
    """Tiles that miss this part of the image are not computed."""
    schedule: Schedule = field(default_factory=Schedule)

    def no_rows(self) -> Rows:
        return np.zeros(0, self.row_type)

    def extent(self, zoom: float) -> Window:
        return Window.of_size(self.source.width * zoom, self.source.height * zoom)

    def tiles_at(self, points: NDArray[np.float64], zoom: float) -> list[Window]:
        """The tiles of a level that hold any of (N, 2) points in the image's pixels."""
        return [
            tile for tile in self.extent(zoom).tiles(self.tile) if tile.holds(points * zoom).any()
        ]

    def with_halo(self, tile: Window, zoom: float) -> Window:
        return tile.grown(self.halo).within(self.extent(zoom))

    def pixels(self, zoom: float, window: Window) -> Pixels | None:
        """A window of the zoomed image, or None if it is all one colour."""
        pixels = read_zoomed(self.source, zoom, window)
        inside = pixels[
            : max(0, round(self.source.height * zoom) - window.top),
            : max(0, round(self.source.width * zoom) - window.left),
        ]
        return None if is_blank(inside) else pixels

    def _matters(self, tile: Window, zoom: float) -> bool:
        if self.area is None:
            return True
        import shapely

        return bool(self.area.intersects(shapely.box(*(edge / zoom for edge in tile))))

    def each_tile(
        self,
        region: Window,
        zoom: float,
        share: float,
        visit: Callable[[Window, float], Rows],
        cached: bool = True,
        threaded: bool = False,
    ) -> Rows:
        """The rows of `region`, which is `share` of the work. `visit` gets a tile and its share."""
        cache, tiles = self.schedule.cache if cached else None, region.tiles(self.tile)
        found: dict[Window, Rows] = {}

        def unfinished() -> Iterator[Window]:
            for tile in tiles:
                saved = cache.get(f"{zoom} {tuple(tile)}") if cache else None
                if saved is None and self._matters(tile, zoom):
                    yield tile
                else:
                    found[tile] = np.frombuffer(saved or b"", self.row_type)
                    self.schedule.advance(share * tile.area / region.area)

        def work(tile: Window) -> tuple[Window, Rows]:
            return tile, visit(tile, share * tile.area / region.area)

        in_turn = two_at_once if threaded and len(tiles) > 1 else map
        for tile, rows in in_turn(work, unfinished()):
            found[tile] = rows
            if cache:
                cache.put(f"{zoom} {tuple(tile)}", rows.tobytes())
        return np.concatenate([found[tile] for tile in tiles])

    def one_level(
        self,
        zoom: float,
        find: Callable[[Window, Window], Rows],
        share: float = 1,
        threaded: bool = False,
    ) -> Rows:
        """The rows at one zoom. `find` gets each tile, and the tile with its halo."""

        def visit(tile: Window, part: float) -> Rows:
            if not self.schedule.owns(tile, zoom):
                return self.no_rows()
            rows = find(tile, self.with_halo(tile, zoom))
            self.schedule.advance(part)
            return rows

        return self.each_tile(self.extent(zoom), zoom, share, visit, threaded=threaded)
