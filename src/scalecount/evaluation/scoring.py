"""Scoring a model, or another tool's points, on a labelled dataset."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from scalecount.counting.card import EXAMPLES_MODEL
from scalecount.counting.counter import Counter
from scalecount.counting.loading import DEFAULT_MODEL, examples_model, load
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, PathLike, Task
from scalecount.errors import UsageError
from scalecount.evaluation.metrics import Outcome, Scores, summarise
from scalecount.evaluation.shots import Shots
from scalecount.images.opening import open_image
from scalecount.images.source import Source
from scalecount.images.zoomed import resized
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import choose_split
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
    count = result.count if result.unrounded is None else result.unrounded
    if result.located is None:
        return Outcome(labels, count, result.interval)
    located = Outcome.of(labels, result.points / scale, result.scores, result.interval, radius)
    return replace(located, count=count)


def score_images(
    counter: Counter | Shots,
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
                found.append(outcome_of(own.run(task), labels, scale, radius))
    return [summarise(found, zoom) for zoom, found in zip(zooms, outcomes, strict=True)]


def _score_predictions(
    path: Path,
    images: Sequence[LabelledImage],
    chosen: Sequence[LabelledImage],
    classes: Sequence[str],
    radius: float | None,
) -> Scores:
    theirs = read_dataset(path, classes=classes, images=[image.path for image in images])
    theirs.warn()
    by_path = {image.path: image for image in theirs.images}
    outcomes = []
    for labels in chosen:
        found = by_path.get(labels.path) or LabelledImage.of(labels.path, labels.size, [])
        found = found if labels.area is None else found.within(labels.area)
        outcomes.append(Outcome.of(labels, found.points, found.scores, None, radius))
    return summarise(outcomes)


def evaluate(
    dataset: PathLike,
    model: PathLike = DEFAULT_MODEL,
    *,
    shots: int | None = None,
    split: str | None = None,
    zoom: float | Sequence[float] = 1,
    radius: float | None = None,
    object_size: str | float | None = None,
    predictions: PathLike | None = None,
    format: str | None = None,
    classes: Sequence[str] = (),
    areas: PathLike | None = None,
    bands: Sequence[int] | None = None,
    threads: int | None = None,
) -> list[Scores]:
    """Score `model`, or the points in the file `predictions`, at each zoom.

    `split` is the test split by default, or everything if there is none. `radius` and
    `object_size` are in the pixels of the unzoomed image. With `shots`, each image is counted
    from that many of its own boxes.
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
    request = CountRequest.of(object_size, bands=bands)
    counter: Counter | Shots | None = None
    if shots is not None:
        if not isinstance(shots, Integral) or shots < 1:
            raise UsageError("the number of shots must be a whole number, from 1")
        if predictions is not None or model not in (DEFAULT_MODEL, EXAMPLES_MODEL):
            raise UsageError("shots are counted from examples, not by a model or predictions")
        counter = Shots(examples_model(Hardware(threads)), shots, request.size)
        request = replace(request, size=None)
    elif predictions is None:
        counter = load(model, threads=threads)
    classes = [classes] if isinstance(classes, str) else classes
    plots, theirs = (Path(each) if each else None for each in (areas, predictions))
    labelled = read_dataset(Path(dataset), format, classes, plots, without=theirs)
    labelled.warn()
    chosen = choose_split(labelled.images, split)
    if isinstance(counter, Shots):
        chosen = counter.with_boxes(chosen)
    if counter:
        return score_images(counter, chosen, [float(each) for each in zooms], radius, request)
    return [_score_predictions(theirs or Path(), labelled.images, chosen, classes, radius)]
