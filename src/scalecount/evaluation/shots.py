"""Scoring a model of examples: each image is counted from a few of its own boxes."""

import warnings
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counter import Counter
from scalecount.counting.object_size import FEWEST_PIXELS, ObjectSize
from scalecount.counting.request import Task
from scalecount.errors import LabelError, ScalecountWarning
from scalecount.fewshot.interface import FewShotDecoder
from scalecount.labels.labelled import LabelledImage
from scalecount.loading import DEFAULT_NAME


def _usable_boxes(labels: LabelledImage, size: float | None) -> NDArray[np.float64]:
    """(N, 4) in the image. Bare points become squares of `size` px, if that is given."""
    half = (size or np.nan) / 2
    squares = np.c_[labels.points - half, labels.points + half]
    boxes = (
        squares if labels.boxes is None else np.where(np.isnan(labels.boxes), squares, labels.boxes)
    )
    boxes = boxes.clip(0, labels.size * 2)
    return boxes[(boxes[:, 2:] - boxes[:, :2] >= FEWEST_PIXELS).all(axis=1)]


def choose_shots(
    labels: LabelledImage, shots: int, size: float | None = None
) -> NDArray[np.float64]:
    """Boxes of usual size, as a user would draw: from the half that is nearest to the median.

    The choice is seeded by the image's name, and more shots only add to it.
    """
    boxes = _usable_boxes(labels, size)
    log_areas = np.log((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    ranked = np.argsort(np.abs(log_areas - np.median(log_areas)), kind="stable")
    usual, others = np.array_split(ranked, 2)
    rng = np.random.default_rng(zlib.crc32(labels.path.stem.encode(errors="replace")))
    return boxes[np.r_[rng.permutation(usual), others][:shots]]


def choose_spread_shots(labels: LabelledImage) -> NDArray[np.float64]:
    """A small, a middling and a large box: at 10%, 50% and 90% of those clear of the border."""
    boxes = _usable_boxes(labels, None)
    is_clear = (boxes[:, :2] > 1).all(axis=1) & (boxes[:, 2:] + 1 < labels.size).all(axis=1)
    boxes = boxes[is_clear | ~is_clear.any()]
    ranked = np.argsort((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), kind="stable")
    return boxes[ranked[np.unique((np.array([0.1, 0.5, 0.9]) * len(boxes)).astype(int))]]


class Shots:
    """Makes a counter for each image."""

    def __init__(
        self, model: FewShotDecoder[Any, Any], shots: int, size: ObjectSize | None
    ) -> None:
        self._model, self._shots = model, shots
        self._size = size.value if size and not size.in_metres else None

    def with_boxes(self, images: Sequence[LabelledImage]) -> list[LabelledImage]:
        usable = [image for image in images if len(_usable_boxes(image, self._size))]
        if not usable:
            raise LabelError(
                "shots need labelled boxes; for bare points, give an object size in px"
            )
        if left_out := len(images) - len(usable):
            message = f"{left_out} images have no box to take as an example, and were left out"
            warnings.warn(message, ScalecountWarning, stacklevel=2)
        return usable

    def __call__(self, labels: LabelledImage, task: Task, scale: tuple[float, float]) -> Counter:
        corners = choose_shots(labels, self._shots, self._size).reshape(-1, 2) * scale
        boxes = task.to_source(corners).reshape(-1, 4)
        return Counter(self._model.with_examples([(task, {DEFAULT_NAME: boxes})]))
