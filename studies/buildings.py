"""Lay out the buildings of github.com/lroblesm/DSI_Capstone_Project as a dataset, split by place.

Usage: python studies/buildings.py CLONE DATA/buildings
"""

import shutil
import sys
from pathlib import Path

TEST_PLACES = "Kharkiv", "Tripoli", "chicago"


def photo_of(path: Path) -> str:
    """The colour images and the labels come from two exports, whose names agree up to here."""
    return path.name.split(".rf.")[0]


def lay_out(clone: Path, folder: Path) -> None:
    prefix = "Datasets/Original_Dataset_Test_Images_"
    images = {photo_of(path): path for path in clone.glob(f"{prefix}Color_*/*.jpg")}
    if not (labels := sorted(clone.glob(f"{prefix}B&W/labels/*.txt"))) or folder.exists():
        sys.exit("error: name a clone of the repository, and a folder that does not exist yet")
    for path in labels:
        photo = photo_of(path)
        split = folder / ("test" if photo.startswith(TEST_PLACES) else "train")
        for kind, source in (("images", images[photo]), ("labels", path)):
            (split / kind).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, split / kind / f"{photo}{source.suffix}")


if __name__ == "__main__":
    lay_out(*map(Path, sys.argv[1:]))
