"""Scoring a model, or another tool's points, on a labelled dataset."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from scalecount.counter import Counter
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, PathLike, Task
from scalecount.errors import UsageError
from scalecount.evaluation.metrics import Outcome, Scores, summarise
from scalecount.evaluation.other_tools import (
    CountingFunction,
    outcome_of_function,
    outcomes_in_file,
)
from scalecount.evaluation.shots import Shots
from scalecount.images.opening import open_image
from scalecount.images.source import Source
from scalecount.images.zoomed import resized
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import choose_split
from scalecount.loading import DEFAULT_MODEL, few_shot_model, load
from scalecount.progress import progress_bar
from scalecount.result import Result


def zoomed_task(
    source: Source, labels: LabelledImage, zoom: float, request: CountRequest
) -> tuple[Task, tuple[float, float]]:
    """The task of counting the labelled area of the resized image, and its scale on each axis."""
    view = resized(source, zoom, str(labels.path))
    scale = view.width / source.width, view.height / source.height
    if request.size and not request.size.in_metres:
        request = replace(request, size=request.size._replace(value=request.size.value * zoom))
    if request.resolution:
        request = replace(request, resolution=request.resolution / zoom)
    if labels.area is not None:
        import shapely

        request = replace(request, area=shapely.transform(labels.area, lambda xy: xy * scale))
    return request.on(view, labels.path), scale


def outcome_of(
    result: Result,
    labels: LabelledImage,
    scale: tuple[float, float] = (1, 1),
    radius: float | None = None,
) -> Outcome:
    count = sum(each.count if each.unrounded is None else each.unrounded for each in result.classes)
    if not result.is_located:
        return Outcome(labels, count, result.interval)
    located = Outcome.of(labels, result.points / scale, result.scores, result.interval, radius)
    return replace(located, count=count)


def score_images(
    counter: Counter | Shots | CountingFunction,
    images: Sequence[LabelledImage],
    zooms: Sequence[float] = (1,),
    radius: float | None = None,
    request: CountRequest | None = None,
    quiet: bool = False,
) -> list[Scores]:
    request = request or CountRequest()
    outcomes: list[list[Outcome]] = [[] for _ in zooms]
    with progress_bar("Evaluating", quiet) as show:
        for done, labels in enumerate(images):
            show(done / len(images))
            source = open_image(labels.path, request.bands)
            for zoom, found in zip(zooms, outcomes, strict=True):
                task, scale = zoomed_task(source, labels, zoom, request)
                own = counter(labels, task, scale) if isinstance(counter, Shots) else counter
                if isinstance(own, Counter):
                    found.append(outcome_of(own.run(task), labels, scale, radius))
                else:
                    found.append(outcome_of_function(own, task.stored, labels, scale, radius))
    return [summarise(found, zoom) for zoom, found in zip(zooms, outcomes, strict=True)]


def evaluate(
    dataset: PathLike,
    model: PathLike | Counter | CountingFunction | None = None,
    *,
    shots: int | None = None,
    split: str | None = None,
    zoom: float | Sequence[float] = 1,
    radius: float | None = None,
    object_size: str | float | None = None,
    resolution: str | float | None = None,
    predictions: PathLike | None = None,
    format: str | None = None,
    classes: Sequence[str] = (),
    areas: PathLike | None = None,
    bands: Sequence[int] | None = None,
    threads: int | None = None,
) -> list[Scores]:
    """Score `model`, or the points or counts in the file `predictions`, at each zoom.

    `model` is a name, a folder, a `Counter`, or a function from an RGB array to points or a number.
    `split` is the test split by default, or everything if there is none. `radius`,
    `object_size` and `resolution` are those of the unzoomed image. With `shots`, each image is
    counted from that many of its own boxes.
    """
    zooms = np.atleast_1d(zoom).tolist()
    if not zooms or not all(
        isinstance(each, Real) and 0.01 <= float(each) <= 100 for each in zooms
    ):
        raise UsageError("each zoom must be a number between 0.01 and 100")
    if radius is not None and not 0 < radius < math.inf:
        raise UsageError("the radius must be a positive number of pixels")
    if predictions is not None and zooms != [1]:
        raise UsageError("predictions from a file cannot be zoomed")
    request = CountRequest.of(object_size, bands=bands, resolution=resolution)
    counter: Counter | Shots | CountingFunction | None = None
    if shots is not None:
        if not isinstance(shots, Integral) or shots < 1:
            raise UsageError("the number of shots must be a whole number, from 1")
        if predictions is not None or isinstance(model, Counter) or callable(model):
            raise UsageError("shots are counted from examples, not by a counter or predictions")
        few_shot = few_shot_model(model, Hardware(threads))
        counter = Shots(few_shot, shots, request.size)
        request = replace(request, size=None)
    elif predictions is None:
        if isinstance(model, Counter) or callable(model):
            counter = model
        else:
            counter = load(DEFAULT_MODEL if model is None else model, threads=threads)
    classes = [classes] if isinstance(classes, str) else classes
    plots, theirs = (Path(each) if each else None for each in (areas, predictions))
    labelled = read_dataset(Path(dataset), format, classes, plots, without=theirs)
    labelled.warn()
    chosen = choose_split(labelled.images, split)
    if isinstance(counter, Shots):
        chosen = counter.with_boxes(chosen)
    if counter is not None:
        return score_images(counter, chosen, [float(each) for each in zooms], radius, request)
    return [summarise(outcomes_in_file(theirs or Path(), labelled.images, chosen, classes, radius))]
