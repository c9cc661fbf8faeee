"""Write the vehicle-free images that the `vehicles` model learns from into four folders.

Usage: python gather_negatives.py DATA OUTPUT
"""

import sys
from pathlib import Path

import numpy as np
from imagery import false_colour
from PIL import Image

from scalecount.images.opening import open_image
from scalecount.images.source import read_whole

KINDS = {
    "land": "forest palms",
    "things": "aquarium bolts coins hardware holds maize mushrooms nuclei ore powder",
}
SHEETS = 80
WORK_PHOTOS = 400
"""Of `hard-hats`, for its buildings and machines. A few show a vehicle, but from the side."""
REDUCTION = 0.4
"""At 1.5 m a pixel, cars are specks, and houses are the size that cars have in other images."""


def main(data: Path, output: Path) -> None:
    rng, trees = np.random.default_rng(0), data / "urban-trees"

    def write(path: Path, picture: Image.Image) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        (false_colour(rng, picture) if rng.random() < 0.25 else picture).save(path, quality=92)

    for group, kinds in KINDS.items():
        for kind in kinds.split():
            for path in sorted(data.glob(f"kinds/{kind}/*.avif"))[: 80 if group == "land" else 15]:
                write(output / group / f"{kind}-{path.stem}.jpg", Image.open(path).convert("RGB"))
    for path in sorted(data.glob("hard-hats/*.avif"))[:WORK_PHOTOS]:
        write(output / "work" / f"{path.stem}.jpg", Image.open(path).convert("RGB"))
    names = (trees / "train.txt").read_text().split()
    chosen = rng.choice(names, (SHEETS, 4, 4), replace=False)
    for number, sheet in enumerate(chosen):
        tiles = [
            [read_whole(open_image(trees / "images" / f"{name}.tif"), REDUCTION) for name in row]
            for row in sheet
        ]
        pixels = np.vstack([np.hstack(row) for row in tiles])
        write(output / "roofs" / f"{number}.jpg", Image.fromarray(pixels))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
