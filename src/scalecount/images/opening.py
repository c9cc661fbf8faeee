"""Opening whatever a user calls an image."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from scalecount.errors import InputError
from scalecount.georeference import Georeference
from scalecount.images.picture import (
    open_picture,
    picture_from_array,
    picture_from_pil,
    picture_size,
)
from scalecount.images.source import Source

ImageLike = str | os.PathLike[str] | Image.Image | NDArray[Any]

_DRIVERS = {
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "GTiff"),
    b"\0\0\0\x0c": "JP2OpenJPEG",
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


def _raster_driver(path: Path) -> str | None:
    driver = _DRIVERS.get(first_bytes(path)) or _DRIVERS_BY_NAME.get(path.suffix.lower())
    return None if driver == "GTiff" and _is_turned(path) else driver


def open_image(image: ImageLike, bands: Sequence[int] | None = None) -> Source:
    """`bands` names a raster's red, green and blue bands, or its one grey band, from 1."""
    if isinstance(image, Image.Image):
        return picture_from_pil(image)
    if isinstance(image, np.ndarray):
        return picture_from_array(image)
    if not isinstance(image, str | os.PathLike):
        raise InputError(f"expected a path, a PIL image or an array, not {type(image).__name__}")
    if driver := _raster_driver(path := Path(image)):
        from scalecount.images.raster import Raster

        return Raster(path, driver, bands)
    return open_picture(path)


def image_size(path: Path) -> tuple[int, int]:
    """Upright width and height, without decoding."""
    if _raster_driver(path):
        raster = open_image(path)
        return raster.width, raster.height
    return picture_size(path)


def open_georeference(path: Path) -> Georeference | None:
    """Where the image lies, without decoding it."""
    return open_image(path).georeference if _raster_driver(path) else None


def is_raster(path: Path) -> bool:
    """Whether the file is read by window."""
    return bool(_raster_driver(path))
