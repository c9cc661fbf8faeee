"""Decoded pictures, within a bound on memory. A picture takes four bytes a pixel."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from PIL import Image

from scalecount.errors import ScalecountError
from scalecount.images.opening import image_size, is_raster, open_image, page_count
from scalecount.images.picture import Picture
from scalecount.images.source import Source
from scalecount.review.errors import BusyError, SeveralPagesError
from scalecount.versions import Version, version_of

_LARGE_PIXELS = 50_000_000
"""One picture above this size is in memory at a time. Smaller ones are kept up to it, together."""
_MOST_KEPT = 4
_PILLOW_BLOCK = 64 << 20
"""glibc gives blocks over 32 MB back when they are freed. Smaller ones stay with each thread."""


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


def most_pixels(paths: Iterable[Path]) -> int:
    most = 0
    for path in paths:
        with suppress(ScalecountError, OSError):  # Its row says what is wrong.
            most = max(most, decoded_pixels(path))
    return most


def is_large(path: Path) -> bool:
    return decoded_pixels(path) > _LARGE_PIXELS


def require_one_page(path: Path) -> None:
    if (pages := page_count(path)) > 1:
        raise SeveralPagesError(
            f"{path}: has {pages} pages or frames, and the server takes single images; "
            "`scalecount count` counts each, or save them as separate files"
        )


class _Key(NamedTuple):
    path: Path
    version: Version
    bands: tuple[int, ...] | None


def _weight(source: Source) -> int:
    """An open raster holds few pixels, but it takes one of the places."""
    pixels = source.width * source.height if isinstance(source, Picture) else 0
    return min(max(pixels, _LARGE_PIXELS // _MOST_KEPT), _LARGE_PIXELS)


class DecodedImages:
    def __init__(self) -> None:
        Image.core.set_block_size(_PILLOW_BLOCK)  # type: ignore[attr-defined]
        self._small = LRUCache[_Key, Source](_LARGE_PIXELS, _weight)
        self._opening_small, self._opening_large = threading.Lock(), threading.Lock()
        self._turn = threading.Condition()
        self._owner: object = None
        self._users = 0
        self._large: Source | None = None

    @contextmanager
    def open(
        self, path: Path, wait: bool = True, bands: Sequence[int] | None = None
    ) -> Iterator[Source]:
        """The image. A large one must not be kept after the block."""
        key = _Key(path, version_of(path), tuple(bands) if bands else None)
        if not is_large(path):
            yield self._open_small(key)
            return
        with self._large_turn(key, wait):
            with self._opening_large:
                self._large = self._large or open_image(path, bands)
            yield self._large

    @contextmanager
    def room_for(self, pixels: int) -> Iterator[None]:
        """For a caller that decodes so many pixels itself."""
        if pixels <= _LARGE_PIXELS:
            yield
            return
        with self._large_turn(object(), wait=True):
            yield

    def forget(self, path: Path) -> None:
        """Close the file, since Windows cannot remove one that is open."""
        from scalecount.images.raster import Raster

        with self._opening_small:
            for key in [key for key in self._small if key.path == path]:
                if isinstance(source := self._small.pop(key), Raster):
                    source.close()

    def _open_small(self, key: _Key) -> Source:
        with self._opening_small:
            if key not in self._small:
                self._small[key] = open_image(key.path, key.bands)
            return self._small[key]

    @contextmanager
    def _large_turn(self, owner: object, wait: bool) -> Iterator[None]:
        """Users of one picture share the turn. The next picture's waits, then frees the last."""
        with self._turn:
            timeout = None if wait else 0
            if not self._turn.wait_for(lambda: self._owner == owner or not self._users, timeout):
                raise BusyError("waits for another large picture's count")
            if self._owner != owner:
                self._owner, self._large = owner, None
            self._users += 1
        try:
            yield
        finally:
            with self._turn:
                self._users -= 1
                self._turn.notify_all()
