"""Opening whatever a user calls an image."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from scalecount.errors import InputError
from scalecount.georeference import Georeference
from scalecount.images.picture import (
    frame_count,
    open_picture,
    picture_from_array,
    picture_from_pil,
    picture_georeference,
    picture_size,
)
from scalecount.images.sidecars import sidecars
from scalecount.images.source import Source

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

ImageLike = Union[str, os.PathLike[str], Image.Image, NDArray[Any], "DatasetReader"]

_DRIVERS = {
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "GTiff"),
    **dict.fromkeys((b"\0\0\0\x0c", b"\xff\x4f\xff\x51"), "JP2OpenJPEG"),
}
_DRIVERS_BY_NAME = {".vrt": "VRT", ".img": "HFA"}
"""These can point at other files, so only their own extension opens them."""


def first_bytes(path: Path) -> bytes:
    """The start of a file, or an error that says why there is none."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is {'a folder' if path.is_dir() else 'not a regular file'}")
        with path.open("rb") as file:
            start = file.read(4)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if not start:
        raise InputError(f"{path}: the file is empty")
    return start


def _is_turned(path: Path) -> bool:
    """Whether a TIFF has an orientation tag, which GDAL ignores."""
    tags = Image.Exif()
    try:
        with path.open("rb") as file:
            tags.load_from_fp(file)
            return bool(tags.get(ExifTags.Base.Orientation, 1) > 1)
    except Exception:  # Pillow cannot parse every TIFF; GDAL will report a damaged one.
        return False


def _driver(path: Path) -> str | None:
    return _DRIVERS.get(first_bytes(path)) or _DRIVERS_BY_NAME.get(path.suffix.lower())


def is_tiff(path: Path) -> bool:
    return _driver(path) == "GTiff"


def is_raster(path: Path) -> bool:
    """Whether the file is read by window."""
    driver = _driver(path)
    return bool(driver) and not (driver == "GTiff" and _is_turned(path))


def _open_file(path: Path, bands: Sequence[int] | None, page: int) -> Source:
    if not (driver := _driver(path)):
        return open_picture(path, bands, page)
    from scalecount.images.gdal import open_dataset
    from scalecount.images.raster import Raster
    from scalecount.images.tiff_pages import open_page, tiff_contents

    if driver != "GTiff":
        return Raster(open_dataset(path, driver), str(path), bands)
    directories = tiff_contents(path).pages[page]
    if _is_turned(path):
        return open_picture(path, bands, directories[0])
    opener = partial(open_page, path.absolute(), directories)
    return Raster(open_page(path, directories), str(path), bands, opener)


def _open_dataset(dataset: object, bands: Sequence[int] | None) -> Source:
    from rasterio.io import DatasetReaderBase

    from scalecount.images.raster import Raster

    if not isinstance(dataset, DatasetReaderBase):
        raise InputError(
            "an image must be a path, a PIL image, a NumPy array or an open rasterio dataset, "
            f"not {type(dataset).__name__}"
        )
    return Raster(dataset, dataset.name, bands)


def open_image(image: ImageLike, bands: Sequence[int] | None = None, page: int = 0) -> Source:
    """`bands` names the red, green and blue bands, or the one grey band, from 1.

    `page` picks one of a file's `page_count` pages, from 0.
    """
    if isinstance(image, Image.Image):
        return picture_from_pil(image, bands)
    if isinstance(image, np.ndarray):
        return picture_from_array(image, bands)
    if isinstance(image, str | os.PathLike):
        return _open_file(Path(image), bands, page)
    return _open_dataset(image, bands)


def page_count(path: Path) -> int:
    """How many images the file holds: the pages of a TIFF, or the frames of an animation."""
    if not (driver := _driver(path)):
        return frame_count(path)
    from scalecount.images.tiff_pages import tiff_contents

    return len(tiff_contents(path).pages) if driver == "GTiff" else 1


def pages_are_sequence(path: Path) -> bool:
    """Whether the pages show the same things again, so that their counts cannot be added up.

    True of a z or time stack and of an animation; false of separate pages and stage positions.
    """
    if not (driver := _driver(path)):
        return frame_count(path) > 1
    from scalecount.images.tiff_pages import tiff_contents

    return driver == "GTiff" and tiff_contents(path).is_sequence


def image_size(path: Path) -> tuple[int, int]:
    """Upright width and height, without decoding."""
    if is_raster(path):
        raster = open_image(path)
        return raster.width, raster.height
    return picture_size(path)


def open_georeference(path: Path) -> Georeference | None:
    """Where the image lies, without decoding it."""
    return open_image(path).georeference if is_raster(path) else picture_georeference(path)


def files_read(path: Path) -> list[Path]:
    """The file, its sidecars, and the tiles of a VRT with theirs. It never fails."""
    found: dict[str, Path] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if (real := os.path.realpath(file)) not in found:
            found[real] = file
            found |= {os.path.realpath(sidecar): sidecar for sidecar in sidecars(file)}
            if file.suffix.lower() in _DRIVERS_BY_NAME:
                waiting += _named_in(file)
    return list(found.values())


def _named_in(path: Path) -> list[Path]:
    from scalecount.images.gdal import open_dataset

    try:
        first_bytes(path)
        with open_dataset(path, _DRIVERS_BY_NAME[path.suffix.lower()]) as dataset:
            return [Path(name) for name in dataset.files]
    except InputError:  # Counting it will say why.
        return []
