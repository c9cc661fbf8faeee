"""Train SAFECount on the real images that the examples model learnt from, to compare the two.

Usage: python recipes/examples/safecount.py DATA FOLDER MINUTES
It writes a dataset for each class of each kind, with objects of one size, and then FOLDER/model.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from kinds import TRAINING, read_boxes
from PIL import Image

import scalecount

SIZE = 24
"""The longer side of an image's median object, in pixels."""
MOST_ZOOM, MOST_IMAGES = 2, 40
FEWEST_OBJECTS, FEWEST_IMAGES = 3, 6


def write_dataset(images: dict[Path, np.ndarray], folder: Path) -> None:
    """The first image is for validation, which `train` needs."""
    for number, (path, boxes) in enumerate(images.items()):
        zoom = min(MOST_ZOOM, SIZE / np.median((boxes[:, 2:] - boxes[:, :2]).max(axis=1)))
        picture, split = Image.open(path).convert("RGB"), folder / ("train" if number else "val")
        split.mkdir(parents=True, exist_ok=True)
        resized = picture.resize([round(side * zoom) for side in picture.size])
        resized.save(split / f"{number}.jpg", quality=95)
        with (split / f"{number}.csv").open("w", newline="") as file:
            rows = [[f"{number}.jpg", *box] for box in (boxes * zoom).round(1).tolist()]
            csv.writer(file).writerows([["image", "xmin", "ymin", "xmax", "ymax"], *rows])


def main(data: Path, folder: Path, minutes: float) -> None:
    datasets = []
    for kind in TRAINING:
        boxes = read_boxes(data / kind)
        for name in sorted({name for own in boxes.values() for name in own}):
            paths = [
                path for path, own in boxes.items() if len(own.get(name, ())) >= FEWEST_OBJECTS
            ]
            if len(paths) >= FEWEST_IMAGES:
                datasets.append(folder / f"{Path(kind).name}-{len(datasets)}")
                chosen = paths[:: -(-len(paths) // MOST_IMAGES)]
                write_dataset({path: boxes[path][name] for path in chosen}, datasets[-1])
    scalecount.train(datasets, folder / "model", network="safecount", minutes=minutes, threads=1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
