"""Mix some of the weights that a run began with back into its model, and export it again.

Usage: python blend.py FIRST MODEL SHARE DATASET...
A short run gains in some places and loses in others. A blend keeps most of the gain, and less of
the loss. SHARE is that of FIRST. The datasets give the int8 graph its ranges.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from scalecount.counting.card import WEIGHTS, read_card
from scalecount.labels.dataset import read_dataset
from scalecount.labels.splits import training_and_validation
from scalecount.training.export import RANGE_BATCHES
from scalecount.training.graphs import export_graphs
from scalecount.training.sampler import Sampler
from scalecount.training.samples import ImageCache, Sample
from scalecount.training.settings import Settings
from scalecount.training.weights import build_network, save_weights

IMAGES = 40
"""About so many of each dataset give the ranges."""


def main(first: Path, model: Path, share: float, datasets: list[Path]) -> None:
    settings = Settings(**read_card(model).training.settings)
    last, begun = load_file(model / WEIGHTS), load_file(first / WEIGHTS)
    network, cache = build_network(settings).eval(), ImageCache()
    network.load_state_dict(
        {key: last[key].float().lerp(begun[key].float(), share) for key in last}
    )
    groups = [training_and_validation(read_dataset(path).images)[0] for path in datasets]
    samples = [
        [Sample(image, cache, network.footprints) for image in group[:: 1 + len(group) // IMAGES]]
        for group in groups
    ]
    sampler = Sampler(samples, [], settings)
    crops = np.concatenate([sampler.batch(step).pixels for step in range(RANGE_BATCHES)])
    save_weights(network, model / WEIGHTS)
    export_graphs(network, lambda: crops, model)


if __name__ == "__main__":
    first, model, share, *datasets = sys.argv[1:]
    main(Path(first), Path(model), float(share), list(map(Path, datasets)))
