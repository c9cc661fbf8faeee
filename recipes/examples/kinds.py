"""The boxed datasets that the examples model learns from."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from scalecount.labels.dataset import read_dataset

TRAINING = {
    "kinds/aquarium": 1.5,
    "kinds/bolts": 0.7,
    "kinds/forest": 0.4,
    "kinds/hardware": 0.7,
    "kinds/holds": 0.8,
    "kinds/logs": 1,
    "kinds/maize": 0.3,
    "kinds/mushrooms": 1,
    "kinds/nuclei": 1.3,
    "kinds/ore": 1,
    "kinds/rebar": 0.8,
    "found/aircraft": 1.3,
    "found/bottles": 1.3,
    "found/cartons": 0.9,
    "found/chess": 0.5,
    "found/windows": 0.7,
    "hard-hats": 0.9,
    "aerial-cars": 1.6,
}
"""Each with how often it is drawn."""
ALIKE = ({"kinds/bolts", "kinds/hardware"}, {"found/aircraft", "aerial-cars"})
"""Neither of a pair may stand for what the other is not."""


def _read_cars(folder: Path) -> dict[Path, dict[str, np.ndarray]]:
    """Only KIT AIS's training frames, which are CC BY. The others are share-alike."""
    return {
        image.path: {
            "vehicle": np.c_[image.points - image.extents / 2, image.points + image.extents / 2]
        }
        for image in read_dataset(folder).images
        if image.split == "train" and image.path.name.startswith("MOS")
    }


def read_boxes(folder: Path) -> dict[Path, dict[str, np.ndarray]]:
    """For each image and class, (N, 4) corners."""
    if folder.name == "aerial-cars":
        return _read_cars(folder)
    found = defaultdict(lambda: defaultdict(list))
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            box = [float(row[key] or 0) for key in ("xmin", "ymin", "xmax", "ymax")]
            if min(box[2] - box[0], box[3] - box[1]) > 2:
                found[folder / row["image"]][row["class"]].append(box)
    return {path: {k: np.array(v) for k, v in own.items()} for path, own in found.items()}


def box_sizes(boxes: np.ndarray) -> np.ndarray:
    return np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
