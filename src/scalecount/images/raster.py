"""Rasters of any size, read by window through GDAL."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader
from rasterio.windows import Window

from scalecount.errors import InputError
from scalecount.images.bands import check_bands, described_colours
from scalecount.images.depth import SAMPLE_SIDE, Stretch
from scalecount.images.empty_blocks import EmptyBlocks
from scalecount.images.fill import Fill, Mask, find_fills, is_black_or_white, without_fills
from scalecount.images.gdal import open_dataset, reading
from scalecount.images.placing import read_georeference
from scalecount.images.source import GREY, Box, Pixels, pixel_indices

_LEAST_CACHE, _MOST_CACHE = 32 * 2**20, 768 * 2**20
_MOST_CACHED_ROWS = 6000
_EDGE_STEPS = 9
_BAND_PIXELS = 2**21
"""The most pixels that one read holds at full resolution."""


class Raster:
    """An open rasterio dataset as a `Source`. `name` is what errors call it.

    `opener` opens the dataset again after it was closed, where its name is not a file's path.
    """

    def __init__(
        self,
        file: DatasetReader,
        name: str,
        bands: Sequence[int] | None = None,
        opener: Callable[[], DatasetReader] | None = None,
    ) -> None:
        self._file, self._name, self._opener = file, name, opener
        self._lock, self._cache = threading.RLock(), _LEAST_CACHE
        if file.closed:
            raise InputError(f"{name}: the dataset is closed")
        if not file.count:
            raise InputError(f"{name}: holds no bands; open one of its subdatasets")
        if file.dtypes[0].startswith("complex"):
            raise InputError(f"{name}: holds complex numbers, not an image")
        self.width, self.height = int(file.width), int(file.height)
        self.georeference = read_georeference(file, name)
        self._bands = self._colour_bands(bands)
        first, meanings = self._bands[0], file.colorinterp
        self._has_overviews = bool(file.overviews(first))
        self._palette = None
        if meanings[first - 1] == ColorInterp.palette:
            colours = file.colormap(first)
            self._palette = np.array([colours[i][:3] for i in range(len(colours))], np.uint8)

        # A file may have any of these three. GDAL's own mask would apply only one of them.
        flags = file.mask_flag_enums[first - 1]
        self._has_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        self._alpha = meanings.index(ColorInterp.alpha) + 1 if ColorInterp.alpha in meanings else 0
        nodata = [file.nodatavals[band - 1] for band in self._bands]
        self._nodata = [] if None in nodata else nodata
        self._is_bytes = file.dtypes[0] == "uint8" or self._palette is not None
        self._may_have_gaps = bool(
            self._has_mask or self._alpha or self._nodata or file.dtypes[0].startswith("float")
        )
        self._empty_blocks = EmptyBlocks.of(file) if self._alpha or self._nodata else None

    @property
    def pixel_aspect(self) -> float:
        return self.georeference.pixel_aspect if self.georeference else 1.0

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._lock, reading(self._name), rasterio.Env(GDAL_CACHEMAX=self._cache):
            if self._file.closed:
                self._reopen()
            yield

    def close(self) -> None:
        """Let go of the file. A later read opens it again."""
        with self._lock:
            self._file.close()

    def _reopen(self) -> None:
        """A result may be drawn after the `with` block that its dataset was counted in."""
        path = Path(self._file.name)
        again = None
        if self._opener:
            again = self._opener()
        elif os.path.isfile(path):
            again = open_dataset(path, self._file.driver)
        if again is None or again.shape != (self.height, self.width):
            raise InputError(f"{self._name}: the dataset is closed; draw or save while it is open")
        self._file = again

    def _keep_cached(self, rows: int, columns: int) -> None:
        """Make room for a window's blocks. A strip serves a row of tiles, but is decoded once."""
        with self._reading():
            block_rows, block_columns = self._file.block_shapes[0]
        # A VRT has blocks of its own, whatever the files behind it have.
        if block_columns == self.width or self._file.driver == "VRT":
            rows, columns = block_rows + min(rows, _MOST_CACHED_ROWS), self.width
        else:
            rows, columns = 2 * block_rows, columns + 2 * block_columns
        depth = self._file.count * np.dtype(self._file.dtypes[0]).itemsize + self._has_mask
        with self._lock:
            self._cache = max(self._cache, min(int(1.25 * rows * columns * depth), _MOST_CACHE))

    def _colour_bands(self, chosen: Sequence[int] | None) -> list[int]:
        count, meanings = self._file.count, self._file.colorinterp
        if chosen:
            check_bands(chosen, count, self._name)
            return list(chosen)
        # Descriptions come first, since GDAL tags any three bands of bytes as red, green and blue.
        if described := described_colours(self._file.descriptions):
            return described
        colours = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
        if all(colour in meanings for colour in colours):
            return [meanings.index(colour) + 1 for colour in colours]
        return [1, 2, 3] if count >= 3 else [1]

    def _has_plain_edge(self) -> bool:
        """Whether a corner is black or white, and not already known to hold no data.

        On a map, so may be a few places along each side, where a gap between swaths would end.
        """
        steps = _EDGE_STEPS if self.georeference else 2
        columns, rows = (
            np.linspace(0, side - 1, steps, dtype=int).tolist()
            for side in (self.width, self.height)
        )
        for column, row in product(columns, rows):
            if 0 < column < self.width - 1 and 0 < row < self.height - 1:
                continue
            corner = Window(column, row, 1, 1)
            if (
                self._palette is None
                and self._file.read(self._bands[0], window=corner).item() % 255
            ):
                continue
            values, valid = self._values(corner, (1, 1))
            if valid.all() and is_black_or_white(values):
                return True
        return False

    @cached_property
    def _survey(self) -> tuple[list[Fill], Stretch]:
        """The untagged fills, and one stretch for the whole raster, so that tiles agree."""
        with self._reading():
            bits = self._file.tags(self._bands[0], ns="IMAGE_STRUCTURE").get("NBITS", 8)
            white_is_zero = self._file.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
            needs_sample = not self._is_bytes or self._has_plain_edge()
        fills, stretch = [], Stretch(0, 2 ** int(bits) - 1)
        if needs_sample:
            shape = min(self.height, SAMPLE_SIDE), min(self.width, SAMPLE_SIDE)
            values, valid = self._values(Window(0, 0, self.width, self.height), shape)
            fills = find_fills(values, valid, self.georeference is not None)
            if not self._is_bytes:
                stretch = Stretch.fitted(values[without_fills(fills, values, valid)])
        if self._palette is not None:
            return fills, Stretch(0, 255)
        return fills, Stretch(stretch.white, stretch.black) if white_is_zero else stretch

    def _unfilled(self, window: Window, values: NDArray[Any], valid: Mask) -> Mask:
        with self._lock:
            fills = self._survey[0]
        (top, bottom), (left, right) = window.toranges()
        box = left / self.width, top / self.height, right / self.width, bottom / self.height
        return without_fills(fills, values, valid, box)

    def _values(
        self, window: Window, shape: tuple[int, int], resampling: Resampling = Resampling.nearest
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """(rows, columns, bands) values, and which pixels hold data.

        An alpha band hides a pixel only at zero, so near-infrared that is tagged as alpha,
        as it often is, takes nothing away.
        """
        valid, size = np.ones(shape, bool), (len(self._bands), *shape)
        with self._reading():
            file = self._file
            if self._has_mask:
                valid &= file.read_masks(self._bands[0], window=window, out_shape=shape) > 0
            if self._alpha:
                valid &= file.read(self._alpha, window=window, out_shape=shape) > 0
            if valid.any():
                values = file.read(
                    self._bands, window=window, out_shape=size, resampling=resampling
                )
            else:
                values = np.zeros(size, file.dtypes[0])
        if values.dtype.kind == "f":
            valid &= np.isfinite(values).all(axis=0)
        if self._nodata:
            differs = [band != nodata for band, nodata in zip(values, self._nodata, strict=True)]
            valid &= np.any(differs, axis=0)
        if self._palette is not None:
            return self._palette[values[0]], valid
        return values.transpose(1, 2, 0), valid

    def _is_empty(self, window: Window) -> bool:
        """Whether the file's blocks show, without being decoded, that a window has no data."""

        def has_data(block: Window) -> bool:
            return bool(self._values(block, (block.height, block.width))[1].any())

        if not self._empty_blocks:
            return False
        with self._reading():
            return self._empty_blocks.cover(self._file, window, has_data)

    def _pixels(self, window: Window, shape: tuple[int, int] | None = None) -> Image.Image | None:
        """None if the window has no data."""
        resampling = Resampling.average if shape and self._palette is None else Resampling.nearest
        values, valid = self._values(window, shape or (window.height, window.width), resampling)
        # A picture of bytes that is no map keeps its black or white margin, as a photo does.
        if valid.any() and (self.georeference or not self._is_bytes):
            valid = self._unfilled(window, values, valid)
        if not valid.any():
            return None
        with self._lock:
            stretch = self._survey[1]
        pixels = stretch(values)
        if not valid.all():
            pixels[~valid] = GREY
        planes = [Image.fromarray(pixels[..., band]) for band in range(pixels.shape[2])]
        return Image.merge("RGB", planes * (3 // len(planes)))

    def _reduced(self, window: Window, step: int) -> Image.Image | None:
        """The window with squares of `step` pixels averaged; None if it has no data."""
        left, top, width, height = window.flatten()
        size = math.ceil(width / step), math.ceil(height / step)
        if step > 1 and self._has_overviews:
            return self._pixels(window, size[::-1])
        reduced, rows = None, max(1, _BAND_PIXELS // width // step) * step
        for start in range(0, height, rows):
            part = Window(left, top + start, width, min(rows, height - start))
            if not self._is_empty(part) and (pixels := self._pixels(part)):
                reduced = reduced or Image.new("RGB", size, (GREY,) * 3)
                reduced.paste(pixels.reduce(step), (0, start // step))
        return reduced

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        held = np.ones(len(points), bool)
        with self._lock:
            if not len(points) or not (self._may_have_gaps or self._survey[0]):
                return held
        indices = pixel_indices(self, points)
        squares = np.unique(indices // 1024, axis=1, return_inverse=True)[1]
        order = np.argsort(squares)
        for group in np.split(order, np.flatnonzero(np.diff(squares[order])) + 1):
            if len(group):
                rows, columns = indices[:, group]
                top, left = int(rows.min()), int(columns.min())
                shape = int(rows.max()) - top + 1, int(columns.max()) - left + 1
                window = Window(left, top, *shape[::-1])
                valid = self._unfilled(window, *self._values(window, shape))
                held[group] = valid[rows - top, columns - left]
        return held

    def read(self, box: Box, size: tuple[int, int]) -> Pixels:
        # Average whole squares of pixels first, then filter to the exact size, as for a picture.
        scale = min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])
        step, margin = max(1, int(scale / 2)), 2 * max(scale, 1)
        left, top = (max(0, math.floor((edge - margin) / step) * step) for edge in box[:2])
        right, bottom = (math.ceil((edge + margin) / step) * step for edge in box[2:])
        width, height = min(right, self.width) - left, min(bottom, self.height) - top
        self._keep_cached(height, width)
        reduced = self._reduced(Window(left, top, width, height), step)
        if reduced is None:
            return np.full((size[1], size[0], 3), GREY, np.uint8)
        x0, y0, x1, y1 = np.subtract(box, (left, top, left, top)) / step
        return np.asarray(reduced.resize(size, Image.Resampling.BICUBIC, (x0, y0, x1, y1)))
