"""The pages of a TIFF.

A TIFF is a chain of directories, each with one image. A directory may be a page, one colour
channel of a page, or a smaller copy of a page: an overview or a thumbnail.
"""

import re
import warnings
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import DatasetReader

from scalecount.errors import ScalecountWarning
from scalecount.images.gdal import open_dataset, reading
from scalecount.images.picture import MOST_PIXELS
from scalecount.images.raster import Raster
from scalecount.images.tiff_stacks import Stack, read_stacks
from scalecount.versions import version_of

Page = tuple[int, ...]
"""The directories, numbered from 0, that hold a page's channels. Most pages have one."""
Size = tuple[int, int]


class Contents(NamedTuple):
    pages: list[Page]
    is_sequence: bool
    """Whether they are the slices or times of a stack."""
    channel_names: tuple[str, ...]


_GLANCE = (32, 32)
_MOST_DIFFERENCE = 32
"""Shrunk to `_GLANCE`, a copy differs from its page by fewer grey levels than this, everywhere."""


def _gdal_name(path: Path, directory: int) -> str:
    return f"GTIFF_DIR:{directory + 1}:{path.absolute()}"


def open_page(path: Path, page: Page) -> DatasetReader:
    """The page as one dataset, with its channels as bands."""
    first = open_dataset(path, "GTiff", _gdal_name(path, page[0]) if page[0] else None)
    if len(page) == 1:
        return first
    with first:
        size = f'rasterXSize="{first.width}" rasterYSize="{first.height}"'
        kind = typename_fwd[dtype_rev[first.dtypes[0]]]
    sources = [
        f"<SimpleSource><SourceFilename>{escape(_gdal_name(path, directory))}</SourceFilename>"
        "</SimpleSource>"
        for directory in page
    ]
    if len(sources) == 2:  # Two channels are red and green, as ImageJ shows them.
        sources.append("")
    for at, name in enumerate(tiff_contents(path).channel_names[: len(page)]):
        sources[at] += f"<Description>{escape(name)}</Description>"
    bands = "".join(f'<VRTRasterBand dataType="{kind}">{each}</VRTRasterBand>' for each in sources)
    return open_dataset(path, "VRT", f"<VRTDataset {size}>{bands}</VRTDataset>")


def _with_channels(stacks: list[Stack], sizes: dict[int, Size]) -> list[Page]:
    """The pages whose channels are all there."""
    groups = (group for stack in stacks for group in stack.channel_groups())
    return [group for group in groups if all(directory in sizes for directory in group)]


def _is_copy(path: Path, sizes: dict[int, Size], small: int, large: int) -> bool:
    """Whether one directory is the other at half its size or less."""
    (width, height), (full_width, full_height) = sizes[small], sizes[large]
    if width > full_width / 2 + 1 or height > full_height / 2 + 1:
        return False
    if full_width * full_height > MOST_PIXELS:  # A scanned slide, too large to compare.
        return True
    glances = []
    for each in (small, large):
        with open_page(path, (each,)) as file:
            glances.append(Raster(file, str(path)).read((0, 0, *sizes[each]), _GLANCE))
    return bool(np.abs(glances[0].astype(int) - glances[1]).max() < _MOST_DIFFERENCE)


def _without_copies(path: Path, sizes: dict[int, Size]) -> list[int]:
    """GDAL leaves out the copies that are marked as such, but not every writer marks them."""
    kept: list[int] = []
    for directory in sizes:
        if kept and _is_copy(path, sizes, kept[-1], directory):
            kept[-1] = directory
        elif not kept or not _is_copy(path, sizes, directory, kept[-1]):
            kept.append(directory)
    return kept


@lru_cache(maxsize=16)
def _contents(path: Path, version: object) -> Contents:
    with open_dataset(path, "GTiff") as file, reading(path):
        listing, grey = " ".join(file.tags(ns="SUBDATASETS").values()), file.count == 1
        described = "TIFFTAG_IMAGEDESCRIPTION" in file.tags()
    found = re.findall(r"Page (\d+) \((\d+)P x (\d+)L", listing)
    sizes = {int(number) - 1: (int(width), int(height)) for number, width, height in found}
    stacks = read_stacks(path) if sizes or described else []
    stated = sum(stack.directories.size for stack in stacks)
    if stated > max(1, len(sizes)) and any((stack.directories < 0).any() for stack in stacks):
        message = f"{path}: only {len(sizes) or 1} of its {stated} images can be read"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    pages = _with_channels(stacks, sizes) if grey else []
    grouped = {directory for page in pages for directory in page}
    directories = _without_copies(path, dict(sorted(sizes.items()))) or [0]
    pages = sorted(pages + [(each,) for each in directories if each not in grouped])
    return Contents(
        pages,
        len(pages) > 1 and any(stack.is_sequence for stack in stacks),
        stacks[0].channel_names if stacks else (),
    )


def tiff_contents(path: Path) -> Contents:
    """Remembered while the file stays the same, since a stack is opened once for each page."""
    return _contents(path, version_of(path))
