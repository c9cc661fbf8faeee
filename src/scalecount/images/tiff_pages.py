"""The pages of a TIFF.

A TIFF is a chain of directories, each with one image. A directory may be a page, one colour
channel of a page, or a smaller copy of a page: an overview or a thumbnail.
"""

import re
import warnings
from functools import lru_cache
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import DatasetReader

from scalecount.errors import ScalecountWarning
from scalecount.images.gdal import open_dataset, reading
from scalecount.images.picture import MOST_PIXELS
from scalecount.images.raster import Raster
from scalecount.versions import version_of

Page = tuple[int, ...]
"""The directories, numbered from 0, that hold a page's channels. Most pages have one."""
Size = tuple[int, int]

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
    bands = "".join(f'<VRTRasterBand dataType="{kind}">{each}</VRTRasterBand>' for each in sources)
    return open_dataset(path, "VRT", f"<VRTDataset {size}>{bands}</VRTDataset>")


def _channel_pages(description: str, directories: list[int]) -> list[Page] | None:
    """Grey directories grouped into pages, if ImageJ's or OME's description calls them channels."""
    fields = dict(re.findall(r'(\w+)="?(\w+)', description))
    try:
        if description.startswith("ImageJ="):
            shape, axis = [-1, int(fields["channels"])], 1
        else:
            slowest_first = fields["DimensionOrder"][:1:-1]
            shape = [int(fields[f"Size{name}"]) for name in slowest_first]
            axis = slowest_first.index("C")
        grid = np.moveaxis(np.reshape(directories, shape), axis, -1)
    except (KeyError, ValueError):  # It is neither's, or does not describe this file.
        return None
    return [tuple(page) for page in grid.reshape(-1, grid.shape[-1]).tolist()]


def _is_copy(path: Path, sizes: dict[int, Size], small: int, large: int) -> bool:
    """Whether one directory is the other at half its size or less."""
    (width, height), (full_width, full_height) = sizes[small], sizes[large]
    if width > full_width / 2 + 1 or height > full_height / 2 + 1:
        return False
    if full_width * full_height > MOST_PIXELS:  # A scanned slide, too large to compare.
        return True
    glances = [
        Raster(open_page(path, (each,)), str(path)).read((0, 0, *sizes[each]), _GLANCE)
        for each in (small, large)
    ]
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
def _pages(path: Path, version: object) -> list[Page]:
    with open_dataset(path, "GTiff") as file, reading(path):
        listing = " ".join(file.tags(ns="SUBDATASETS").values())
        description, grey = file.tags().get("TIFFTAG_IMAGEDESCRIPTION", ""), file.count == 1
    found = re.findall(r"Page (\d+) \((\d+)P x (\d+)L", listing)
    sizes = {int(number) - 1: (int(width), int(height)) for number, width, height in found}
    stated = re.match(r"ImageJ=.*\nimages=(\d+)", description)
    if stated and int(stated[1]) > max(1, len(sizes)):
        message = f"{path}: only {len(sizes) or 1} of its {stated[1]} images can be read"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    directories = _without_copies(path, dict(sorted(sizes.items()))) or [0]
    grouped = _channel_pages(description, directories) if grey else None
    return grouped or [(directory,) for directory in directories]


def tiff_pages(path: Path) -> list[Page]:
    """Remembered while the file stays the same, since a stack is opened once for each page."""
    return _pages(path, version_of(path))
