"""The figures of `trees` and `vehicles` that `scalecount evaluate` does not give by itself.

Usage: python benchmarks/overhead.py DATA [SPLIT]
DATA holds the datasets, laid out as docs/models.md says. SPLIT is test by default.
"""

import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.evaluation.scoring import score_images
from scalecount.images.opening import open_image
from scalecount.images.source import read_whole
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import choose_split

CLOSE_UP = 190
"""The length of a car, in px."""


def vehicles(data: Path, split: str) -> None:
    """F1 within half a vehicle's length, by place: as the frames are, and enlarged."""
    counter = scalecount.load("vehicles")
    images = choose_split(read_dataset(data / "aerial-cars").images, split)
    for place, own in groupby(images, lambda image: image.path.name[:3]):
        # A box with no width has its length for a diagonal.
        frames = [replace(i, extents=np.sort(i.extents, axis=1) * (0, 1)) for i in own]
        length = np.median(np.concatenate([frame.extents[:, 1] for frame in frames]))
        for scores in score_images(counter, frames, [1, round(CLOSE_UP / length, 1)]):
            print(f"{place}, {len(frames)} frames, cars {length * scores.zoom:.0f} px: {scores}")


def tiling(data: Path, split: str) -> None:
    """Trees in one mosaic of 36 images, counted in tiles and whole."""
    decoder = scalecount.load("trees").decoder
    images = choose_split(read_dataset(data / "urban-trees").images, split)[:36]
    sources = [open_image(image.path) for image in images]
    pixels = np.array([read_whole(source, 1) for source in sources]).reshape(6, 6, 256, 256, 3)
    mosaic = open_image(np.hstack(np.hstack(pixels)))
    plan = decoder.prepare(CountRequest().on(sources[0], None))
    task = CountRequest().on(mosaic, None)
    tiler = decoder.tiler(task, Schedule())
    parts = (decoder.scan(each, plan) for each in (tiler, replace(tiler, tile=8192)))
    print(
        "tiled and whole:", *(f"{decoder.peaks(task, each)[0]['mass'].sum():.1f}" for each in parts)
    )


if __name__ == "__main__":
    for measure in (vehicles, tiling):
        measure(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "test")
