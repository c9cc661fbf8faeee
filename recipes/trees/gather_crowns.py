"""Write four datasets: boxed forest, park trees and palms, drawn stands, and conifers.

Usage: python gather_crowns.py DATA OUTPUT
OUTPUT has the `larch` that gather.py wrote, of which the conifers are the training photos.
The forest's publisher equalised its contrast, and real imagery is hazier. So real images have
copies, which take the tones of a NAIP tile or fade towards a grey green. Training images are laid
out in sheets, since one alone is too small for a crop from afar.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from crosses import without_crosses
from PIL import Image, ImageFilter
from stands import draw_stand
from sunlight import from_a_plane

from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import choose_split

DATASETS = {
    "forest": ["forest"],
    "groves": ["park-trees", "palms"],
    "stands": ["drawn"],
    "conifers": ["larch"],
}
COPIES = {"forest": 8, "park-trees": 1, "palms": 1, "larch": 1}
ACROSS = {"forest": 3, "park-trees": 1, "palms": 3, "larch": 3}
HELD_EVERY = {"forest": 8, "park-trees": 8, "palms": 8, "larch": 100}
"""One image in so many is for validation. The larch has whole stands for that in `larch`."""
SUNLIT_COPIES = 2
SHEET_SIDE = 768
STANDS = {"train": 300, "val": 8}
TIGHTER = {"park-trees": 0.8, "drawn": 0.9}
"""These boxes are looser than the forest's, so they are shrunk to this share."""
LEVELS = np.linspace(0, 1, 33)

Boxed = tuple[Image.Image, np.ndarray]

rng = np.random.default_rng(0)


def with_tones_of(values: np.ndarray, tile: Path) -> np.ndarray:
    """Histogram matching, for each channel."""
    model = np.asarray(Image.open(tile).convert("RGB"))
    channels = [
        np.interp(own, np.quantile(own, LEVELS), np.quantile(theirs, LEVELS))
        for own, theirs in zip(values.T, model.T, strict=True)
    ]
    return np.stack(channels).T


def hazy(values: np.ndarray) -> np.ndarray:
    grey = values.mean(axis=2, keepdims=True)
    values = grey + rng.uniform(0.8, 1.6) * (values - grey)
    haze = rng.uniform(90, 170) * np.exp(rng.normal((0, 0.03, -0.1), 0.05))
    return haze + rng.uniform(0.35, 0.8) * (values - values.mean(axis=(0, 1)))


def natural(picture: Image.Image, tiles: list[Path]) -> Image.Image:
    values = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.7))), float)
    values = with_tones_of(values, rng.choice(tiles)) if rng.random() < 0.4 else hazy(values)
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def sheet_of(parts: list[Boxed], across: int) -> Boxed:
    sheet, side, boxes = Image.new("RGB", (SHEET_SIDE,) * 2), SHEET_SIDE // across, []
    for place, (picture, own) in zip(np.ndindex(across, across), parts, strict=True):
        corner = np.multiply(place, side)
        sheet.paste(picture.resize((side, side)), corner.tolist())
        boxes.append(own * np.tile(np.divide(side, picture.size), 2) + np.tile(corner, 2))
    return sheet, np.concatenate(boxes)


def tightened(boxes: np.ndarray, share: float) -> np.ndarray:
    centres = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    return centres + share * (boxes - centres)


def splits_of(data: Path, output: Path, kind: str, tiles: list[Path]) -> dict[str, list[Boxed]]:
    if kind == "drawn":
        return {split: [draw_stand(rng) for _ in range(count)] for split, count in STANDS.items()}
    if kind == "larch":
        images = choose_split(read_dataset(output / kind).images, "train")
    else:
        images = read_dataset(data / "kinds" / kind).images
    every = [(Image.open(image.path).convert("RGB"), image.boxes) for image in images]
    if kind == "park-trees":
        every = [(without_crosses(picture, rng), boxes) for picture, boxes in every]
    held = every[:: HELD_EVERY[kind]]
    others = [each for at, each in enumerate(every) if at % HELD_EVERY[kind]]
    copies = others + [(natural(picture, tiles), boxes) for picture, boxes in others * COPIES[kind]]
    if kind == "larch":
        copies += [from_a_plane(picture, boxes, rng) for picture, boxes in others * SUNLIT_COPIES]
    each = ACROSS[kind] ** 2
    order = rng.permutation(len(copies))[: len(copies) // each * each].reshape(-1, each)
    return {
        "train": [sheet_of([copies[at] for at in places], ACROSS[kind]) for places in order],
        "val": held + [(natural(picture, tiles), boxes) for picture, boxes in held],
    }


def main(data: Path, output: Path) -> None:
    names = (data / "urban-trees" / "train.txt").read_text().split()
    tiles = [data / "urban-trees" / "images" / f"{name}.tif" for name in names]
    for dataset, kinds in DATASETS.items():
        rows = [("image", "xmin", "ymin", "xmax", "ymax")]
        for kind in kinds:
            for split, images in splits_of(data, output, kind, tiles).items():
                (folder := output / dataset / split).mkdir(parents=True, exist_ok=True)
                for at, (picture, boxes) in enumerate(images):
                    picture.save(folder / (name := f"{kind}-{split}-{at}.jpg"), quality=92)
                    rows += [(name, *box) for box in tightened(boxes, TIGHTER.get(kind, 1))]
        with (output / dataset / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
