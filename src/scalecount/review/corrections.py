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
from scalecount.fewshot.marks import checked_boxes, checked_points
from scalecount.labels.saved import UNNAMED, ObjectLabels, SavedLabels, SavedPoint
from scalecount.loading import examples_model
from scalecount.review.counting_queue import Progress
from scalecount.review.merging import model_points, places, predecessors, replacements
from scalecount.versions import version_of

Taught = Mapping[str, ObjectLabels]
"""The objects that one counter learns from, by its name for each."""


def learners(saved: SavedLabels) -> dict[str | None, dict[str, ObjectLabels]]:
    """The objects whose counts learn from corrections, by model. None is the image's examples."""
    groups: dict[str | None, dict[str, ObjectLabels]] = {}
    for each in saved.objects:
        last = each.last_count
        if last and last.model:
            if last.learns:
                groups.setdefault(last.model, {})[last.object] = each
        elif each.examples:
            groups.setdefault(None, {})[each.object] = each
    return groups


def _added(labels: ObjectLabels) -> list[SavedPoint]:
    return [point for point in labels.points if point.score is None]


def _deleted(labels: ObjectLabels) -> list[int]:
    """The indices of the removed points that were wrong, and not just moved."""
    replaced = set(replacements(labels).values())
    return [at for at in range(len(labels.removed)) if at not in replaced]


def corrections_digest(taught: Taught) -> str:
    """Changes with anything that a counter would learn from."""
    digest = hashlib.sha256()
    for name in sorted(taught):
        each = taught[name]
        deleted = [each.removed[at] for at in _deleted(each)]
        marks = name, each.examples, places(_added(each)).tolist(), places(deleted).tolist()
        digest.update(repr(marks).encode())
    return digest.hexdigest()[:16]


def outdated_models(saved: SavedLabels) -> list[str | None]:
    """Those whose count of this image has yet to learn from its latest corrections."""
    return [
        model
        for model, taught in learners(saved).items()
        if {each.last_count and each.last_count.corrections for each in taught.values()}
        != {corrections_digest(taught)}
    ]


def corrected(counter: Counter, task: Task, taught: Taught, progress: Progress) -> Counter:
    """The counter, after it has learnt from the points that were added and deleted."""

    def checked(points: list[SavedPoint]) -> NDArray[np.float64]:
        return checked_points(places(points).clip(0, (task.stored.width, task.stored.height)), task)

    added = [(name, checked(_added(each))) for name, each in taught.items() if _added(each)]
    if added:
        counter = counter.corrected_in(task, added, checked([]))
    if not any(map(_deleted, taught.values())):
        return counter
    # If it no longer finds a deleted point, it would take the neighbour for the wrong one.
    wrong = []
    for name, result in counter.run(task, progress).by_object.items():
        if labels := taught.get(name):
            found, deleted = model_points(result), set(_deleted(labels))
            olds = predecessors(labels, found) - len(labels.points)
            wrong += [point for point, old in zip(found, olds, strict=True) if old in deleted]
    return counter.corrected_in(task, [], checked(wrong)) if wrong else counter


class ExampleCounters:
    """Keeps the last counter that was made from boxes, since it remembers its scan."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._lock = threading.Lock()
        self._last: tuple[object, Counter] | None = None

    def get(self, path: Path, task: Task, taught: Taught) -> Counter:
        boxes = {name: each.examples for name, each in taught.items()}
        key = path, version_of(path), boxes
        with self._lock:
            if not self._last or self._last[0] != key:
                marked = [(task, checked_boxes(boxes, UNNAMED, task))]
                self._last = key, Counter(examples_model(self._hardware).with_examples(marked))
            return self._last[1]
