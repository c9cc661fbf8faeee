"""Rasters of any size, read by window through GDAL."""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from scalecount.errors import InputError, ScalecountWarning, one_line
from scalecount.georeference import Georeference
from scalecount.images.depth import Stretch
from scalecount.images.source import GREY, Box, Pixels, pixel_indices

_LEAST_CACHE, _MOST_CACHE = 32 * 2**20, 768 * 2**20
_MOST_CACHED_ROWS = 6000
_SAMPLE_SIDE = 1024
_BAND_PIXELS = 2**21
"""The most pixels that one read holds at full resolution."""


class Raster:
    def __init__(self, path: Path, driver: str, bands: Sequence[int] | None = None) -> None:
        self._path, self._lock, self._cache = path, threading.RLock(), _LEAST_CACHE
        with (
            self._reading(),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            self._file = file = rasterio.open(path.absolute(), driver=driver)
        if file.tags(ns="OVERVIEWS"):
            raise InputError(f"{path}: points at another file for its overviews, which is refused")
        self.width, self.height = int(file.width), int(file.height)
        self.georeference = None
        if file.crs and not file.transform.is_identity and not file.transform.is_degenerate:
            matrix = np.array(file.transform[:6]).reshape(2, 3)
            self.georeference = Georeference(file.crs, matrix, (self.width / 2, self.height / 2))
            if file.crs.is_geographic and max(map(abs, file.bounds[1::2])) > 100:
                message = (
                    f"{path}: its CRS is in degrees but its position is not, so both are ignored"
                )
                warnings.warn(message, ScalecountWarning, stacklevel=2)
                self.georeference = None
        self._bands = self._colour_bands(bands)
        if file.dtypes[0].startswith("complex"):
            raise InputError(f"{path}: holds complex numbers, not an image")
        self._masked = file.mask_flag_enums[self._bands[0] - 1] != [MaskFlags.all_valid]
        self._has_overviews = bool(file.overviews(self._bands[0]))
        self._palette = None
        if file.colorinterp[self._bands[0] - 1] == ColorInterp.palette:
            colours = file.colormap(self._bands[0])
            self._palette = np.array([colours[i][:3] for i in range(len(colours))], np.uint8)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._lock, rasterio.Env(GDAL_CACHEMAX=self._cache):
                yield
        except RasterioError as error:
            cause = one_line(error.__cause__ or error)
            raise InputError(f"{self._path}: damaged or truncated ({cause})") from error

    def _keep_cached(self, rows: int, columns: int) -> None:
        """Make room for a window's blocks. A strip serves a row of tiles, but is decoded once."""
        block_rows, block_columns = self._file.block_shapes[0]
        # A VRT has blocks of its own, whatever the files behind it have.
        if block_columns == self.width or self._file.driver == "VRT":
            rows, columns = block_rows + min(rows, _MOST_CACHED_ROWS), self.width
        else:
            rows, columns = 2 * block_rows, columns + 2 * block_columns
        depth = self._file.count * np.dtype(self._file.dtypes[0]).itemsize + self._masked
        with self._lock:
            self._cache = max(self._cache, min(int(1.25 * rows * columns * depth), _MOST_CACHE))

    def _colour_bands(self, chosen: Sequence[int] | None) -> list[int]:
        count, meanings = self._file.count, self._file.colorinterp
        if chosen:
            if max(chosen) > count:
                raise InputError(f"{self._path}: has no band {max(chosen)}, only {count}")
            return list(chosen)
        colours = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
        if all(colour in meanings for colour in colours):
            return [meanings.index(colour) + 1 for colour in colours]
        return [1, 2, 3] if count >= 3 else [1]

    @cached_property
    def _stretch(self) -> Stretch:
        """One stretch for the whole raster, so that tiles agree."""
        if self._file.dtypes[0] == "uint8":
            return Stretch(0, 255)
        shape = min(self.height, _SAMPLE_SIDE), min(self.width, _SAMPLE_SIDE)
        values, valid = self._values(Window(0, 0, self.width, self.height), shape)
        return Stretch.fitted(values[valid], from_sensor=True)

    def _values(
        self, window: Window, shape: tuple[int, int], resampling: Resampling = Resampling.nearest
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """(rows, columns, bands) values, and which pixels hold data.

        An alpha band hides a pixel only at zero, so near-infrared that is tagged as alpha,
        as it often is, takes nothing away.
        """
        asked = {"window": window, "out_shape": (len(self._bands), *shape)}
        with self._reading():
            values = self._file.read(self._bands, resampling=resampling, **asked)
            floats = values.dtype.kind == "f"
            valid = np.isfinite(values).all(axis=0) if floats else np.ones(shape, bool)
            if self._masked:
                valid &= self._file.read_masks(self._bands, **asked).any(axis=0)
            elif ColorInterp.alpha in self._file.colorinterp:
                alpha = self._file.colorinterp.index(ColorInterp.alpha) + 1
                valid &= self._file.read(alpha, window=window, out_shape=shape) > 0
        return values.transpose(1, 2, 0), valid

    def _pixels(self, window: Window, shape: tuple[int, int] | None = None) -> Image.Image:
        resampling = Resampling.average if shape and self._palette is None else Resampling.nearest
        values, valid = self._values(window, shape or (window.height, window.width), resampling)
        with self._lock:
            stretch = self._stretch
        pixels = stretch(values) if self._palette is None else self._palette[values[..., 0]]
        if not valid.all():
            pixels[~valid] = GREY
        planes = [Image.fromarray(pixels[..., band]) for band in range(pixels.shape[2])]
        return Image.merge("RGB", planes * (3 // len(planes)))

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        held = np.ones(len(points), bool)
        if not self._masked and self._file.dtypes[0] == "uint8" and self._file.count < 5:
            return held
        indices = pixel_indices(self, points)
        squares = np.unique(indices // 1024, axis=1, return_inverse=True)[1]
        order = np.argsort(squares)
        for group in np.split(order, np.flatnonzero(np.diff(squares[order])) + 1):
            if len(group):
                rows, columns = indices[:, group]
                top, left = int(rows.min()), int(columns.min())
                shape = int(rows.max()) - top + 1, int(columns.max()) - left + 1
                valid = self._values(Window(left, top, *shape[::-1]), shape)[1]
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
        reduced = Image.new("RGB", (math.ceil(width / step), math.ceil(height / step)))
        if step > 1 and self._has_overviews:
            reduced = self._pixels(Window(left, top, width, height), reduced.size[::-1])
        else:
            rows = max(1, _BAND_PIXELS // width // step) * step
            for start in range(0, height, rows):
                band = self._pixels(Window(left, top + start, width, min(rows, height - start)))
                reduced.paste(band.reduce(step), (0, start // step))
        x0, y0, x1, y1 = np.subtract(box, (left, top, left, top)) / step
        return np.asarray(reduced.resize(size, Image.Resampling.BICUBIC, (x0, y0, x1, y1)))
