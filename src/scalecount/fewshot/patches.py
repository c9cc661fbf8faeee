"""Examples as squares of pixels around their boxes, and the file that keeps their features."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import ModelError
from scalecount.images.source import GREY, Pixels, Source, read_zoomed
from scalecount.migrations.patches import stored_kernels

PATCHES_FILE = "patches.npz"
FORMAT_VERSION = 2
PATCH = 96
"""A patch's side. Of a larger box, only the middle is seen."""
MOST_PATCHES = 32
_MOST_BYTES = 2**24


class Patches(NamedTuple):
    """They are a user's pixels, so they are never stored."""

    pixels: Pixels
    """(K, PATCH, PATCH, 3), each with its box in the middle."""
    sides: NDArray[np.float32]
    """(K, 2) the boxes' widths and heights in those pixels."""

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


class PatchFeatures(NamedTuple):
    kernels: NDArray[np.float32]
    """(K, C, pool, pool) features, pooled over each patch's box."""
    zoom: float = 1
    """What the patches were cut at. Images are counted at the same zoom..."""
    size_m: float = 0
    """...unless they and the examples have a size on the ground."""
    name: str = ""
    """What a user's examples show. Those from training have none."""

    def to_bytes(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), format_version=FORMAT_VERSION, **self._asdict())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> "PatchFeatures":
        damaged = ModelError(f"{name}: the examples are damaged")
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as stored:
                if sum(entry.file_size for entry in stored.zip.infolist()) > _MOST_BYTES:
                    raise ModelError(f"{name}: holds more than {MOST_PATCHES} examples")
                if stored["format_version"] > FORMAT_VERSION:
                    raise ModelError(f"{name}: written by a later release; upgrade scalecount")
                kernels = stored_kernels(stored).astype(np.float32)
                zoom, size_m = float(stored["zoom"]), float(stored["size_m"])
                features = cls(kernels, zoom, size_m, str(stored["name"]))
        except (
            OSError,
            ValueError,
            TypeError,
            KeyError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise damaged from error
        if kernels.ndim != 4 or not 0 < len(kernels) <= MOST_PATCHES:
            raise damaged
        if not (np.isfinite(kernels).all() and 0 < zoom <= 16 and 0 <= size_m < np.inf):
            raise damaged
        return features
