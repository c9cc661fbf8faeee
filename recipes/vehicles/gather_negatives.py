"""Write the vehicle-free images that the `vehicles` model learns from into two folders.

Usage: python gather_negatives.py URBAN_TREES OUTPUT
It needs scikit-image, whose wheel holds the pictures of textures and things.
"""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from scalecount.images.opening import open_image
from scalecount.images.source import read_whole

THINGS = (
    "brick.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg rocket.jpg text.png"
)
SHEETS = 40
REDUCTION = 0.4
"""At 1.5 m a pixel, cars are specks, and houses are the size that cars have in other images."""


def main(trees: Path, output: Path) -> None:
    for group in ("roofs", "things"):
        (output / group).mkdir(parents=True, exist_ok=True)
    for name in THINGS.split():
        shutil.copyfile(str(files("skimage") / "data" / name), output / "things" / name)
    names = (trees / "train.txt").read_text().split()
    chosen = np.random.default_rng(0).choice(names, (SHEETS, 4, 4), replace=False)
    for number, sheet in enumerate(chosen):
        tiles = [
            [read_whole(open_image(trees / "images" / f"{name}.tif"), REDUCTION) for name in row]
            for row in sheet
        ]
        pixels = np.vstack([np.hstack(row) for row in tiles])
        Image.fromarray(pixels).save(output / "roofs" / f"{number}.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
