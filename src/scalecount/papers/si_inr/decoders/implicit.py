"""The decoder of a continuous density, which a second graph gives at any place."""

import math
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import PeakConstants, Peaks, all_peaks
from scalecount.counting.decoders.points import PeakDecoder
from scalecount.counting.predictor import Grid
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import CELL, Window
from scalecount.figures import DensitySampler
from scalecount.images.source import GREY, Source, is_blank

if TYPE_CHECKING:
    from shapely import Geometry

QUERY_GRAPH = "decoder.onnx"
REFERENCE_SIDE = 512
"""A grid of S samples has that many along this many scaled pixels."""
REFERENCE_CELL = 8
"""The network gives objects per square of this many scaled pixels."""
_QUERIES = 65_536

Places = NDArray[np.float64]


class ImplicitConstants(PeakConstants):
    largest_input: float = Field(1.25, gt=0)
    """An image more than this many times the fixed size is shrunk before the backbone sees it."""


def _centres(start: float, stop: float, cells: int) -> Places:
    return start + (np.arange(cells) + 0.5) * (stop - start) / cells


def _cells_in(area: "Geometry", source: Source, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """1 for each cell of a grid over the image that touches the area."""
    from affine import Affine
    from rasterio.features import rasterize

    cell = Affine.scale(source.width / shape[1], source.height / shape[0])
    return rasterize([area], shape, transform=cell, all_touched=True, dtype=np.uint8)


class ImplicitDecoder(PeakDecoder[ImplicitConstants, float]):
    """Its plan is the scale: what the network's scaling operator multiplies the image's size by."""

    CONSTANTS = ImplicitConstants
    GRAPHS = MappingProxyType({GRAPH: ("latent",), QUERY_GRAPH: ("density",)})

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or self.card.usual_zoom(task.source.width, task.source.height)

    def _latent(self, source: Source, scale: float, window: Window) -> Grid | None:
        """Of a window of the scaled image; None if that is all one colour."""
        zoom = 1 if scale * self.constants.largest_input >= 1 else scale
        box = np.array(window) / scale
        shown = box.clip(max=(source.width, source.height) * 2)
        size, whole = (
            np.round((each[2:] - each[:2]) * zoom).clip(1).astype(int) for each in (shown, box)
        )
        left, top, right, bottom = shown.tolist()
        seen = source.read((left, top, right, bottom), (int(size[0]), int(size[1])))
        if is_blank(seen):
            return None
        pixels = np.full((whole[1], whole[0], 3), GREY, np.uint8)
        pixels[: size[1], : size[0]] = seen
        frame = np.zeros(window.shape(1), np.uint8)
        return self.graphs[GRAPH](pixels=pixels, frame=frame)["latent"]

    def _query(self, latent: Grid, window: Window, xs: Places, ys: Places) -> Grid:
        """Objects per scaled pixel, at each (y, x) of the scaled image."""
        height, width = window.shape(1)
        xs, ys = (xs - window.left) / width, (ys - window.top) / height
        parts = []
        for rows in np.array_split(ys, min(len(ys), math.ceil(len(xs) * len(ys) / _QUERIES))):
            places = np.stack(np.meshgrid(xs, rows), axis=-1).astype(np.float32)
            parts.append(self.graphs[QUERY_GRAPH](latent=latent, places=places)["density"][0])
        return np.concatenate(parts) / REFERENCE_CELL**2

    def scan(self, tiler: Tiler, scale: float) -> Peaks:
        """The count is the sum over the grid that the model learnt on; cells place it."""

        def find(tile: Window, seen: Window) -> Peaks:
            if (latent := self._latent(tiler.source, scale, seen)) is None:
                return tiler.no_rows()

            def sampled(step: float) -> Grid:
                rows, columns = (max(1, round(side / step)) for side in tile.shape(1))
                xs = _centres(tile.left, tile.right, columns)
                return self._query(latent, seen, xs, _centres(tile.top, tile.bottom, rows))

            density = sampled(CELL)
            count = sampled(REFERENCE_SIDE / self.card.grid).mean() * tile.area
            density = density * (count / max(density.sum(), 1e-20))
            return all_peaks(density, tile, scale, self.card.object_size_px, self.constants)

        return tiler.one_level(scale, find)

    def density(self, task: Task) -> DensitySampler:
        # A result keeps this, and must not keep the task's pixels with it.
        return partial(self._on_grid, self.prepare(task), task.area)

    def _on_grid(
        self, scale: float, area: "Geometry | None", source: Source, shape: tuple[int, int]
    ) -> Grid:
        """The density at the centres of a grid's cells, and none outside the area."""
        xs = _centres(0, source.width * scale, shape[1])
        ys = _centres(0, source.height * scale, shape[0])
        grid = np.zeros(shape, np.float32)
        tiler = Tiler(source, self.ROW, self.constants.tile, self.constants.halo)
        for tile in tiler.extent(scale).tiles(tiler.tile):
            rows = slice(*ys.searchsorted([tile.top, tile.bottom]))
            columns = slice(*xs.searchsorted([tile.left, tile.right]))
            seen = tiler.with_halo(tile, scale)
            if (
                grid[rows, columns].size
                and (latent := self._latent(source, scale, seen)) is not None
            ):
                grid[rows, columns] = self._query(latent, seen, xs[columns], ys[rows])
        return grid if area is None else grid * _cells_in(area, source, shape)
