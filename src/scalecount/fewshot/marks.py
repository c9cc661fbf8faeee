"""Checking the example boxes and the corrections that a user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.counting.object_size import FEWEST_PIXELS
from scalecount.counting.request import Task
from scalecount.errors import UsageError
from scalecount.images.source import is_blank

Named = ArrayLike | Mapping[str, ArrayLike]
"""Boxes or points, or some for each name."""


def _table(given: Any, width: int, advice: str) -> NDArray[np.float64]:
    """(N, width) finite numbers. A single row may stand alone."""
    try:
        rows = np.array(given if isinstance(given, np.ndarray) else list(given), np.float64)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(advice) from None
    rows = rows.reshape(-1, width) if not rows.size or rows.shape == (width,) else rows
    if rows.ndim != 2 or rows.shape[1] != width or not np.isfinite(rows).all():
        raise UsageError(advice)
    return rows


def _fault(box: NDArray[np.float64], task: Task) -> str | None:
    image = task.stored
    sides, shown = box[2:] - box[:2], box.clip(0, (image.width, image.height) * 2)
    shown_sides = shown[2:] - shown[:2]
    if (sides < 0).any():
        return "is inverted; give its left, top, right and bottom, not a width and a height"
    if not sides.all():
        return "is empty"
    if shown_sides.prod() < sides.prod() / 2:
        return f"lies mostly outside the image, which has {image.width} by {image.height} pixels"
    if shown_sides.min() < FEWEST_PIXELS:
        return f"is under {FEWEST_PIXELS} px wide or high; boxes are in pixels"
    around = (shown + np.r_[-sides, sides] / 4).clip(0, (image.width, image.height) * 2)
    left, top, right, bottom = around.tolist()
    if is_blank(image.read((left, top, right, bottom), (32, 32))):
        return "is empty: the image shows nothing there"
    return None


def checked_boxes(boxes: Named, name: str, task: Task) -> dict[str, NDArray[np.float64]]:
    """For each name, (K, 4) boxes in the pixels of the task's source. `name` is for bare boxes."""
    checked, frame = {}, (task.stored.width, task.stored.height) * 2
    names: dict[tuple[float, ...], str] = {}
    for own, given in (boxes if isinstance(boxes, Mapping) else {name: boxes}).items():
        if not isinstance(own, str) or not own.strip():
            raise UsageError(f"an object's name must be some text, not {own!r}")
        rows = _table(given, 4, "each example must be four numbers: left, top, right, bottom")
        if not len(rows):
            raise UsageError(f"there are no examples of {own}; give at least one box")
        for box in rows:
            other = names.setdefault(tuple(box), own)
            fault = (
                _fault(box, task) if other == own else f"is an example of both {other} and {own}"
            )
            if fault:
                corners = ",".join(f"{edge:g}" for edge in box)
                raise UsageError(f"{task.name}: the example box {corners} {fault}")
        # A box that was given twice is one object.
        rows = np.unique(rows.clip(0, frame), axis=0)
        checked[own] = task.to_source(rows.reshape(-1, 2)).reshape(-1, 4)
    if not checked:
        raise UsageError("there are no examples; give at least one box")
    return checked


def checked_points(points: Any, task: Task) -> NDArray[np.float64]:
    """(N, 2) corrections, in the pixels of the task's source."""
    rows = _table(points, 2, "each correction must be two numbers: x and y")
    width, height = task.stored.width, task.stored.height
    for x, y in rows[((rows < 0) | (rows > (width, height))).any(axis=1)]:
        raise UsageError(
            f"{task.name}: the point {x:g},{y:g} lies outside the image, "
            f"which has {width} by {height} pixels"
        )
    return task.clipped(task.to_source(rows))
