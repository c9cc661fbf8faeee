"""Trying a study before it is run: how its data reads, and how long its methods would train."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from scalecount.errors import ScalecountError
from scalecount.images.opening import open_image
from scalecount.labels.sizes import object_sizes
from scalecount.studies.data import Store
from scalecount.studies.design import Data, StudyRun
from scalecount.training.data import TrainingData

TRIAL_STEPS, TIMED_STEPS = 5, 3
"""The first steps read images and choose kernels, so only the last ones are timed."""


class Reading(NamedTuple):
    """How a dataset was read. Without a format, it could not be."""

    dataset: str
    format: str | None = None
    training_images: int | None = None
    """With those for validation."""
    test_images: int | None = None
    objects: int | None = None
    median_size: int | None = None
    faults: Sequence[str] = ()


def _reading(name: str, data: Data, store: Store) -> Reading:
    try:
        (dataset := store.dataset(data)).warn()
    except ScalecountError as error:
        return Reading(name, faults=[str(error)])
    faults = []
    for image in dataset.images:
        try:
            open_image(image.path)
        except ScalecountError as error:
            faults.append(str(error))
    tested = sum(image.split == "test" for image in dataset.images)
    found = {"train": len(dataset.images) - tested, "test": tested}
    faults += [
        f"has {found[split]} {split} images, where the study expects {expected}"
        for split, expected in data.expected_images.items()
        if found[split] != expected and data.share == 1
    ]
    sizes = np.concatenate([object_sizes(image) for image in dataset.images])
    if not len(sizes):
        faults.append("has no labelled objects")
    size = round(np.median(sizes)) if len(sizes) else None
    return Reading(name, dataset.format, found["train"], tested, len(sizes), size, faults)


def read_all(runs: Sequence[StudyRun], store: Store) -> list[Reading]:
    """Of every dataset that the runs use. A fault in one does not hide those in the next."""
    datasets = {name: data for run in runs for name, data in run.train.items()}
    datasets |= {name: data for run in runs for name, data in run.test.items()}
    return [_reading(name, data, store) for name, data in datasets.items()]


class Estimate(NamedTuple):
    method: str
    runs: int
    seconds_per_step: float | None = None
    hours: float | None = None
    """For training all its runs, one after another."""
    fault: str | None = None


class _TrialOver(Exception):
    pass


def _training_data(run: StudyRun, store: Store) -> TrainingData:
    datasets = [store.dataset(data) for data in run.train.values()]
    return TrainingData.gather(datasets, [], run.settings.seed)


def _trial(run: StudyRun, store: Store) -> tuple[float, float]:
    """The seconds of a step and of the whole run, from its first steps. Nothing is kept."""
    from scalecount.training.running import run_training

    moments = [(time.monotonic(), 0.0)]

    def note(done: float) -> None:
        moments.append((time.monotonic(), done))
        if len(moments) > TRIAL_STEPS or done == 1:
            raise _TrialOver

    settings = run.settings.model_copy(update={"select": "last"})
    with TemporaryDirectory() as folder, suppress(_TrialOver):
        run_training(_training_data(run, store), settings, None, Path(folder), "", note)
    seconds, share = np.diff(moments, axis=0)[-TIMED_STEPS:].mean(axis=0)
    return float(seconds), float(seconds / share)


def estimates(runs: Sequence[StudyRun], store: Store) -> Iterator[Estimate]:
    """Each method's first run is tried, and stands for its others."""

    def length(run: StudyRun) -> int:
        """An epoch's steps go with the images, and a step's time with the domains."""
        if run.settings.epochs:
            return len(_training_data(run, store).images)
        return len(run.train) if run.settings.steps and run.settings.algorithm else 1

    for method in dict.fromkeys(run.method for run in runs):
        own = [run for run in runs if run.method == method]
        try:
            step, whole = _trial(own[0], store)
            hours = whole / 3600 * sum(map(length, own)) / length(own[0])
        except ScalecountError as error:
            yield Estimate(method, len(own), fault=str(error))
        else:
            yield Estimate(method, len(own), step, hours)
