"""What a dataset holds, before any time is spent on training."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scalecount.errors import InputError
from scalecount.images.opening import open_image
from scalecount.labels.dataset import Dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.progress import progress_bar


def _doubled(image: LabelledImage) -> int:
    return len(image.points) - len(np.unique(image.points, axis=0))


def _damage(images: Sequence[LabelledImage]) -> Iterator[str]:
    with progress_bar("Checking images") as show:
        for done, image in enumerate(images):
            show(done / len(images))
            try:
                open_image(image.path)
            except InputError as error:
                yield str(error)


def describe(dataset: Dataset) -> dict[str, Any]:
    images = dataset.images
    sizes = np.concatenate([object_sizes(image) for image in images])
    octaves = Counter(np.floor(np.log2(sizes.clip(1))).astype(int).tolist())
    span = range(min(octaves), max(octaves) + 1) if octaves else range(0)
    doubled = sum(map(_doubled, images))
    problems = [*dataset.problems, *_damage(images)]
    return {
        "format": dataset.format,
        "images": len(images),
        "objects": len(sizes),
        "empty_images": sum(not len(image.points) for image in images),
        "partly_labelled_images": sum(image.area is not None for image in images),
        "classes": dataset.classes,
        "splits": dict(Counter(image.split or "none" for image in images)),
        "sizes": {f"{2**octave} to {2 ** (octave + 1)} px": octaves[octave] for octave in span},
        "estimated_sizes": sum(int(np.isnan(image.extents[:, 0]).sum()) for image in images),
        "problems": problems + [f"{doubled} points lie exactly on another"] * bool(doubled),
    }


def samples(dataset: Dataset, count: int = 6) -> dict[Path, LabelledImage]:
    """Images from the emptiest to the fullest."""
    ranked = sorted(dataset.images, key=lambda image: len(image.points))
    chosen = [ranked[round(at)] for at in np.linspace(0, len(ranked) - 1, count)]
    return {image.path: image for image in chosen}
