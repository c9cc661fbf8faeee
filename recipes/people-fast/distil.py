"""Train `people-fast` to do as the bundled `people` does.

Usage: python distil.py DATA RUN
RUN has the images that build.sh gathers. The student learns to give the
teacher's features, sizes and trust. Its density's target is a mean of theirs and the labels'.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from scalecount.counting.card import BUNDLED, GRAPH, read_card
from scalecount.counting.predictor import OnnxPredictor
from scalecount.labels.dataset import read_dataset
from scalecount.networks.losses.zoom import Maps, targets, zoom_loss
from scalecount.networks.network import Batch
from scalecount.networks.options import Options
from scalecount.networks.zoomnet import ZoomNet, ZoomNetOptions
from scalecount.training.algorithms.erm import Erm
from scalecount.training.data import TrainingData
from scalecount.training.export import RANGE_BATCHES
from scalecount.training.graphs import export_graphs
from scalecount.training.running import run_training
from scalecount.training.sampler import Sampler
from scalecount.training.samples import ImageCache, Sample
from scalecount.training.settings import Settings, read_settings
from scalecount.training.weights import first_network

NAME, TEACHER = "people-fast", BUNDLED / "people"
DATASETS = "shanghaitech/part_A", "shanghaitech/part_B", "shanghaitech/part_B", "hard-hats"
SCENES = "albums", "albums", "collages", "packed", "lookalikes"
NEGATIVES = "everyday", "kinds", "textures", "grain", "grain", "pets", "clutter", "distant"
MIMICKED = "top16", "top8"
KEPT = "top8", "judge", "block_head"
"""The layers that start with the teacher's weights."""
TEACHER_SHARE = 0.6
FEATURE_WEIGHTS = 12, 1
"""At the start of the run, and at its end."""
TRUST_WEIGHT = 0.5


@contextmanager
def watching(network: ZoomNet) -> Iterator[list[Tensor]]:
    """A list that gets what the mimicked layers give."""
    seen = []
    layers = map(network.get_submodule, MIMICKED)
    hooks = [layer.register_forward_hook(lambda _, __, out: seen.append(out)) for layer in layers]
    yield seen
    for hook in hooks:
        hook.remove()


class Teacher(ZoomNet):
    """Its graph gives the mimicked features too."""

    OUTPUTS = (*Maps._fields, *MIMICKED)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        with watching(self) as features:
            return (*super().forward(pixels), *features)


def distillation(teacher: Teacher, crops: np.ndarray) -> type[Erm]:
    """`crops` are examples for the teacher's int8 graph."""
    with tempfile.TemporaryDirectory() as folder:
        export_graphs(teacher, lambda: crops, Path(folder))
        predict = OnnxPredictor(Path(folder, GRAPH), Teacher.OUTPUTS)

    def lessons(images: Tensor) -> list[Tensor]:
        pixels = (images.permute(0, 2, 3, 1).cpu() / teacher.gain + teacher.mean).round().byte()
        outputs = zip(*(predict(pixels=crop).values() for crop in pixels.numpy()), strict=True)
        return [torch.from_numpy(np.stack(each)).to(images) for each in outputs]

    class Distillation(Erm):
        def __init__(self, network: ZoomNet, domains: int, options: Options) -> None:
            super().__init__(network, domains, options)
            for name in KEPT:
                layer = teacher.get_submodule(name)
                network.get_submodule(name).load_state_dict(layer.state_dict())

        def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
            (batch,) = batches
            density, log_size, trust, _, *features = lessons(batch.images)
            with watching(self.network) as own:
                maps = self.network.decode(self.network.encode(batch.images))
            labels = np.array([targets(each, batch.images.shape[-1])[0] for each in batch.objects])
            truth = torch.lerp(
                torch.from_numpy(labels).to(density)[:, None], density, TEACHER_SHARE
            )
            pairs = zip(own, features, strict=True)
            apart = sum(F.mse_loss(mine, theirs) / theirs.square().mean() for mine, theirs in pairs)
            return (
                zoom_loss(maps, truth, log_size, batch.paired)
                + float(np.interp(done, (0, 1), FEATURE_WEIGHTS)) * apart
                + TRUST_WEIGHT * F.smooth_l1_loss(maps.trust, trust)
            )

    return Distillation


def main(data: Path, run: Path) -> None:
    settings = read_settings(Path(__file__).with_name(f"{NAME}.toml"))
    folders = [*(data / name for name in DATASETS), *(run / name for name in SCENES)]
    images = TrainingData.gather(list(map(read_dataset, folders)), [run / n for n in NEGATIVES], 0)

    taught = Settings(**read_card(TEACHER).training.settings)
    teacher, cache = Teacher(taught.trunk, False, ZoomNetOptions()).eval(), ImageCache()
    teacher.load_state_dict(first_network(taught, TEACHER).state_dict())
    samples = [[Sample(i, cache, teacher.footprints) for i in g[::20]] for g in images.training]
    sampler = Sampler(samples, [], taught)
    crops = np.concatenate([sampler.batch(step).pixels for step in range(RANGE_BATCHES)])

    command, method = f"python recipes/{NAME}/distil.py DATA RUN", distillation(teacher, crops)
    run_training(images, settings, None, run / NAME, command, None, method=method)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
