"""Square JPEG tiles of an image, at each power of two, for the page to draw."""

import io
import math
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached
from PIL import Image

from scalecount.errors import ScalecountError
from scalecount.images.depth import Stretch
from scalecount.images.opening import is_raster, open_image
from scalecount.images.picture import Picture
from scalecount.images.source import Box, Pixels, Source, read_whole
from scalecount.review.decoded import DecodedImages, size_of
from scalecount.review.errors import BusyError, NotFoundError
from scalecount.versions import version_of
from scalecount.web.brightness import brightened, display_stretch, is_deep
from scalecount.web.previews import reduced_jpeg, sampled_raster

TILE = 512
_OVERVIEW_PIXELS = 20_000_000


class Tile(NamedTuple):
    jpeg: bytes
    is_rough: bool
    """Whether it stands in for a better one that is not ready yet."""


def as_jpeg(pixels: Pixels) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


class TilePyramid:
    """An image on display. A large one keeps an overview, so that far views read it only once."""

    def __init__(self, path: Path, decoded: DecodedImages) -> None:
        self._path, self._decoded, self._is_raster = path, decoded, is_raster(path)
        self.width, self.height = size_of(path)
        excess = self.width * self.height / _OVERVIEW_PIXELS
        self._overview_level = max(0, math.ceil(math.log(excess, 4)))
        self._overview: Source | None = None
        self._sample: Source | None = None
        self._stretches: list[Stretch | None] = []
        self._reducing, self._preparing = threading.Lock(), threading.RLock()
        self._reducer: threading.Thread | None = None

    def tile(self, level: int, column: int, row: int, quick: bool = False) -> Tile:
        """A tile covers `TILE * 2**level` px of the image; those at the far edges are smaller.

        With `quick`, a rough tile is given where a sharp one would take long.
        """
        span = TILE << level
        left, top = column * span, row * span
        right, bottom = min(left + span, self.width), min(top + span, self.height)
        if right <= left or bottom <= top:
            raise NotFoundError("that tile lies outside the image")
        box = left, top, right, bottom
        size = math.ceil((right - left) / 2**level), math.ceil((bottom - top) / 2**level)
        try:
            pixels, is_rough = self._sharp(level, box, size, quick), False
        except BusyError:
            pixels, is_rough = self._read(self._stand_in(), box, size), True
        if stretch := self._stretch():
            pixels = brightened(pixels, stretch)
        return Tile(as_jpeg(pixels), is_rough)

    def _read(self, source: Source, box: Box, size: tuple[int, int]) -> Pixels:
        """`source` may be a smaller copy of the image, whose pixels `box` is in."""
        left, right = (edge * source.width / self.width for edge in box[::2])
        top, bottom = (edge * source.height / self.height for edge in box[1::2])
        return source.read((left, top, right, bottom), size)

    def _sharp(self, level: int, box: Box, size: tuple[int, int], quick: bool) -> Pixels:
        if not 0 < self._overview_level <= level:
            with self._decoded.open(self._path, wait=not quick) as source:
                return self._read(source, box, size)
        if quick and self._is_raster and not self._overview and self._is_being_reduced():
            raise BusyError
        return self._read(self._reduced(wait=not quick), box, size)

    def _reduced(self, wait: bool = True) -> Source:
        with self._reducing:
            factor = 2**self._overview_level
            if not self._overview and not self._is_raster:
                self._overview = reduced_jpeg(self._path, factor)
            if not self._overview and self._is_raster:
                # Opened afresh, so that near tiles need not wait for it.
                pixels = read_whole(open_image(self._path), 1 / factor)
                self._overview = Picture(Image.fromarray(pixels))
            if not self._overview:
                with self._decoded.open(self._path, wait) as source:
                    self._overview = Picture(Image.fromarray(read_whole(source, 1 / factor)))
            return self._overview

    def _is_being_reduced(self) -> bool:
        """Starts on the overview. If that fails, the next request meets the error itself."""

        def reduce() -> None:
            with suppress(ScalecountError, OSError):
                self._reduced()

        with self._preparing:
            if not self._reducer:
                self._stand_in()
                self._reducer = threading.Thread(target=reduce, daemon=True)
                self._reducer.start()
                return True
            return self._reducer.is_alive()

    def _stand_in(self) -> Source:
        """The whole image, small."""
        if not self._is_raster:
            return self._reduced(wait=False)
        with self._preparing:
            self._sample = self._sample or sampled_raster(self._path)
            return self._sample

    def _stretch(self) -> Stretch | None:
        """One for the whole image, so that tiles agree."""
        with self._preparing:
            if not self._stretches:
                stretch = None
                if is_deep(self._path):
                    whole = self._stand_in() if self._is_raster else self._reduced()
                    zoom = min(1, TILE / max(whole.width, whole.height))
                    stretch = display_stretch(read_whole(whole, zoom))
                self._stretches.append(stretch)
            return self._stretches[0]


@cached(LRUCache(3), lambda path, decoded: (path, version_of(path), decoded), threading.Lock())
def view_of(path: Path, decoded: DecodedImages) -> TilePyramid:
    return TilePyramid(path, decoded)
