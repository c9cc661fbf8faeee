"""The density as a GeoTIFF whose cells sum to the count, with a band for each name."""

import math
import warnings
from pathlib import Path

from scalecount.images.signature import SIGNATURE
from scalecount.outputs.sink import PictureSink
from scalecount.tally import Tally

MOST_CELLS = 4096**2


def _write_density(path: Path, tally: Tally) -> None:
    """One cell for each pixel, or for several where the image has more than `MOST_CELLS`."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    step = math.ceil(math.sqrt(math.prod(tally.shape) / MOST_CELLS))
    height, width = (math.ceil(side / step) for side in tally.shape)
    transform = None
    if place := tally.view.georeference:
        transform = place.zoomed(width / tally.shape[1], height / tally.shape[0]).transform
    layout = {
        "count": len(tally.by_object),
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
            "GTiff", width, height, crs=tally.crs, transform=transform, **layout
        ) as file:
            file.update_tags(TIFFTAG_SOFTWARE=SIGNATURE)
            for band, (name, part) in enumerate(tally.by_object.items(), 1):
                file.write(part.density((height, width)), band)
                file.set_band_description(band, f"{name} per cell")
                if part.doubts:
                    file.update_tags(band, DOUBTS=" ".join(part.doubts))
        path.write_bytes(content.getbuffer())


class DensityRaster(PictureSink):
    def draw(self, tally: Tally, target: Path) -> None:
        _write_density(target, tally)
