"""Telling that a part of a TIFF holds only nodata, without decoding it."""

import os
from collections.abc import Callable
from itertools import product
from typing import BinaryIO

import numpy as np
from rasterio.enums import Interleaving, MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

_LEAST_COMPRESSION = 30
"""A block of one value shrinks at least this many times. Larger blocks are not looked at."""
_MOST_REMEMBERED = 256


class EmptyBlocks:
    """Empty blocks are left out of a sparse file, and compress to the same few bytes in others.

    So one block is decoded, and its verdict holds for all that are stored as the same bytes.
    """

    def __init__(self, file: DatasetReader) -> None:
        self._path = os.path.abspath(file.name)
        self._rows, self._columns = file.block_shapes[0]
        self._planes = file.indexes if file.interleaving == Interleaving.band else (1,)
        depth = np.dtype(file.dtypes[0]).itemsize * file.count // len(self._planes)
        self._most_bytes = self._rows * self._columns * depth // _LEAST_COMPRESSION
        self._has_data: dict[tuple[object, ...], bool] = {}

    @classmethod
    def of(cls, file: DatasetReader) -> "EmptyBlocks | None":
        """None unless it is a TIFF on disk whose blocks alone say where there is data."""
        on_disk = file.driver == "GTiff" and file.mode == "r" and os.path.isfile(file.name)
        has_own_mask = file.mask_flag_enums[0] == [MaskFlags.per_dataset]
        return cls(file) if on_disk and not has_own_mask else None

    def _stored(self, file: DatasetReader, raw: BinaryIO, block: str) -> tuple[bytes, ...] | None:
        """A block's bytes in each plane; None if they are too many for an empty block."""
        planes = []
        for plane in self._planes:
            size = int(file.get_tag_item(f"BLOCK_SIZE_{block}", "TIFF", plane) or 0)
            if size > self._most_bytes:
                return None
            raw.seek(int(file.get_tag_item(f"BLOCK_OFFSET_{block}", "TIFF", plane) or 0))
            planes.append(raw.read(size))
        return tuple(planes)

    def cover(
        self, file: DatasetReader, window: Window, has_data: Callable[[Window], bool]
    ) -> bool:
        """Whether every block under `window` is known to be empty. `has_data` decodes one."""
        (top, bottom), (left, right) = window.toranges()
        rows = range(top // self._rows, (bottom - 1) // self._rows + 1)
        columns = range(left // self._columns, (right - 1) // self._columns + 1)
        with open(self._path, "rb") as raw:
            for row, column in product(rows, columns):
                if (stored := self._stored(file, raw, f"{column}_{row}")) is None:
                    return False
                block = file.block_window(1, row, column)
                # A block at the image's edge says nothing about its padding.
                key = (block.width, block.height, *stored)
                if key not in self._has_data:
                    if len(self._has_data) == _MOST_REMEMBERED:
                        self._has_data.clear()
                    self._has_data[key] = has_data(block)
                if self._has_data[key]:
                    return False
        return True
