"""Counting with a continuous density, which a decoder gives at any place that it is asked for."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.one_level import all_peaks
from scalecount.counting.peaks import PEAK, Peaks
from scalecount.counting.predictor import CELL, Grid, Predictor
from scalecount.counting.tiles import Window
from scalecount.counting.walk import CONTEXT, Walk
from scalecount.images.source import GREY, is_blank

REFERENCE_SIDE = 512
"""A grid of S samples has that many along this many scaled pixels."""
REFERENCE_CELL = 8
"""The decoder gives objects per square of this many scaled pixels."""
LARGEST_INPUT = 1.25
"""An image more than this many times the fixed size is shrunk before the backbone sees it."""
_QUERIES = 65_536

Places = NDArray[np.float64]


def _centres(start: float, stop: float, cells: int) -> Places:
    return start + (np.arange(cells) + 0.5) * (stop - start) / cells


@dataclass(frozen=True)
class Field:
    walk: Walk
    encoder: Predictor
    decoder: Predictor
    scale: float
    """What the scaling operator multiplies the image's size by."""

    def _latent(self, outer: Window) -> Grid | None:
        """Of a window of the scaled image; None if that is all one colour."""
        source = self.walk.source
        zoom = 1 if self.scale * LARGEST_INPUT >= 1 else self.scale
        box = np.array(outer) / self.scale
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
        return self.encoder(pixels=pixels, frame=np.zeros(outer.shape(1), np.uint8))["latent"]

    def _query(self, latent: Grid, outer: Window, xs: Places, ys: Places) -> Grid:
        """Objects per scaled pixel, at each (y, x) of the scaled image."""
        height, width = outer.shape(1)
        xs, ys = (xs - outer.left) / width, (ys - outer.top) / height
        parts = []
        for rows in np.array_split(ys, min(len(ys), math.ceil(len(xs) * len(ys) / _QUERIES))):
            places = np.stack(np.meshgrid(xs, rows), axis=-1).astype(np.float32)
            parts.append(self.decoder(latent=latent, places=places)["density"][0])
        return np.concatenate(parts) / REFERENCE_CELL**2

    def peaks(self, grid: int, size: float) -> Peaks:
        """The count is the sum over the `grid` that the model learnt on; cells place it."""

        def find(core: Window, outer: Window) -> Peaks:
            if (latent := self._latent(outer)) is None:
                return np.zeros(0, PEAK)

            def sampled(step: float) -> Grid:
                rows, columns = (max(1, round(side / step)) for side in core.shape(1))
                xs, ys = _centres(core.left, core.right, columns), _centres(*core[1::2], rows)
                return self._query(latent, outer, xs, ys)

            density, count = sampled(CELL), sampled(REFERENCE_SIDE / grid).mean() * core.area
            return all_peaks(density * (count / max(density.sum(), 1e-20)), core, self.scale, size)

        return self.walk.one_level(self.scale, find)

    def on_grid(self, shape: tuple[int, int]) -> Grid:
        """The density at the centres of a (height, width) grid over the image, in no fixed unit."""
        xs = _centres(0, self.walk.source.width * self.scale, shape[1])
        ys = _centres(0, self.walk.source.height * self.scale, shape[0])
        grid, extent = np.zeros(shape, np.float32), self.walk.extent(self.scale)
        for core in extent.tiles(self.walk.tile):
            rows, columns = slice(*ys.searchsorted(core[1::2])), slice(*xs.searchsorted(core[::2]))
            outer = core.grown(CONTEXT).within(extent)
            if grid[rows, columns].size and (latent := self._latent(outer)) is not None:
                grid[rows, columns] = self._query(latent, outer, xs[columns], ys[rows])
        return grid
