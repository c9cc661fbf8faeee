"""Outcomes of what is not a scalecount model: a file of predictions, or a user's function."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scalecount.counting.request import inside
from scalecount.errors import InputError, LabelError, ScalecountWarning, UsageError
from scalecount.evaluation.metrics import Outcome
from scalecount.images.picture import MOST_PIXELS
from scalecount.images.source import Pixels, Source, read_whole
from scalecount.labels.counts import read_counts
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage

CountingFunction = Callable[[Pixels], ArrayLike]
"""From an (H, W, 3) RGB array to a number, to (N, 2) points, or to (N, 3) points with scores."""
_MOST_NAMED = 20


def _warn_of(lacking: Sequence[LabelledImage], path: Path, what: str) -> None:
    if lacking:
        names = ", ".join(image.path.name for image in lacking[:_MOST_NAMED])
        more = f" and {len(lacking) - _MOST_NAMED} more" if len(lacking) > _MOST_NAMED else ""
        message = f"{path}: {len(lacking)} images have {what}: {names}{more}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)


def _number_outcome(
    labels: LabelledImage, count: float, interval: tuple[int, int] | None = None
) -> Outcome:
    if labels.area is not None:
        raise UsageError(f"{labels.path}: is only partly labelled, so it takes points to score it")
    return Outcome(labels, count, interval)


def outcomes_in_file(
    path: Path,
    images: Sequence[LabelledImage],
    chosen: Sequence[LabelledImage],
    classes: Sequence[str],
    radius: float | None,
) -> list[Outcome]:
    """For the `chosen` of a dataset's `images`, from a label file or a table of counts."""
    paths = [image.path for image in images]
    if (counts := read_counts(path, paths, classes)) is not None:
        scored = [labels for labels in chosen if labels.path in counts]
        if not scored:
            raise LabelError(f"{path}: has no count for any image, such as {chosen[0].path.name}")
        lacking = [labels for labels in chosen if labels.path not in counts]
        _warn_of(lacking, path, "no count, and are left out")
        return [_number_outcome(labels, *counts[labels.path]) for labels in scored]
    theirs = read_dataset(path, classes=classes, images=paths)
    theirs.warn()
    by_path, outcomes = {image.path: image for image in theirs.images}, []
    for labels in chosen:
        found = by_path.get(labels.path) or LabelledImage.of(labels.path, labels.size, [])
        found = found if labels.area is None else found.within(labels.area)
        outcomes.append(
            Outcome.of(labels, found.points, found.scores, None, radius, found.outlines)
        )
    # A file of points cannot tell an image that was skipped from one in which nothing was found.
    empty = [each.labels for each in outcomes if not each.count and len(each.labels.points)]
    _warn_of(empty, path, "no points, and are scored as 0")
    return outcomes


def outcome_of_function(
    function: CountingFunction,
    view: Source,
    labels: LabelledImage,
    scale: tuple[float, float],
    radius: float | None,
) -> Outcome:
    """`view` is the labelled image, resized by `scale`."""
    if view.width * view.height > MOST_PIXELS:
        raise InputError(
            f"{labels.path}: a function gets at most {MOST_PIXELS // 10**6} megapixels"
        )
    returned = function(np.array(read_whole(view, 1)))
    try:
        found = np.asarray(returned, np.float64)
    except (TypeError, ValueError):
        found = np.array(np.nan)
    found = found if found.size else np.zeros((0, 2))
    if not np.isfinite(found).all() or (found.size > 1 and found.shape[1:] not in ((2,), (3,))):
        raise UsageError(
            f"{labels.path}: the function must return a number, (N, 2) points as (x, y), "
            "or (N, 3) points with scores, all finite"
        )
    if found.size == 1:
        return _number_outcome(labels, found.item())
    found = found[inside(labels.area, found[:, :2] / scale)]
    scores = found[:, 2] if found.shape[1] == 3 else np.full(len(found), np.nan)
    return Outcome.of(labels, found[:, :2] / scale, scores, None, radius)
