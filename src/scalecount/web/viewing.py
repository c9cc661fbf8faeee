"""Square JPEG tiles of an image, at each power of two, for the page to draw."""

import io
import math
import threading
from functools import lru_cache
from pathlib import Path

from PIL import Image
from starlette.exceptions import HTTPException

from scalecount.images.opening import open_image
from scalecount.images.picture import Picture
from scalecount.images.source import Source, read_whole

TILE = 512
_OVERVIEW_PIXELS = 20_000_000
_opening = threading.Lock()


class View:
    """An open image. A large one keeps a reduced copy, so that far views read it only once."""

    def __init__(self, path: Path) -> None:
        self.source = open_image(path)
        excess = self.source.width * self.source.height / _OVERVIEW_PIXELS
        self._overview_level = max(0, math.ceil(math.log(excess, 4)))
        self._overview: Source | None = None
        self._reducing = threading.Lock()

    def _source_for(self, level: int) -> Source:
        if not 0 < self._overview_level <= level:
            return self.source
        with self._reducing:
            if self._overview is None:
                pixels = read_whole(self.source, 0.5**self._overview_level)
                self._overview = Picture(Image.fromarray(pixels))
            return self._overview

    def tile(self, level: int, column: int, row: int) -> bytes:
        """A tile covers `TILE * 2**level` px of the image; those at the far edges are smaller."""
        span, width, height = TILE << level, self.source.width, self.source.height
        left, top = column * span, row * span
        right, bottom = min(left + span, width), min(top + span, height)
        if right <= left or bottom <= top:
            raise HTTPException(404, "that tile lies outside the image")
        source = self._source_for(level)
        x0, x1 = (edge * source.width / width for edge in (left, right))
        y0, y1 = (edge * source.height / height for edge in (top, bottom))
        size = math.ceil((right - left) / 2**level), math.ceil((bottom - top) / 2**level)
        buffer = io.BytesIO()
        Image.fromarray(source.read((x0, y0, x1, y1), size)).save(buffer, "JPEG", quality=90)
        return buffer.getvalue()


@lru_cache(3)
def _view(path: Path, written: int) -> View:
    return View(path)


def view_of(path: Path) -> View:
    with _opening:
        return _view(path, path.stat().st_mtime_ns)
