"""Getting a study's datasets ready: benchmarks built, images resized, subsets taken."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from scalecount.atomic import replacing
from scalecount.errors import LabelError
from scalecount.images.opening import open_image
from scalecount.labels.dataset import Dataset, read_dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.labels.splits import training_and_validation
from scalecount.papers.scalebench.benchmark.building import RECORD, Recipe, build
from scalecount.studies.design import BenchmarkSource, Data, digest_of


def stratified(images: Sequence[LabelledImage], share: float) -> list[LabelledImage]:
    """A share of the images, spread evenly from the smallest objects to the largest."""
    ranked = sorted(images, key=lambda i: object_sizes(i).mean() if len(i.points) else 0)
    count = max(1, round(share * len(ranked)))
    return [ranked[int(at)] for at in (np.arange(count) + 0.5) * len(ranked) / count]


def _resized(image: LabelledImage, data: Data, folder: Path, number: int) -> LabelledImage:
    zoom = min(1, (data.longest or np.inf) / max(image.size))
    width, height = (data.squash or max(1, round(side * zoom)) for side in image.size)
    if (width, height) == image.size:
        return image
    if image.area is not None:
        raise LabelError(f"{image.path}: is only partly labelled, so a study cannot resize it")
    with image.path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if not (path := folder / content / f"{number:05}-{image.path.stem[:80]}.png").exists():
        pixels = open_image(image.path).read((0, 0, *image.size), (width, height))
        with replacing(path) as scratch:
            Image.fromarray(pixels).save(scratch, compress_level=1)
    scale = np.divide((width, height), image.size)
    points, extents = image.points * scale, image.extents * scale
    return replace(image, path=path, size=(width, height), points=points, extents=extents)


@dataclass(frozen=True)
class Store:
    root: Path
    """What the study's paths are relative to."""
    folder: Path
    """For what is made from them."""
    _ready: dict[str, Dataset] = field(default_factory=dict)

    def _benchmark(self, benchmark: BenchmarkSource) -> Path:
        folder = self.folder / f"scalebench-{digest_of(benchmark)}"
        if not (folder / RECORD).exists():
            sources = [read_dataset(self.root / path) for path in benchmark.sources]
            build(sources, folder, Recipe(**benchmark.model_dump(exclude={"sources"})))
        return folder

    def dataset(self, data: Data) -> Dataset:
        if (key := repr(data)) not in self._ready:
            self._ready[key] = self._prepared(data)
        return self._ready[key]

    def _prepared(self, data: Data) -> Dataset:
        root = self._benchmark(data.benchmark) if data.benchmark else self.root
        dataset = read_dataset(root / data.path, data.format, data.classes)
        images = dataset.images
        if data.squash or data.longest:
            folder = self.folder / f"resized-{digest_of(data.model_copy(update={'share': 1}))}"
            images = [_resized(image, data, folder, at) for at, image in enumerate(images)]
        if data.share < 1:
            training, validation = training_and_validation(images)
            images = [image for image in images if image.split == "test"]
            images += stratified(training, data.share)
            images += [replace(image, split="val") for image in validation]
        return replace(dataset, images=images)
