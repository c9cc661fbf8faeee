"""Write collages of people, cut from the training photos, on everyday photos without any.

Usage: python paste_figures.py DATA OUTPUT
OUTPUT is the folder that gather_everyday.py wrote. Without these, a model learns that a scene
which is neither a street nor a building site holds nobody. Cut-outs of the same shape that show
no head keep it from counting the outline.
"""

import csv
import sys
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.labels.splits import training_and_validation

SOURCES = "shanghaitech/part_B", "hard-hats"
SCENES, SIDE, HELD_BACK = 900, 512, 10
FIGURE = np.array([-1.4, -1, 1.4, 6])
"""Left, top, right and bottom of a cut-out, in head sizes from the head's centre."""
SMALLEST_HEAD = 12
PASTED_OCTAVES = 2.9, 5.6
"""Pasted heads have from about 7 to 50 px."""

Cut = tuple[Image.Image, float]
"""A cut-out, and the size of the head that it has or lacks."""

rng = np.random.default_rng(0)


def pick(things: list):
    return things[rng.integers(len(things))]


def outline(size: float, shape: tuple[int, int]) -> Image.Image:
    """A soft head and body."""
    mask, length = Image.new("L", shape), rng.uniform(3, 5.7)
    draw, corner = ImageDraw.Draw(mask), np.tile(FIGURE[:2], 2)
    draw.ellipse((size * ((-0.68, -0.72, 0.68, 0.72) - corner)).tolist(), 255)
    draw.rounded_rectangle((size * ((-1.1, 0.3, 1.1, length) - corner)).tolist(), 0.7 * size, 255)
    return mask.filter(ImageFilter.GaussianBlur(0.12 * float(size)))


def heads_in(labels: LabelledImage, box: np.ndarray, margin: float) -> int:
    inside = (box[:2] - margin < labels.points) & (labels.points < box[2:] + margin)
    return inside.all(axis=1).sum()


def cut_out(labels: LabelledImage) -> tuple[list[Cut], list[Cut]]:
    """The people who stand apart, and as many places without a head."""
    picture, people, decoys = Image.open(labels.path).convert("RGBA"), [], []
    for point, size in zip(labels.points, object_sizes(labels), strict=True):
        if size < SMALLEST_HEAD or min(*point, *(labels.size - point)) < 0.7 * size:
            continue
        near = (point + size * rng.uniform((-5, 1), (5, 6))).clip(0, labels.size)
        for centre, heads, cuts in ((point, 1, people), (near, 0, decoys)):
            box = np.tile(centre, 2) + size * FIGURE
            if heads_in(labels, box, 0.15 * size) == heads:
                cut = picture.crop(box.round().tolist())
                shown = np.minimum(cut.getchannel("A"), outline(size, cut.size))
                cut.putalpha(Image.fromarray(shown))
                cuts.append((cut, size))
    return people, decoys


def collage(ground: Path, people: list[Cut], decoys: list[Cut]) -> tuple[Image.Image, list]:
    scene = ImageOps.fit(Image.open(ground).convert("RGB"), (SIDE, SIDE))
    usual, taken, boxes = 2 ** rng.uniform(*PASTED_OCTAVES), np.zeros((SIDE, SIDE), bool), []
    for is_person in rng.random(round(300 / usual)) < 0.6:
        cut, own = pick(people if is_person else decoys)
        size = min(usual * 2 ** rng.normal(0, 0.25), 1.2 * own)
        cut = cut.resize([round(side * size / own) for side in cut.size])
        head = rng.uniform(size, SIDE - size, 2)
        left, top = (head + size * FIGURE[:2]).round().astype(int).tolist()
        place = taken[max(top, 0) : top + cut.height, max(left, 0) : left + cut.width]
        if not place.any():
            place[:] = True
            scene.paste(cut, (left, top), cut)
            boxes += [(*head - size / 2, *head + size / 2)] if is_person else []
    return scene, boxes


def main(data: Path, output: Path) -> None:
    sources = []
    for name in SOURCES:
        cuts = map(cut_out, training_and_validation(read_dataset(data / name).images)[0])
        sources.append([list(chain(*each)) for each in zip(*cuts, strict=True)])
    grounds = sorted((output / "everyday").iterdir())
    rows = [("image", "xmin", "ymin", "xmax", "ymax")]
    for number in range(SCENES):
        scene, boxes = collage(pick(grounds), *pick(sources))
        folder = output / "collages" / ("val" if number < HELD_BACK else "train")
        folder.mkdir(parents=True, exist_ok=True)
        scene.save(folder / f"{number}.jpg", quality=int(rng.integers(70, 96)))
        rows += [(f"{number}.jpg", *box) for box in boxes]
    with (output / "collages" / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
