"""How the cost of zones and of nodata grows. Times are CPU seconds, with one thread.

Usage: python benchmarks/growth.py
"""

import json
import math
import tempfile
import time
import tracemalloc
from pathlib import Path

import av
import numpy as np
import rasterio
import shapely
from PIL import Image

import scalecount

EXAMPLES = Path(__file__).parents[1] / "examples"
FRAMES = 12
BLOCK = 512


def film(path: Path) -> tuple[int, int]:
    crowd = Image.open(EXAMPLES / "crowd.jpg").reduce(2)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("h264", 25, width=crowd.width, height=crowd.height)
        for _ in range(FRAMES):
            file.mux(stream.encode(av.VideoFrame.from_image(crowd)))
        file.mux(stream.encode())
    return crowd.size


def write_grid(path: Path, size: tuple[int, int], zones: int) -> Path:
    """Rectangles that cover the frame, in rows of ten."""
    width, height = size[0] / 10, size[1] / (zones // 10)
    corners = [(at % 10 * width, at // 10 * height) for at in range(zones)]
    shapes = [shapely.box(x, y, x + width, y + height).__geo_interface__ for x, y in corners]
    features = [{"type": "Feature", "geometry": shape, "properties": {}} for shape in shapes]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def frame_cost(video: Path, zones: Path | None) -> tuple[float, float]:
    """The least time of a frame, and the megabytes that a frame's zones keep."""
    frames = scalecount.load(threads=1).count_video(video, zones=zones, object_size=32)
    times = []
    for _ in range(FRAMES - 2):
        started = time.process_time()
        next(frames)
        times.append(time.process_time() - started)
    tracemalloc.start()
    kept = [next(frames).zones]
    before = tracemalloc.get_traced_memory()[0]
    kept.append(next(frames).zones)
    megabytes = (tracemalloc.get_traced_memory()[0] - before) / 1e6
    tracemalloc.stop()
    return min(times), megabytes


def raster_cost(path: Path, megapixels: float, empty: bool, **layout: object) -> float:
    """Seconds a megapixel, for a raster of the drawn town or of nothing but nodata."""
    side = BLOCK * round(math.sqrt(megapixels * 1e6) / BLOCK)
    with rasterio.open(EXAMPLES / "town.tif") as file:
        town = file.read()[:, :BLOCK, :BLOCK].clip(min=1)
        options = {"crs": file.crs, "transform": file.transform, "nodata": 0, "tiled": True}
    row = np.tile(town * (not empty), side // BLOCK)
    with rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", **options, **layout
    ) as file:
        for top in range(0, side, BLOCK):
            file.write(row, window=((top, top + BLOCK), (0, side)))
    counter, started = scalecount.load("trees", threads=1), time.process_time()
    counter.count(path)
    return (time.process_time() - started) / (side**2 / 1e6)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        size = film(video := Path(folder, "crowd.mp4"))
        plain = frame_cost(video, None)[0]
        for zones in (50, 500, 5000):
            seconds, megabytes = frame_cost(video, write_grid(Path(folder, "z.json"), size, zones))
            print(f"{zones} zones add {seconds - plain:.3f} s and {megabytes:.2f} MB to a frame")
        raster = Path(folder, "a.tif")
        imagery = raster_cost(raster, 4, empty=False, compress="deflate")
        print(f"Imagery: {imagery:.3f} s a megapixel")
        for layout in ({"compress": "deflate"}, {"sparse_ok": True}, {"compress": "none"}):
            for megapixels in (10, 100):
                nodata = raster_cost(raster, megapixels, empty=True, **layout)
                print(f"{megapixels} MP of nodata, {layout}: {nodata:.4f} s a megapixel")
