"""Kinds and places that the examples model never learnt from, to choose on and to report on."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage

HELD_OUT = {
    "kinds/coins": 4,
    "kinds/fruit": 10,
    "kinds/palms": 6,
    "kinds/powder": 10,
    "kinds/sacks": 10,
    "found/colonies": 5,
    "found/particles": 10,
    "found/pigs": 8,
    "found/pills": 4,
    "found/rocks": 6,
}
"""Settings are chosen on these. Each name has the most images that are used."""
OTHER_PLACES = {"pucpr": 4, "scut-head": 6}
"""And on these: cars and heads were learnt, but not from here."""
SCORED_ONCE = {
    f"found/{name}": 8 for name in ("beans", "nanocrystals", "teeth", "tomatoes", "wheat")
}
"""Nothing is chosen on these."""
FEWEST_OBJECTS = 10


def held_out(data: Path, kinds: Mapping[str, int]) -> dict[str, list[LabelledImage]]:
    """At even steps through each dataset, but not its test split."""
    chosen = {}
    for name, wanted in kinds.items():
        images = read_dataset(data / name).images
        images = [i for i in images if i.split != "test" and len(i.points) >= FEWEST_OBJECTS]
        places = np.unique(np.linspace(0, len(images) - 1, wanted).round().astype(int))
        chosen[name] = [images[at] for at in places]
    return chosen
