"""Mix some of the steady run's weights into the last run's, and export the model again.

Usage: python blend_runs.py DATA RUN
The last run misses more people in unfamiliar places, and the steady one sees more that are not
there. On most validation places a blend errs less than the last run. RUN/people becomes the
blend, and RUN/unblended keeps what it was.
"""

import shutil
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

STEADY_SHARE = 0.3
DATASETS = "shanghaitech/part_A", "shanghaitech/part_B", "hard-hats"


def main(data: Path, run: Path) -> None:
    model = run / "people"
    shutil.copytree(model, run / "unblended")
    settings = Settings(**read_card(model).training.settings)
    last, steady = load_file(model / WEIGHTS), load_file(run / "steady" / WEIGHTS)
    network, cache = build_network(settings).eval(), ImageCache()
    network.load_state_dict(
        {key: last[key].float().lerp(steady[key].float(), STEADY_SHARE) for key in last}
    )
    groups = [training_and_validation(read_dataset(data / name).images)[0] for name in DATASETS]
    samples = [[Sample(image, cache, network.footprints) for image in group] for group in groups]
    sampler = Sampler(samples, [], settings)
    crops = np.concatenate([sampler.batch(step).pixels for step in range(RANGE_BATCHES)])
    save_weights(network, model / WEIGHTS)
    export_graphs(network, lambda: crops, model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
