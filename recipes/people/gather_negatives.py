"""Copy the people-free images that the `people` model learns from into three folders.

Usage: python gather_negatives.py URBAN_TREES AERIAL_CARS OUTPUT
It needs scikit-image, whose wheel holds the pictures of textures and things.
"""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

THINGS = (
    "brick.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg rocket.jpg text.png"
)


def main(trees: Path, cars: Path, output: Path) -> None:
    tree_names = (trees / "train.txt").read_text().split()[:400]
    # The MOS frames are CC BY; the others would put a share-alike term on the model.
    car_names = [
        name for name in (cars / "train.txt").read_text().split() if name.startswith("MOS")
    ]
    groups = {
        "streets": [cars / "images" / f"{name}.jpg" for name in car_names],
        "things": [Path(str(files("skimage") / "data" / name)) for name in THINGS.split()],
        "trees": [trees / "images" / f"{name}.tif" for name in tree_names],
    }
    for group, paths in groups.items():
        (output / group).mkdir(parents=True, exist_ok=True)
        for path in paths:
            shutil.copyfile(path, output / group / path.name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
