"""Counters that learn from the example boxes and the corrections in an image's labels."""

import hashlib
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scalecount.counter import Counter
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import Task
from scalecount.errors import UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.marks import checked_boxes, checked_points
from scalecount.labels.saved import UNNAMED, ExampleBox, ObjectLabels, SavedLabels, SavedPoint
from scalecount.loading import examples_model
from scalecount.review.counting_queue import Progress
from scalecount.review.merging import (
    deleted_indices,
    deleted_points,
    model_points,
    places,
    predecessors,
)
from scalecount.versions import version_of

Taught = Mapping[str, ObjectLabels]
"""The objects that one counter learns from, by its name for each."""


def learners(saved: SavedLabels) -> dict[str | None, list[ObjectLabels]]:
    """The objects whose counts learn from corrections, by model. None is the image's examples."""
    groups: dict[str | None, list[ObjectLabels]] = {}
    for each in saved.objects:
        last = each.last_count
        if last and last.model:
            if last.learns:
                groups.setdefault(last.model, []).append(each)
        elif each.examples:
            groups.setdefault(None, []).append(each)
    return groups


def _added(labels: ObjectLabels) -> list[SavedPoint]:
    return [point for point in labels.points if point.score is None]


def digest(labels: ObjectLabels) -> str:
    """Changes with anything that a counter would learn from."""
    marks = (
        labels.examples,
        places(_added(labels)).tolist(),
        places(deleted_points(labels)).tolist(),
    )
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]


def outdated_models(saved: SavedLabels) -> list[str | None]:
    """Those whose count of this image has yet to learn from its latest corrections."""
    return [
        model
        for model, group in learners(saved).items()
        if any(not each.last_count or each.last_count.corrections != digest(each) for each in group)
    ]


def usable_boxes(task: Task, taught: Taught) -> tuple[dict[str, list[ExampleBox]], list[str]]:
    """Each name's examples, and what is wrong with the others. One bad box stops nothing."""
    usable, errors = dict[str, list[ExampleBox]](), []
    for name, labels in taught.items():
        for box in labels.examples:
            try:
                checked_boxes([box], name, task)
            except UsageError as error:
                errors.append(error)
            else:
                usable.setdefault(name, []).append(box)
    if not usable:
        raise errors[0]
    return usable, [str(error).removeprefix(f"{task.name}: ") for error in errors]


def corrected(counter: Counter, task: Task, taught: Taught, progress: Progress) -> Counter:
    """The counter, after it has learnt from the points that were added and deleted."""

    def checked(points: list[SavedPoint]) -> NDArray[np.float64]:
        return checked_points(places(points).clip(0, (task.stored.width, task.stored.height)), task)

    added = [(name, checked(_added(each))) for name, each in taught.items() if _added(each)]
    if added:
        counter = counter.corrected_in(task, added, checked([]))
    if not any(map(deleted_indices, taught.values())):
        return counter
    # If it no longer finds a deleted point, it would take the neighbour for the wrong one.
    wrong = []
    for name, result in counter.run(task, progress).by_object.items():
        if labels := taught.get(name):
            found, deleted = model_points(result), set(deleted_indices(labels))
            olds = predecessors(labels, found) - len(labels.points)
            wrong += [point for point, old in zip(found, olds, strict=True) if old in deleted]
    return counter.corrected_in(task, [], checked(wrong)) if wrong else counter


def _would_gain_dinov2(counter: Counter) -> bool:
    """Whether it was made while DINOv2 could not be had, which it now can."""
    decoder = counter.decoder
    if not isinstance(decoder, ExamplesDecoder) or not decoder.missed_dinov2:
        return False
    return not decoder.matcher.dinov2.load(warn=False).is_missing


class ExampleCounters:
    """Keeps the last counter that was made from boxes, since it remembers its scan."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._lock = threading.Lock()
        self._last: tuple[object, Counter] | None = None

    def get(self, path: Path, task: Task, boxes: Mapping[str, list[ExampleBox]]) -> Counter:
        key = path, version_of(path), task.request, boxes
        with self._lock:
            if not self._last or self._last[0] != key or _would_gain_dinov2(self._last[1]):
                marked = [(task, checked_boxes(boxes, UNNAMED, task))]
                self._last = key, Counter(examples_model(self._hardware).with_examples(marked))
            return self._last[1]
