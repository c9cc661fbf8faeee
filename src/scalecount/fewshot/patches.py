"""Examples as squares of pixels around their boxes, and the file that keeps them."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ModelError
from scalecount.images.source import GREY, Pixels, Source, read_zoomed

PATCHES_FILE = "patches.npz"
FORMAT_VERSION = 1
PATCH = 96
"""A patch's side. Of a larger box, only the middle is seen."""
MOST_PATCHES = 32
_MOST_BYTES = 2 * MOST_PATCHES * 3 * PATCH**2


class Patches(NamedTuple):
    pixels: Pixels
    """(K, PATCH, PATCH, 3), each with its box in the middle."""
    sides: NDArray[np.float32]
    """(K, 2) the boxes' widths and heights in those pixels."""
    zoom: float = 1
    """What made the boxes that size. Images are counted at the same zoom..."""
    size_m: float = 0
    """...unless they and the examples have a size on the ground."""
    name: str = ""
    """What a user's examples show. Those from training have none."""

    @classmethod
    def blank(cls) -> "Patches":
        return cls(np.full((1, PATCH, PATCH, 3), GREY, np.uint8), np.ones((1, 2), np.float32))

    @classmethod
    def cut(cls, boxes: Sequence[tuple[Source, NDArray[np.float64], float]]) -> "Patches":
        """From images, each with a box (left, top, right, bottom) and the zoom to cut it at."""
        pixels, sides = [], []
        for source, box, zoom in boxes:
            left, top = (round(v) - PATCH // 2 for v in (box[:2] + box[2:]) / 2 * zoom)
            pixels.append(read_zoomed(source, zoom, (left, top, left + PATCH, top + PATCH)))
            sides.append((box[2:] - box[:2]) * zoom)
        return cls(np.stack(pixels), np.array(sides, np.float32))

    def to_bytes(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), format_version=FORMAT_VERSION, **self._asdict())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> "Patches":
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as stored:
                if sum(entry.file_size for entry in stored.zip.infolist()) > _MOST_BYTES:
                    raise ModelError(f"{name}: holds more than {MOST_PATCHES} examples")
                if stored["format_version"] > FORMAT_VERSION:
                    raise ModelError(f"{name}: written by a later release; upgrade scalecount")
                sides = stored["sides"].astype(np.float32).reshape(-1, 2)
                pixels = stored["pixels"].astype(np.uint8).reshape(len(sides), PATCH, PATCH, 3)
                zoom, size_m = float(stored["zoom"]), float(stored["size_m"])
                patches = cls(pixels, sides, zoom, size_m, str(stored["name"]))
        except (
            OSError,
            ValueError,
            TypeError,
            KeyError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ModelError(f"{name}: the examples are damaged") from error
        if not (len(sides) and 0 < patches.zoom <= 16 and 0 <= patches.size_m < np.inf):
            raise ModelError(f"{name}: the examples are damaged")
        return patches
