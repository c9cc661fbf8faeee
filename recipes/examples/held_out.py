"""Kinds and places that the examples model never learnt from, to choose and calibrate it on."""

from pathlib import Path

import numpy as np

from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage

HELD_OUT = {
    "kinds/coins": 4,
    "kinds/fruit": 16,
    "kinds/palms": 14,
    "kinds/powder": 16,
    "kinds/sacks": 16,
}
OTHER_PLACES = {"pucpr": 8, "scut-head": 6}
"""Cars and heads were learnt, but not from these. Each name has the most images that are used."""
FEWEST_OBJECTS = 10


def held_out(data: Path, others: bool = False) -> dict[str, list[LabelledImage]]:
    """At even steps through each dataset, but not its test split. `others` takes those between."""
    chosen = {}
    for name, wanted in (HELD_OUT | OTHER_PLACES).items():
        images = read_dataset(data / name).images
        images = [i for i in images if i.split != "test" and len(i.points) >= FEWEST_OBJECTS]
        places = np.unique(np.linspace(0, len(images) - 1, 2 * wanted).round().astype(int))
        chosen[name] = [images[at] for at in places[int(others) :: 2]]
    return chosen
