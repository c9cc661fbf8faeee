"""The `people` figures that `scalecount evaluate` does not give by itself.

Usage: python benchmarks/people.py DATA [canvas] [close-ups] [video] [aerial]
DATA holds the datasets, laid out as docs/models.md says.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import scalecount
from scalecount.evaluation.scoring import score_images
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import choose_split


def canvas(people: scalecount.Counter, data: Path) -> str:
    """Pairs of Part B validation photos on one grey canvas, one at 3x and one at 0.5x."""
    images = choose_split(read_dataset(data / "shanghaitech" / "part_B").images, "val")
    order = np.random.default_rng(0).permutation(len(images)).reshape(-1, 2)
    errors = []
    for pair in ([images[at] for at in indices] for indices in order):
        photos = [Image.open(image.path).convert("RGB") for image in pair]
        near, far = (
            photo.resize((round(photo.width * zoom), round(photo.height * zoom)))
            for photo, zoom in zip(photos, (3, 0.5), strict=True)
        )
        both = Image.new("RGB", (near.width + far.width, near.height), "grey")
        both.paste(near)
        both.paste(far, (near.width, 0))
        counts = people.count(both).count, sum(people.count(photo).count for photo in photos)
        errors.append(np.subtract(counts, sum(len(image.points) for image in pair)))
    together, apart = np.abs(errors).mean(axis=0)
    return f"{len(errors)} pairs: MAE {together:.1f} together, {apart:.1f} apart"


def close_ups(people: scalecount.Counter, data: Path) -> str:
    images = read_dataset(data / "scut-head").images
    (scores,) = score_images(people, [i for i in images if i.path.name.startswith("PartB")])
    return repr(scores)


def video(people: scalecount.Counter, data: Path) -> str:
    rows = csv.DictReader((data / "video" / "mall_counts.csv").read_text().splitlines())
    frames = people.count_video(data / "video" / "mall.mp4")
    errors = np.array([f.count - int(row["count"]) for f, row in zip(frames, rows, strict=True)])
    return f"{len(errors)} frames: MAE {np.abs(errors).mean():.2f}, bias {errors.mean():+.2f}"


def aerial(people: scalecount.Counter, data: Path) -> str:
    """Scenes from above that were not among the negatives."""
    means = []
    for name in ("urban-trees", "aerial-cars", "dota"):
        images = choose_split(read_dataset(data / name).images, None)
        counts = [people.count(image.path).count for image in images]
        means.append(f"{name} {np.mean(counts):.2f} ({len(counts)} images)")
    return f"mean count: {', '.join(means)}"


if __name__ == "__main__":
    measures = {"canvas": canvas, "close-ups": close_ups, "video": video, "aerial": aerial}
    for name in sys.argv[2:] or measures:
        print(name, measures[name](scalecount.load(), Path(sys.argv[1])), flush=True)
