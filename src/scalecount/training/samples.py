"""Training images, kept decoded while they fit in memory and read again when they do not."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from cachetools import LRUCache
from numpy.typing import NDArray
from PIL import Image

from scalecount.counting.windows import CELL, repeated
from scalecount.images.opening import open_georeference, open_image
from scalecount.images.picture import Picture
from scalecount.images.source import Pixels, Source, read_whole, read_zoomed
from scalecount.images.squared import squared, squared_size
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import box_sides, object_sizes
from scalecount.networks.network import Floats, Objects

HELD_PIXELS = 750_000_000
"""About 3 GB."""
STREAMED_PIXELS = 50_000_000
"""Larger rasters are read by window. Each open one counts as this many pixels."""
REACH = 48
"""Objects this many pixels outside a crop may still touch its targets."""


class Crop(NamedTuple):
    pixels: Pixels
    objects: Objects


def _held_pixels(capacity: int, source: Source) -> int:
    """At most the capacity, so that the latest image is always kept."""
    most = capacity if isinstance(source, Picture) else min(capacity, STREAMED_PIXELS)
    return min(source.width * source.height, most)


class ImageCache:
    """The most recently used images, with square pixels as in counting."""

    def __init__(self, capacity: int = HELD_PIXELS, bands: Sequence[int] | None = None) -> None:
        self._bands = bands
        self._held: LRUCache[Path, Source] = LRUCache(capacity, partial(_held_pixels, capacity))

    def open(self, path: Path) -> Source:
        if path not in self._held:
            source = squared(open_image(path, self._bands))[0]
            if not isinstance(source, Picture) and source.width * source.height <= STREAMED_PIXELS:
                source = Picture(Image.fromarray(read_whole(source, 1)), None, source.georeference)
            self._held[path] = source
        return self._held[path]


class Sample:
    """A labelled image as the sampler sees it."""

    def __init__(
        self,
        labels: LabelledImage,
        cache: ImageCache,
        footprints: Callable[[Floats, Floats], Floats],
    ) -> None:
        place = open_georeference(labels.path)
        self.size = squared_size(*labels.size, place.pixel_aspect if place else 1)
        scale, sizes = np.divide(self.size, labels.size), object_sizes(labels)
        self._path, self._cache = labels.path, cache
        self._area = shapely.transform(labels.area, lambda xy: xy * scale)
        shapely.prepare(self._area)
        self.points, self.sizes = labels.points * scale, sizes * np.sqrt(scale.prod())
        self._footprints = footprints(self.points, box_sides(labels, sizes) * scale)

    def open(self) -> Source:
        return self._cache.open(self._path)

    @cached_property
    def _plots(self) -> NDArray[np.object_]:
        return shapely.get_parts(self._area)

    def random_place(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Anywhere in the image, or in the box around one of its labelled plots."""
        if self._area is None:
            return rng.random(2) * self.size
        areas = shapely.area(self._plots)
        bounds = self._plots[rng.choice(len(areas), p=areas / areas.sum())].bounds
        return np.asarray(rng.uniform(bounds[:2], bounds[2:]))

    def usual_box(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Left, top, right and bottom of an object whose size is nearer the median than most."""
        ranked = np.argsort(np.abs(self.sizes - np.median(self.sizes)), kind="stable")
        at = rng.choice(ranked[: (len(ranked) + 1) // 2])
        point, half = self.points[at], self._footprints[at] / 2
        return np.r_[point - half, point + half]

    def _hide_unlabelled(self, pixels: Pixels, zoom: float, left: int, top: int, fill: int) -> None:
        """Paint over what was not labelled, as if the image ended there."""
        if self._area is not None:
            centres = np.arange(CELL / 2, len(pixels), CELL)
            x, y = (left + centres) / zoom, (top + centres[:, None]) / zoom
            pixels[repeated(~shapely.intersects_xy(self._area, x, y), CELL)] = fill

    def crop(self, zoom: float, x: int, y: int, side: int, fill: int, angle: float = 0) -> Crop:
        """A square around (x, y) of the zoomed sample, turned anticlockwise by `angle` radians."""
        cos, sin = math.cos(angle), math.sin(angle)
        half = CELL * math.ceil(side * (abs(cos) + abs(sin)) / 2 / CELL)
        pixels = read_zoomed(self.open(), zoom, (x - half, y - half, x + half, y + half), fill)
        self._hide_unlabelled(pixels, zoom, x - half, y - half, fill)
        left, top = side / 2 - x, side / 2 - y
        frame = left, top, left + self.size[0] * zoom, top + self.size[1] * zoom
        if angle:
            turned = Image.fromarray(pixels).rotate(math.degrees(angle), Image.Resampling.BICUBIC)
            middle = slice(half - side // 2, half + side // 2)
            pixels = np.asarray(turned)[middle, middle]
            frame = -math.inf, -math.inf, math.inf, math.inf
        offsets = (self.points * zoom - (x, y)) @ np.array([[cos, -sin], [sin, cos]])
        near = np.abs(offsets).max(axis=1) < side / 2 + REACH
        sizes, footprints = self.sizes[near] * zoom, self._footprints[near] * zoom
        return Crop(pixels, Objects(offsets[near] + side / 2, sizes, footprints, frame))

    def squashed(self, side: int) -> Crop:
        """The whole sample as a square."""
        scale = side / np.array(self.size)
        sizes, footprints = self.sizes * scale.mean(), self._footprints * scale
        objects = Objects(self.points * scale, sizes, footprints, (0, 0, side, side))
        return Crop(self.open().read((0, 0, *self.size), (side, side)), objects)
