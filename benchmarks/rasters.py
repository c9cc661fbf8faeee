"""Time and memory of counting trees in rasters of growing size.

Usage: python benchmarks/rasters.py MEGAPIXELS... [--metres 0.15] [OPTION OF COUNT]...
Each raster repeats the drawn example, and takes about 0.3 MB a megapixel in the temporary folder.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from timing import cold

EXAMPLE = Path(__file__).parents[1] / "examples" / "town.tif"
BLOCK = 512


def draw(path: Path, megapixels: float, metres: float) -> float:
    """A tiled, JPEG-compressed GeoTIFF without overviews. Returns its true megapixels."""
    side = BLOCK * round(math.sqrt(megapixels * 1e6) / BLOCK)
    with rasterio.open(EXAMPLE) as file:
        shape = [round(length * file.res[0] / metres) for length in file.shape]
        town, crs, (left, _, _, top) = file.read(out_shape=(3, *shape)), file.crs, file.bounds
    place = rasterio.Affine(metres, 0, left, 0, -metres, top)
    options = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "bigtiff": "yes"}
    with rasterio.open(path, "w", "GTiff", side, side, 3, crs, place, "uint8", **options) as file:
        for row in range(0, side, BLOCK):
            band = town.take(np.arange(row, row + BLOCK), 1, mode="wrap")
            band = band.take(np.arange(side), 2, mode="wrap")
            file.write(band, window=((row, row + BLOCK), (0, side)))
    return side**2 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megapixels", type=float, nargs="+")
    parser.add_argument("--metres", type=float, default=0.15, help="the side of a pixel")
    given, options = parser.parse_known_args()
    for asked in given.megapixels:
        with tempfile.TemporaryDirectory() as folder:
            megapixels = draw(raster := Path(folder, "town.tif"), asked, given.metres)
            command = "-m", "scalecount", "count", str(raster), "-m", "trees", *options
            seconds, memory = cold(*command)
        rate = megapixels / seconds
        print(f"{megapixels:.0f} MP: {seconds:.1f} s, {rate:.1f} MP/s, {memory:.0f} MB", flush=True)
