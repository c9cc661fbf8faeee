"""The boxed datasets that the examples model learns from."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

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
    "kinds/park-trees": 0.7,
    "kinds/rebar": 0.8,
    "hard-hats": 0.9,
}
"""Each with how often it is drawn."""
ALIKE = {"kinds/forest", "kinds/park-trees"}, {"kinds/bolts", "kinds/hardware"}
"""Neither of a pair may stand for what the other is not."""


def read_boxes(folder: Path) -> dict[Path, dict[str, np.ndarray]]:
    """For each image and class, (N, 4) corners."""
    found = defaultdict(lambda: defaultdict(list))
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            box = [float(row[key] or 0) for key in ("xmin", "ymin", "xmax", "ymax")]
            if min(box[2] - box[0], box[3] - box[1]) > 2:
                found[folder / row["image"]][row["class"]].append(box)
    return {path: {k: np.array(v) for k, v in own.items()} for path, own in found.items()}


def box_sizes(boxes: np.ndarray) -> np.ndarray:
    return np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
