"""Images of kinds that the examples model never learnt from, to choose and calibrate it on."""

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
    "aerial-cars": 10,
    "street-cars": 6,
    "pucpr": 8,
}
"""Each with how many of its images are used. Test splits never are."""
FEWEST_OBJECTS = 10


def held_out(data: Path, others: bool = False) -> dict[str, list[LabelledImage]]:
    """Images at even steps through each dataset. `others` takes those halfway between instead."""
    chosen = {}
    for name, wanted in HELD_OUT.items():
        images = read_dataset(data / name).images
        images = [i for i in images if i.split != "test" and len(i.points) >= FEWEST_OBJECTS]
        places = np.unique(np.linspace(0, len(images) - 1, 2 * wanted).round().astype(int))
        chosen[name] = [images[at] for at in places[int(others) :: 2]]
    return chosen
