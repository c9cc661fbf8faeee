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
from scalecount.labels.dataset import Dataset
from scalecount.labels.sizes import object_sizes
from scalecount.studies.data import Store
from scalecount.studies.design import Data, ImageCounts, StudyRun
from scalecount.studies.running import check_splits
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


def _image_counts(dataset: Dataset) -> ImageCounts:
    tested = sum(image.split == "test" for image in dataset.images)
    return {"train": len(dataset.images) - tested, "test": tested}


def _faults(dataset: Dataset, expected_images: ImageCounts) -> list[str]:
    faults = []
    for image in dataset.images:
        try:
            open_image(image.path)
        except ScalecountError as error:
            faults.append(str(error))
    found = _image_counts(dataset)
    faults += [
        f"has {found[split]} {split} images, where the study expects {expected}"
        for split, expected in expected_images.items()
        if found[split] != expected
    ]
    if not any(len(image.points) for image in dataset.images):
        faults.append("has no labelled objects")
    return faults


def _reading(name: str, data: Data, store: Store) -> Reading:
    """Faults are sought in the dataset as it is stored. Only a sound one is resized or thinned."""
    try:
        stored = data.model_copy(update={"squash": None, "longest": None, "share": 1})
        (dataset := store.dataset(stored)).warn()
        if not (faults := _faults(dataset, data.expected_images)):
            dataset = store.dataset(data)
    except ScalecountError as error:
        return Reading(name, faults=[str(error)])
    found = _image_counts(dataset)
    sizes = np.concatenate([object_sizes(image) for image in dataset.images])
    size = round(np.median(sizes)) if len(sizes) else None
    return Reading(name, dataset.format, found["train"], found["test"], len(sizes), size, faults)


def read_all(runs: Sequence[StudyRun], store: Store) -> list[Reading]:
    """Of every dataset that the runs use. A fault in one does not hide those in the next.

    Benchmarks' sources come first. A benchmark is kept once built, so it is built only if they
    are sound.
    """
    datasets = {name: data for run in runs for name, data in run.train.items()}
    datasets |= {name: data for run in runs for name, data in run.test.items()}
    benchmarks = [data.benchmark for data in datasets.values() if data.benchmark]
    expected: dict[str, ImageCounts] = {path: {} for each in benchmarks for path in each.sources}
    for benchmark in benchmarks:
        expected |= benchmark.expected_images
    readings = [
        _reading(path, Data(path=path, expected_images=counts), store)
        for path, counts in expected.items()
    ]
    faulty = {reading.dataset for reading in readings if reading.faults}
    return readings + [
        _reading(name, data, store)
        for name, data in datasets.items()
        if not data.benchmark or faulty.isdisjoint(data.benchmark.sources)
    ]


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
            check_splits(own, store)
            step, whole = _trial(own[0], store)
            hours = whole / 3600 * sum(map(length, own)) / length(own[0])
        except ScalecountError as error:
            yield Estimate(method, len(own), fault=str(error))
        else:
            yield Estimate(method, len(own), step, hours)
