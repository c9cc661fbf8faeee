"""What a run learns from: its datasets, split and checked, and what they say about the object."""

import hashlib
import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from scalecount.counting.card import Card
from scalecount.errors import LabelError, ScalecountWarning
from scalecount.evaluation.trained_on import TrainedOn
from scalecount.images.opening import open_georeference
from scalecount.labels.dataset import Dataset, without_labels
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.labels.splits import training_and_validation

MOST_VALIDATION_IMAGES = 150
"""Of each dataset; more would only make the end of a run slow."""


@dataclass(frozen=True)
class TrainingData:
    training: list[list[LabelledImage]]
    validation: dict[str, list[LabelledImage]]
    """By the dataset's name, which holds no more of its path than is needed to tell it apart."""
    negatives: list[list[LabelledImage]]
    size_in_metres: float | None = None
    """The objects' median size on the ground, if all their images are georeferenced."""
    bands: tuple[int, ...] | None = None
    """The bands of each image that are its red, green and blue."""
    names: list[str] = field(default_factory=list)
    """Of the groups in `training`. A dataset that was given twice is there twice."""
    inherited: TrainedOn = field(default_factory=TrainedOn)
    """What the model to start from was trained on."""

    @classmethod
    def gather(
        cls,
        datasets: Sequence[Dataset],
        negatives: Sequence[Path],
        seed: int,
        start: Card | None = None,
        bands: tuple[int, ...] | None = None,
    ) -> "TrainingData":
        """A run from the model `start` takes its bands, and validates on what it has not seen."""
        data = cls(
            [],
            {},
            [without_labels(folder) for folder in negatives],
            bands=bands or (start.bands if start else None),
            names=_names([Path(os.path.abspath(dataset.path)) for dataset in datasets]),
            inherited=TrainedOn.of(start, datasets),
        )
        for dataset, name in zip(datasets, data.names, strict=True):
            training, unseen = training_and_validation(dataset.images, seed, data.inherited.covers)
            if not training:
                raise LabelError(f"{dataset.path}: has no images outside its test and val splits")
            data.training.append(training)
            if unseen:
                data.validation[name] = unseen[:: math.ceil(len(unseen) / MOST_VALIDATION_IMAGES)]
        if not any(len(image.points) for image in data.images):
            raise LabelError("the training images have no labelled objects")
        if not data.validation:
            raise LabelError(
                "the model to start from was trained on all of these images, so none is left to "
                "validate on; label an image that it has not seen, or start from another model"
            )
        return _on_the_ground(data)

    def without_leaks(self, trained_on: TrainedOn) -> "TrainingData":
        """Without validation images that are copies of training images, unless all of them are."""
        groups = {
            name: unseen
            for name, group in self.validation.items()
            if (unseen := [image for image in group if not trained_on.covers(image)])
        }
        if not groups:
            message = "every validation image is also trained on, so the scores flatter the model"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        return replace(self, validation=groups or self.validation)

    @property
    def images(self) -> list[LabelledImage]:
        return [image for group in self.training for image in group]

    @property
    def distinct_images(self) -> list[LabelledImage]:
        """Without the repeats of a dataset that was given twice."""
        by_name = dict(zip(self.names, self.training, strict=True))
        return [image for group in by_name.values() for image in group]

    def digest(self) -> str:
        """Changes with any label or image name, but not when the folders move."""
        digest = hashlib.sha256(repr(self.bands).encode() if self.bands else b"")
        for group in (*self.training, *self.negatives):
            for image in group:
                digest.update(os.fsencode(image.path.name) + image.points.tobytes())
        return digest.hexdigest()


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest end of each path that tells it from the others."""

    def name(path: Path) -> str:
        ends = (path.parts[-length:] for length in range(1, len(path.parts) + 1))
        others = set(paths) - {path}
        own = (end for end in ends if all(other.parts[-len(end) :] != end for other in others))
        return Path(*next(own)).as_posix()

    return [name(path) for path in paths]


def _on_the_ground(data: TrainingData) -> TrainingData:
    """A map has no perspective, so its bare points all get one size, however they are spaced."""
    resolutions: dict[LabelledImage, float] = {}
    for group in data.training:
        places = list(takewhile(bool, (open_georeference(image.path) for image in group)))
        if len(places) == len(group):
            pairs = zip(group, places, strict=True)
            resolutions |= {image: place.metres_per_pixel for image, place in pairs if place}
    if not any(len(image.points) for image in resolutions):
        return data
    sizes = np.concatenate([object_sizes(image) * metres for image, metres in resolutions.items()])
    size = float(f"{np.median(sizes):.3g}")

    def sized(image: LabelledImage) -> LabelledImage:
        if image not in resolutions:
            return image
        extents = np.where(np.isnan(image.extents), size / resolutions[image], image.extents)
        return replace(image, extents=extents)

    training = [[sized(image) for image in group] for group in data.training]
    all_maps = len(resolutions) == len(data.images)
    return replace(data, training=training, size_in_metres=size if all_maps else None)
