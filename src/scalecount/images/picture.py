"""Pictures, which are decoded whole: files, PIL images and arrays."""

import struct
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from scalecount.errors import InputError, one_line
from scalecount.georeference import Georeference
from scalecount.images.bands import check_bands
from scalecount.images.deep import deep_values
from scalecount.images.depth import SAMPLE_SIDE, Stretch, sampled
from scalecount.images.fill import Fill, find_fills, is_black_or_white, without_fills
from scalecount.images.sidecars import sidecars
from scalecount.images.source import GREY, Box, Pixels, pixel_indices

MOST_PIXELS = 250_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "TIFF", "PPM", "JPEG2000")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
"""Further images in a JPEG or HEIC file are previews and depth maps, so they are not frames."""
_GDAL_DRIVERS = {
    **{name: name for name in ("JPEG", "PNG", "WEBP", "BMP", "GIF")},
    "MPO": "JPEG",
    "TIFF": "GTiff",
}
_MOST_BANDS_FIRST = 16
"""An array with so few rows, and more bands than rows, has its axes in rasterio's order."""

# Pillow's own guard refuses at twice this setting, which is below our limit by default.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS // 2)

_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What sets each EXIF orientation upright. `exif_transpose` also rewrites tags, which can fail."""
_TOO_LARGE = (
    f"larger than the limit of {MOST_PIXELS // 10**6} megapixels for a picture; "
    "save it as a TIFF, which is streamed"
)


class Picture:
    """An RGB image in memory, with the mask of its opaque pixels if it has any others."""

    def __init__(
        self,
        image: Image.Image,
        opaque: NDArray[np.bool_] | None = None,
        georeference: Georeference | None = None,
        pixel_aspect: float = 1.0,
    ) -> None:
        self._image, self._opaque, self.georeference = image, opaque, georeference
        self.width, self.height = image.size
        self.pixel_aspect = pixel_aspect

    @cached_property
    def _fills(self) -> list[Fill]:
        """A black or white margin. It holds no points, and its pixels are left as they are."""
        if not _has_plain_corner(self._image):
            return []
        size = min(self.width, SAMPLE_SIDE), min(self.height, SAMPLE_SIDE)
        values = np.atleast_3d(np.asarray(self._image.resize(size, Image.Resampling.NEAREST)))
        return find_fills(values, np.ones(size[::-1], bool), is_map=False)

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        rows, columns = pixel_indices(self, points)
        held = np.ones(len(points), bool) if self._opaque is None else self._opaque[rows, columns]
        for fill in self._fills:
            near = fill.reaches((rows + 0.5) / self.height, (columns + 0.5) / self.width)
            if places := np.column_stack([columns, rows])[near].tolist():
                values = np.reshape(list(map(self._image.getpixel, places)), (len(places), -1))
                held[near] &= ~fill.matches(values)
        return held

    def read(self, box: Box, size: tuple[int, int]) -> Pixels:
        return np.asarray(self._image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2))


def _has_plain_corner(image: Image.Image) -> bool:
    corners = product((0, image.width - 1), (0, image.height - 1))
    return any(is_black_or_white(image.getpixel(corner)) for corner in corners)


def _damaged(name: Path | str, error: Exception) -> InputError:
    return InputError(f"{name}: damaged or truncated ({one_line(error)})")


def _with_band_axis(array: NDArray[Any], bands: Sequence[int] | None) -> NDArray[Any]:
    """The array as (H, W, C), or an error that says why it is no image."""
    values = array[..., None] if array.ndim == 2 else array
    this = f"this one is {array.dtype} {array.shape}"
    if values.ndim != 3 or not values.size or values.dtype.kind not in "buif":
        raise InputError(
            "an image array must hold numbers, shaped (height, width) or (height, width, bands); "
            + this
        )
    height, width, count = values.shape
    if count > 4 and height < count and height <= _MOST_BANDS_FIRST:
        raise InputError(
            f"an image array has its bands last, but {this}; use numpy.moveaxis(array, 0, -1)"
        )
    if count > 4 and not bands:
        raise InputError(f"an array of more than four bands needs `bands` to choose some; {this}")
    if height * width > MOST_PIXELS:
        raise InputError(f"the array is {_TOO_LARGE}")
    return values


def picture_from_array(
    array: NDArray[Any],
    bands: Sequence[int] | None = None,
    name: str = "image",
    is_map: bool = False,
) -> Picture:
    """`array` is (H, W) or (H, W, C), of any number type, and may be masked.

    Up to four bands are grey, grey and alpha, RGB or RGBA, unless `bands` chooses others.
    """
    values = _with_band_axis(array, bands)
    count = values.shape[2]
    check_bands(bands, count, name)
    chosen = values[..., np.subtract(bands, 1)] if bands else values[..., : 3 if count > 2 else 1]
    colours = np.ma.getdata(chosen)
    opaque = np.isfinite(colours).all(axis=2)
    if np.ma.is_masked(chosen):
        opaque &= ~np.ma.getmaskarray(chosen).all(axis=2)
    if count in (2, 4) and count not in (bands or ()):
        opaque &= np.ma.getdata(values)[..., -1] > 0
    stretch = Stretch(0, 255)
    if is_map or colours.dtype != np.uint8:
        sample, valid = sampled(colours), sampled(opaque)
        fills = find_fills(sample, valid, is_map)
        stretch = Stretch.fitted(sample[without_fills(fills, sample, valid)])
        opaque = without_fills(fills, colours, opaque)
    pixels = stretch(colours)
    if not opaque.all():
        pixels = np.where(opaque[..., None], pixels, np.uint8(GREY))
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
    return Picture(image, None if opaque.all() else opaque)


def picture_from_pil(
    image: Image.Image,
    bands: Sequence[int] | None = None,
    name: str = "image",
    is_map: bool = False,
) -> Picture:
    if image.width * image.height > MOST_PIXELS:
        raise InputError(f"{name}: {_TOO_LARGE}")
    if not image.width * image.height:
        raise InputError(f"{name}: has no pixels")
    try:
        if deep := deep_values(image):
            values, copy = deep
            # OpenCV sets a TIFF upright itself.
            orientation = 1 if image.format == "TIFF" else _orientation(copy)
            return picture_from_array(_upright(values, orientation), bands, name, is_map)
        image.load()
        if (turn := _TURNS.get(_orientation(image))) is not None:
            image = image.transpose(turn)
        if image.has_transparency_data and not image.mode.startswith(("I", "F")):
            image = image.convert("RGBA")
        elif not image.mode.startswith(("I", "F")):
            image = image if image.mode == "RGB" else image.convert("RGB")
            if not bands and not (is_map and _has_plain_corner(image)):
                return Picture(image)
        return picture_from_array(np.asarray(image), bands, name, is_map)
    except _DAMAGE as error:
        raise _damaged(name, error) from error


def _upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """What `_TURNS` does to an image, for an array."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    down, across = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return values[:: -1 if down else 1, :: -1 if across else 1]


