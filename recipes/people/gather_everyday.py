"""Write the everyday photos and boxed kinds that show nobody, as negatives for `people`.

Usage: python gather_everyday.py DATA SIFTED.json OUTPUT
SIFTED.json comes from sift_photos.py. Every fifth photo goes to `held-out`, for validation.
The pyramid also sees each photo from afar, so `distant` has sheets of reduced photos.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

NOBODY = 0.2
"""The detector's highest chance of a person in a photo that is taken to show none."""
KINDS = "bolts coins forest fruit holds maize mushrooms nuclei ore palms park-trees powder"
SHEETS, SHEET_SIDE = 150, 480


def main(data: Path, sifted: Path, output: Path) -> None:
    chances = json.loads(sifted.read_text())
    photos = [data / "everyday" / name for name, chance in chances.items() if chance < NOBODY]
    groups = {
        "held-out": photos[::5],
        "everyday": [photo for at, photo in enumerate(photos) if at % 5],
        "kinds": [
            p for kind in KINDS.split() for p in sorted(data.glob(f"kinds/{kind}/*.avif"))[:15]
        ],
    }
    for group, paths in groups.items():
        (output / group).mkdir(parents=True)
        for path in paths:
            shutil.copyfile(path, output / group / f"{path.parent.name}-{path.name}")
    (output / "distant").mkdir()
    rng = np.random.default_rng(0)
    pictures = [Image.open(path).convert("RGB") for path in groups["everyday"]]
    for number in range(SHEETS):
        sheet, across = Image.new("RGB", (SHEET_SIDE,) * 2), int(rng.choice([4, 5, 6, 8]))
        side = SHEET_SIDE // across
        for place in np.ndindex(across, across):
            small = ImageOps.fit(pictures[rng.integers(len(pictures))], (side, side))
            sheet.paste(small, (place[0] * side, place[1] * side))
        sheet.save(output / "distant" / f"{number}.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
