"""The density as a GeoTIFF whose cells sum to the count, with a band for each name."""

import math
import warnings
from pathlib import Path

from scalecount.images.signature import SIGNATURE
from scalecount.result import Result

MOST_CELLS = 4096**2


def write_density(path: Path, result: Result) -> None:
    """One cell for each pixel, or for several where the image has more than `MOST_CELLS`."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    step = math.ceil(math.sqrt(math.prod(result.shape) / MOST_CELLS))
    height, width = (math.ceil(side / step) for side in result.shape)
    transform = None
    if place := result.georeference:
        transform = place.zoomed(width / result.shape[1], height / result.shape[0]).transform
    layout = {
        "count": len(result.by_object),
        "dtype": "float32",
        "tiled": True,
        "compress": "deflate",
    }
    # GDAL does not report a full disk, so it writes to memory.
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        MemoryFile() as content,
    ):
        with content.open(
            "GTiff", width, height, crs=result.crs, transform=transform, **layout
        ) as file:
            file.update_tags(TIFFTAG_SOFTWARE=SIGNATURE)
            for band, (name, part) in enumerate(result.by_object.items(), 1):
                file.write(part.density((height, width)), band)
                file.set_band_description(band, f"{name} per cell")
        path.write_bytes(content.getbuffer())
