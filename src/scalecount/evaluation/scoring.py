"""Scoring a model, or another tool's points, on a labelled dataset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from scalecount.counter import Counter
from scalecount.counting.card import Card
from scalecount.counting.counting_lines import LinesLike, line_items
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest, PathLike, Task
from scalecount.errors import LabelError, UsageError
from scalecount.evaluation.metrics import Outcome, Scores, summarise
from scalecount.evaluation.other_tools import (
    CountingFunction,
    outcome_of_function,
    outcomes_in_file,
)
from scalecount.evaluation.outline_metrics import OutlineScores, summarise_outlines
from scalecount.evaluation.shots import Shots
from scalecount.evaluation.track_metrics import TrackScores
from scalecount.evaluation.track_scoring import score_videos
from scalecount.evaluation.trained_on import TrainedOn, seed_of
from scalecount.images.opening import open_image
from scalecount.images.source import Source
from scalecount.images.zoomed import resized
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.mot import find_labelled_videos
from scalecount.labels.splits import choose_split, split_named
from scalecount.loading import DEFAULT_MODEL, few_shot_model, load
from scalecount.progress import progress_bar
from scalecount.result import Result


@dataclass(frozen=True)
class Evaluation(Scores):
    """Scores, with which images they are of."""

    split: str
    """`train`, `val`, `test` or `all`; or `unseen`, for all but the model's training images."""
    left_out: int
    """How many of the split's images were not scored, since the model was trained on them."""
    trained_on: int | None
    """How many of the scored images it was trained on; None if that is not known."""
    outlines: OutlineScores | None
    """None unless both the labels and the predictions have outlines."""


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
    points, outlines = result.points / scale, result.outlines
    if outlines is not None:
        import shapely

        outlines = shapely.transform(outlines, lambda xy: xy / scale)
    located = Outcome.of(labels, points, result.scores, result.interval, radius, outlines)
    return replace(located, count=count)


def score_images(
    counter: Counter | Shots | CountingFunction,
    images: Sequence[LabelledImage],
    zooms: Sequence[float] = (1,),
    radius: float | None = None,
    request: CountRequest | None = None,
    quiet: bool = False,
) -> list[Scores]:
    outcomes = outcomes_by_zoom(counter, images, zooms, radius, request, quiet)
    return [summarise(found, zoom) for zoom, found in zip(zooms, outcomes, strict=True)]


def outcomes_by_zoom(
    counter: Counter | Shots | CountingFunction,
    images: Sequence[LabelledImage],
    zooms: Sequence[float] = (1,),
    radius: float | None = None,
    request: CountRequest | None = None,
    quiet: bool = False,
) -> list[list[Outcome]]:
    request = request or CountRequest()
    if isinstance(counter, Counter):
        request = counter.suited(request)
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
    return outcomes


def _tracker(
    model: PathLike | Counter | CountingFunction | None,
    predictions: PathLike | None,
    threads: int | None,
) -> Counter | Path:
    if predictions is not None:
        return Path(predictions)
    if isinstance(model, Counter):
        return model
    if callable(model):
        raise UsageError("a function cannot follow things; give its tracks as predictions")
    return load(DEFAULT_MODEL if model is None else model, threads=threads)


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
    lines: LinesLike | None = None,
) -> list[Evaluation] | list[TrackScores]:
    """Score `model`, or the points or counts in the file `predictions`, at each zoom.

    `model` is a name, a folder, a `Counter`, or a function from an RGB array to points or a number.
    `split` is the test split by default, or everything if there is none. Images that the model
    was trained on are left out, unless `split` is `train` or `all`. `radius`, `object_size` and
    `resolution` are those of the unzoomed image. With `shots`, each image is counted from that
    many of its own boxes.

    Of videos with MOTChallenge labels, it scores identities and the crossings of `lines` instead.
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
    if videos := find_labelled_videos(Path(dataset), format):
        for_images = {"shots": shots, "split": split, "zoom": zooms != [1], "radius": radius}
        for option, value in (for_images | {"class": classes, "areas": areas}).items():
            if value:
                raise UsageError(f"{dataset}: holds labelled videos, which take no --{option}")
        request = request.tracking(True, line_items(lines))
        return score_videos(videos, _tracker(model, predictions, threads), request)
    if lines:
        raise UsageError(f"{dataset}: lines need videos with MOTChallenge labels")
    counter: Counter | Shots | CountingFunction | None = None
    card: Card | None = None
    if shots is not None:
        if not isinstance(shots, Integral) or shots < 1:
            raise UsageError("the number of shots must be a whole number, from 1")
        if predictions is not None or isinstance(model, Counter) or callable(model):
            raise UsageError("shots are counted from examples, not by a counter or predictions")
        few_shot = few_shot_model(model, Hardware(threads))
        counter = Shots(few_shot, shots, request.size)
        card, request = few_shot.card, Counter(few_shot).suited(replace(request, size=None))
    elif predictions is None:
        if isinstance(model, Counter) or callable(model):
            counter = model
        else:
            counter = load(DEFAULT_MODEL if model is None else model, threads=threads)
        card = counter.card if isinstance(counter, Counter) else None
    classes = [classes] if isinstance(classes, str) else classes
    plots, theirs = (Path(each) if each else None for each in (areas, predictions))
    labelled = read_dataset(Path(dataset), format, classes, plots, without=theirs)
    labelled.warn()
    record, name = TrainedOn.of(card, [labelled]), split_named(labelled.images, split)
    whole = choose_split(labelled.images, split, seed_of(card) if card else 0, record.covers)
    asks_for_seen = split is not None and name in ("train", "all")
    chosen = [image for image in whole if asks_for_seen or not record.covers(image)]
    if not chosen:
        raise LabelError(
            f"{dataset}: the model was trained on all {len(whole)} images of the split '{name}'; "
            "give it other images, score what training held back with --split val, or score "
            "the training images with --split train"
        )
    left_out = len(whole) - len(chosen)
    if isinstance(counter, Shots):
        chosen = counter.with_boxes(chosen)
    if counter is None:
        outcomes = [outcomes_in_file(theirs or Path(), labelled.images, chosen, classes, radius)]
    else:
        zooms = [float(each) for each in zooms]
        outcomes = outcomes_by_zoom(counter, chosen, zooms, radius, request)
    name = "unseen" if left_out and name == "all" else name
    seen = sum(map(record.covers, chosen)) if record else None
    return [
        Evaluation(
            **vars(summarise(found, own_zoom)),
            split=name,
            left_out=left_out,
            trained_on=seen,
            outlines=summarise_outlines([each.outlines for each in found]),
        )
        for own_zoom, found in zip(zooms, outcomes, strict=True)
    ]
