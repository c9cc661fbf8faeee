"""Decoded pictures, within a bound on memory. A picture takes four bytes a pixel."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from PIL import Image

from scalecount.images.opening import image_size, is_raster, open_image
from scalecount.images.source import Source
from scalecount.versions import Version, version_of

_LARGE_PIXELS = 50_000_000
"""One picture above this size is in memory at a time. Smaller ones are kept up to it, together."""
_MOST_KEPT = 4
_PILLOW_BLOCK = 64 << 20
"""glibc gives blocks over 32 MB back when they are freed. Smaller ones stay with each thread."""


class BusyError(Exception):
    """Another large picture is in use, and the caller did not want to wait."""


@lru_cache(10_000)
def _size(path: Path, version: Version) -> tuple[int, int]:
    return image_size(path)


def size_of(path: Path) -> tuple[int, int]:
    """Upright width and height. They are remembered, since finding a PNG's decodes it."""
    return _size(path, version_of(path))


def decoded_pixels(path: Path) -> int:
    """How many pixels opening the image decodes. A raster is read by window, so none."""
    if is_raster(path):
        return 0
    width, height = size_of(path)
    return width * height


class DecodedImages:
    def __init__(self) -> None:
        Image.core.set_block_size(_PILLOW_BLOCK)  # type: ignore[attr-defined]
        self._small: dict[tuple[Path, Version], tuple[Source, int]] = {}
        self._opening_small, self._opening_large = threading.Lock(), threading.Lock()
        self._turn = threading.Condition()
        self._owner: object = None
        self._users = 0
        self._large: Source | None = None

    @contextmanager
    def open(self, path: Path, wait: bool = True) -> Iterator[Source]:
        """The image, which must not be kept after the block."""
        key, pixels = (path, version_of(path)), decoded_pixels(path)
        if pixels <= _LARGE_PIXELS:
            yield self._open_small(key, pixels)
            return
        with self._large_turn(key, wait):
            with self._opening_large:
                self._large = self._large or open_image(path)
            yield self._large

    @contextmanager
    def room_for(self, pixels: int) -> Iterator[None]:
        """For a caller that decodes so many pixels itself."""
        if pixels <= _LARGE_PIXELS:
            yield
            return
        with self._large_turn(object(), wait=True):
            yield

    def _open_small(self, key: tuple[Path, Version], pixels: int) -> Source:
        with self._opening_small:
            kept = self._small
            if key not in kept:
                while len(kept) >= _MOST_KEPT or (
                    pixels + sum(size for _, size in kept.values()) > _LARGE_PIXELS
                ):
                    del kept[next(iter(kept))]
                kept[key] = open_image(key[0]), pixels
            kept[key] = kept.pop(key)
            return kept[key][0]

    @contextmanager
    def _large_turn(self, owner: object, wait: bool) -> Iterator[None]:
        """Users of one picture share the turn. The next picture's waits, then frees the last."""
        with self._turn:
            timeout = None if wait else 0
            if not self._turn.wait_for(lambda: self._owner == owner or not self._users, timeout):
                raise BusyError
            if self._owner != owner:
                self._owner, self._large = owner, None
            self._users += 1
        try:
            yield
        finally:
            with self._turn:
                self._users -= 1
                self._turn.notify_all()
