"""How the time to read a dataset grows with its size.

Usage: python benchmarks/labels.py
It draws its own datasets in a temporary folder, and prints the processor time of reading each.
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
import shapely
from PIL import Image

from scalecount.georeference import LONGITUDE_LATITUDE, reproject
from scalecount.labels.dataset import read_dataset

UTM = "EPSG:32611"
TILE = 64
"""A tile's side, in pixels and in metres."""
PER_TILE = 50


def draw_tiles(folder: Path, count: int) -> int:
    """A square of GeoTIFF tiles under one GeoJSON file of crowns. Returns how many objects."""
    rng, centres = np.random.default_rng(0), []
    for number in range(count):
        row, column = divmod(number, round(count**0.5))
        west, north = 400_000 + TILE * column, 3_760_000 - TILE * row
        place = rasterio.Affine(1, 0, west, 0, -1, north)
        path = folder / f"{number}.tif"
        with rasterio.open(path, "w", "GTiff", TILE, TILE, 3, UTM, place, "uint8") as file:
            file.write(np.zeros((3, TILE, TILE), np.uint8))
        centres += list((west, north) + rng.uniform(4, TILE - 4, (PER_TILE, 2)) * (1, -1))
    crowns = shapely.buffer(shapely.points(centres), 2, quad_segs=2)
    crowns = shapely.transform(crowns, lambda xy: reproject(xy, UTM, LONGITUDE_LATITUDE))
    features = [{"type": "Feature", "geometry": crown.__geo_interface__} for crown in crowns]
    collection = {"type": "FeatureCollection", "features": features}
    (folder / "crowns.geojson").write_text(json.dumps(collection))
    return len(features)


def draw_namesakes(folder: Path, count: int) -> int:
    """`images/N/frame.png` with `labels/N/frame.txt`. Returns how many objects."""
    for number in range(count):
        for kind in ("images", "labels"):
            (folder / kind / str(number)).mkdir(parents=True)
        Image.new("RGB", (16, 16)).save(folder / "images" / str(number) / "frame.png")
        (folder / "labels" / str(number) / "frame.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    return count


def seconds(draw: Callable[[Path, int], int], count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        objects = draw(Path(folder), count)
        started = time.process_time()
        images = read_dataset(Path(folder)).images
        spent = time.process_time() - started
    assert (len(images), sum(len(image.points) for image in images)) == (count, objects)
    return spent


if __name__ == "__main__":
    seconds(draw_tiles, 4)  # Imports what reading needs.
    for count in (64, 256, 625):
        print(f"one vector file over {count} tiles: {seconds(draw_tiles, count):.2f} s")
    for count in (300, 1000, 3000):
        print(f"one image name in {count} folders: {seconds(draw_namesakes, count):.2f} s")
