"""Collect the people-free training ground on which a model counts the most people.

Usage: python mine_negatives.py MODEL URBAN_TREES PART_B OUTPUT
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import scalecount
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import training_and_validation

TILES, CROPS = 80, 200
SIDE, MARGIN = 176, 12


def mine_tiles(people: scalecount.Counter, trees: Path, output: Path) -> None:
    paths = [trees / "images" / f"{name}.tif" for name in (trees / "train.txt").read_text().split()]
    for path in sorted(paths, key=lambda path: -people.count(path).count)[:TILES]:
        shutil.copyfile(path, output / path.name)


def held(corners: np.ndarray, points: np.ndarray, margin: int) -> np.ndarray:
    """How many of the points each square holds."""
    offsets = np.abs(points - corners[:, None] - SIDE / 2)
    return (offsets < SIDE / 2 + margin).all(axis=2).sum(axis=1)


def mine_crops(people: scalecount.Counter, dataset: Path, output: Path) -> None:
    """Of each photo, the square without a labelled head that has the most false ones."""
    found = []
    for image in training_and_validation(read_dataset(dataset).images)[0]:
        grid = np.meshgrid(*(np.arange(0, side - SIDE + 1, 16) for side in image.size))
        corners = np.stack(grid, axis=-1).reshape(-1, 2)
        points = people.count(image.path, object_size=16.4).points
        false = held(corners, points, 0) * (held(corners, image.points, MARGIN) == 0)
        found.append((false.max(), image.path, corners[false.argmax()].tolist()))
    for _, path, (x, y) in sorted(found, reverse=True)[:CROPS]:
        Image.open(path).crop((x, y, x + SIDE, y + SIDE)).save(output / f"{path.stem}.png")


if __name__ == "__main__":
    model, trees, part_b, output = map(Path, sys.argv[1:])
    for mine, source, name in ((mine_tiles, trees, "textures"), (mine_crops, part_b, "clutter")):
        (output / name).mkdir(parents=True)
        mine(scalecount.load(model), source, output / name)
