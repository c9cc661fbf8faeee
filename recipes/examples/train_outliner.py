"""Train the outliner on generated scenes, and on real objects with outlines.

Usage: python train_outliner.py DATA CLONES RUN STEPS
"""

import sys
from pathlib import Path

import numpy as np
from episodes import Episodes, restyle
from figures import pick
from kinds import box_sizes
from PIL import Image, ImageDraw
from scenes import Scene, scene

from scalecount.fewshot.outlining import crop_around
from scalecount.networks.losses.matching import CROP
from scalecount.training.examples.outliner import Batch, train_outliner

BATCH, FRESH, POOL = 48, 24, 8000
"""Each step draws its crops from a pool, and makes only some new ones."""
PER_SCENE = 8
REAL_SHARE = 0.35


def photographed(rng: np.random.Generator, sets: dict) -> Scene:
    """A window round one real object, which is 11 to 56 px wide in it."""
    image, polygons = pick(rng, sets[pick(rng, ["ore", *sets])])
    chosen = pick(rng, polygons)
    zoom = 2 ** rng.uniform(3.5, 5.8) / np.sqrt(np.ptp(chosen, axis=0).prod())
    corner = (chosen.mean(axis=0) - CROP / 2 / zoom).round()
    side = round(CROP / zoom)
    pixels = np.asarray(image.crop((*corner, *(corner + side))).resize((CROP, CROP)))
    boxes, masks = [], []
    for index in rng.permutation(len(polygons)):
        polygon = (polygons[index] - corner) * CROP / side
        low, high = np.floor(polygon.min(axis=0)), np.ceil(polygon.max(axis=0))
        if low.min() >= 0 and high.max() <= CROP and len(boxes) < PER_SCENE:
            large = Image.new("L", (4 * (high - low)).astype(int).tolist())
            ImageDraw.Draw(large).polygon((4 * (polygon - low)).ravel().tolist(), 255)
            boxes.append((*low, *high))
            masks.append(np.asarray(large.reduce(4)) / 255)
    return Scene(pixels, [np.reshape(boxes, (-1, 4))], [masks])


def generated(rng: np.random.Generator, episodes: Episodes) -> Scene | None:
    kinds, size = episodes.invented(rng), 2 ** rng.uniform(4.3, 5.4)
    if kinds[0].length < 2 and rng.random() < 0.4:  # Long things are the hardest.
        kinds = episodes.invented(rng)
    return scene(rng, kinds, episodes.ground(rng, CROP), size) if kinds[0].is_exact else None


def crops_of(rng: np.random.Generator, drawn: Scene) -> list[tuple[np.ndarray, np.ndarray]]:
    """Crops and masks of the first kind, in boxes as loose as a matcher's or a user's."""
    pixels, boxes, crops = restyle(rng, drawn.pixels), drawn.boxes[0], []
    for index in rng.permutation(np.flatnonzero(box_sizes(boxes) > 7))[:PER_SCENE]:
        box = boxes[index]
        slack = rng.normal(0, pick(rng, [0.04, 0.06, 0.09, 0.13]), 4)
        slack += rng.normal(0.01, 0.04) * np.array([-1, -1, 1, 1])
        loose = box + np.tile(box[2:] - box[:2], 2) * slack.clip(-0.35, 0.35)
        mask, on_mask = drawn.masks[0][index].astype(np.float32), loose - np.tile(box[:2], 2)
        crops.append((crop_around(pixels, loose), crop_around(mask, on_mask, fill=0)))
    return crops


def main(data: str, clones: str, run: str, steps: str) -> None:
    episodes, pool = Episodes(Path(data), Path(clones)), []

    def draw(rng: np.random.Generator) -> Batch:
        wanted = max(len(pool) + FRESH, 10 * BATCH)
        while len(pool) < wanted:
            if rng.random() < REAL_SHARE:
                pool.extend(crops_of(rng, photographed(rng, episodes.outlined)))
            elif drawn := generated(rng, episodes):
                pool.extend(crops_of(rng, drawn))
        del pool[:-POOL]
        turns, chosen = int(rng.integers(4)), [pick(rng, pool) for _ in range(BATCH)]
        crops, masks = (np.rot90(each, turns, (1, 2)).copy() for each in zip(*chosen, strict=True))
        return crops, masks

    Path(run).mkdir(parents=True, exist_ok=True)
    for step, loss in train_outliner(draw, Path(run), int(steps)):
        print(f"step {step}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