def _orientation(image: Image.Image) -> int:
    """Upright where the EXIF cannot be read."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (*_DAMAGE, TypeError):
        return 1


def _load_heif_decoder(path: Path) -> None:
    """Only for a file that may need it, since it takes time to import."""
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp" and "HEIF" not in Image.OPEN:
            from pi_heif.as_plugin import register_heif_opener

            register_heif_opener()


def _identify(path: Path) -> Image.Image:
    Image.init()
    try:
        _load_heif_decoder(path)
        with warnings.catch_warnings(action="ignore"):
            return Image.open(path, formats=[known for known in FORMATS if known in Image.OPEN])
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image, or not in a format that can be read") from error
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def open_picture(path: Path, bands: Sequence[int] | None = None, frame: int = 0) -> Picture:
    """`frame` picks one of the file's images, from 0."""
    place = picture_georeference(path)
    with _identify(path) as image:
        try:
            if frame:
                image.seek(frame)
        except _DAMAGE as error:
            raise _damaged(path, error) from error
        picture = picture_from_pil(image, bands, str(path), place is not None)
    if place:
        picture.georeference, picture.pixel_aspect = place, place.pixel_aspect
    return picture


def picture_georeference(path: Path) -> Georeference | None:
    """Where the upright picture lies, from the files beside it or from a turned TIFF's tags."""
    if not sidecars(path) and path.suffix.lower() not in (".tif", ".tiff"):
        return None
    with _identify(path) as image:
        driver, orientation = _GDAL_DRIVERS.get(image.format or ""), _orientation(image)
    if not driver:
        return None
    from scalecount.images.gdal import open_dataset
    from scalecount.images.placing import read_georeference

    with open_dataset(path, driver) as dataset:
        return read_georeference(dataset, str(path), orientation)


def frame_count(path: Path) -> int:
    """The frames of an animated picture; 1 for any other."""
    with _identify(path) as image:
        try:
            return getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
        except (*_DAMAGE, IndexError) as error:
            raise _damaged(path, error) from error


def picture_size(path: Path) -> tuple[int, int]:
    """Upright width and height, from the header where the format allows."""
    with _identify(path) as image:
        turned = _orientation(image) in (5, 6, 7, 8)
        # Pillow already reports a TIFF's size upright.
        return image.size[::-1] if turned and image.format != "TIFF" else image.size
