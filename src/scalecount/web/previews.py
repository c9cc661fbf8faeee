"""Small copies of large images, made without decoding every pixel."""

import math
import warnings
from pathlib import Path

import rasterio
from affine import Affine
from PIL import Image
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader

from scalecount.images.gdal import open_dataset, reading
from scalecount.images.opening import open_image
from scalecount.images.picture import Picture, picture_from_pil
from scalecount.images.source import read_whole

_SIDE = 1024
_MOST_DECODED_PIXELS = 50_000_000


def open_raster(path: Path) -> DatasetReader:
    """A served raster, which is a TIFF or else a JPEG 2000."""
    with path.open("rb") as file:
        is_tiff = file.read(2) in (b"II", b"MM")
    return open_dataset(path, "GTiff" if is_tiff else "JP2OpenJPEG")


def _affordable_shape(file: DatasetReader) -> tuple[int, int]:
    """A sample from a compressed block costs the whole block, so there may be few of them."""
    zoom = min(1, _SIDE / max(file.shape))
    block_rows, block_columns = file.block_shapes[0]

    def shape() -> tuple[int, int]:
        return math.ceil(file.height * zoom), math.ceil(file.width * zoom)

    def decoded() -> int:
        rows, columns = shape()
        return min(rows * block_rows, file.height) * min(columns * block_columns, file.width)

    if file.compression and not file.overviews(1):
        while decoded() > _MOST_DECODED_PIXELS and max(shape()) > 16:
            zoom *= 0.9
    return shape()


def sampled_raster(path: Path) -> Picture:
    """A grid of single pixels: rough, but quick at any size."""
    # Direct reading takes single pixels from an uncompressed TIFF, where it would take blocks.
    with rasterio.Env(GTIFF_DIRECT_IO=True), reading(path), open_raster(path) as file:
        rows, columns = _affordable_shape(file)
        samples = file.read(out_shape=(file.count, rows, columns))
        # As a raster of the same kind, the samples get the colours that the tiles will have.
        kind = {"count": file.count, "dtype": samples.dtype, "nodata": file.nodata}
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(
                "", "w+", "MEM", columns, rows, transform=Affine.identity(), **kind
            ) as copy,
        ):
            copy.write(samples)
            copy.colorinterp = file.colorinterp
            if file.colorinterp[0].name == "palette":
                copy.write_colormap(1, file.colormap(1))
            return Picture(Image.fromarray(read_whole(open_image(copy), 1)))


def reduced_jpeg(path: Path, factor: int) -> Picture | None:
    """JPEG can be decoded at a half, a quarter or an eighth. None for other formats."""
    with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        if image.format not in ("JPEG", "MPO"):
            return None
        image.draft("RGB", (max(1, image.width // factor), max(1, image.height // factor)))
        return picture_from_pil(image, name=str(path))
