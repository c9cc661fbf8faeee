"""Corrections: pins that hold on their own image, and lessons that spread to look-alikes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.candidates import CANDIDATE, Candidates, sizes_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.exemplars import (
    LESSON,
    PIN,
    REMOVED,
    Examples,
    Exemplar,
)
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.sizing import usual_size, zoom_for
from scalecount.images.digest import image_digest

Points = NDArray[np.float64]

_MOST_LESSONS = 500
"""Only the latest of a name's corrections spread, since the time grows with their cube."""


def silenced(pins: NDArray[Any], centres: Points) -> NDArray[np.bool_]:
    """Which candidates the pins of their image stand in for."""
    quiet = np.zeros(len(centres), bool)
    if len(pins) and len(centres):
        circles = pins["silenced"]
        for near in KDTree(centres).query_ball_point(circles[:, :2], circles[:, 2]):
            quiet[near] = True
    return quiet


def spread(
    lessons: NDArray[Any], found: Candidates, constants: ExamplesConstants
) -> NDArray[np.float32]:
    """(N,) logits after the lessons, whose errors are regressed with a Gaussian process."""
    if not len(lessons) or not len(found):
        return np.array(found["logit"])
    lessons = lessons[-_MOST_LESSONS:]
    has_semantics = found["semantic"].any() and lessons["semantic"].any()
    share = constants.semantic_share if has_semantics else 0

    def kernel(rows: NDArray[Any]) -> NDArray[Any]:
        own, semantic = (
            rows[key].astype(np.float32) @ lessons[key].astype(np.float32).T
            for key in ("descriptor", "semantic")
        )
        alike = np.exp(((1 - share) * own + share * semantic - 1) / constants.kernel_width)
        return constants.kernel_floor + constants.kernel_peak * alike

    sides = np.where(lessons["is_object"], 1, -1)
    errors = constants.threshold + sides * constants.lesson_margin - lessons["logit"]
    # One that was right until other lessons moved it is only to go back to where it was.
    errors = sides * (sides * errors).clip(0)
    weights = np.linalg.solve(
        kernel(lessons) + constants.lesson_noise * np.eye(len(lessons)), errors
    )
    return np.asarray(found["logit"] + kernel(found) @ weights, np.float32)


def candidates_around(
    in_tile: Callable[[Window], Candidates], tiler: Tiler, zoom: float, size: float, points: Points
) -> Candidates:
    """Those of every tile that holds one of the points, or is within an object's `size` of it."""
    reach = size * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    tiles = tiler.tiles_at((points[:, None] + reach).reshape(-1, 2), zoom)
    return np.concatenate([np.zeros(0, CANDIDATE), *map(in_tile, tiles)])


def _pin(image: bytes, point: Points, size: float, name: int, circle: Sequence[float]) -> Any:
    return np.array([(image, point, size, name, False, circle)], PIN)


def example_pins(
    matcher: Matcher, tiler: Tiler, boxes: NDArray[np.float64], exemplar: Exemplar, name: int
) -> NDArray[Any]:
    """Each box is an object, and stands in for the best candidate near its middle."""
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    zoom = zoom_for(matcher, size := usual_size(sides))
    in_tile = partial(matcher.candidates, tiler, zoom, exemplar=exemplar)
    found = candidates_around(in_tile, tiler, zoom, size, centres)
    pins, constants = np.zeros(len(boxes), PIN), matcher.constants
    pins["image"], pins["name"], pins["is_example"] = (
        image_digest(tiler.source).encode(),
        name,
        True,
    )
    pins["centre"], pins["size"] = centres, np.sqrt(sides.prod(axis=1))
    pins["silenced"] = np.c_[centres, constants.pin_reach * sides.min(axis=1)]
    for circle, own in zip(pins["silenced"], sides, strict=True):
        offsets = np.linalg.norm((found["centre"] - circle[:2]) / own, axis=1)
        if (inside := offsets < 0.45).any():
            circle[:2] = found["centre"][inside][(found["logit"] - 6 * offsets)[inside].argmax()]
    return pins


class Corrector:
    """Applies the corrections of one image, one at a time, to `examples`."""

    def __init__(
        self,
        examples: Examples,
        constants: ExamplesConstants,
        image: bytes,
        found: Candidates,
        sizes: Sequence[float],
    ) -> None:
        """`found` are the candidates around them, and `sizes` each name's size in this image."""
        self.examples, self._constants, self._image = examples, constants, image
        self._found, self._sizes = found, sizes
        self._logits = np.array(found["logit"])
        for name in range(len(sizes)):
            own, lessons = found["name"] == name, examples.lessons
            self._logits[own] = spread(lessons[lessons["name"] == name], found[own], constants)
        self._counted = self._logits > constants.threshold
        self._spans = np.maximum(sizes_of(found), np.take(sizes, found["name"]))
        self._pins_over = np.zeros(len(found), int)
        """For each candidate, how many pins stand in for it."""
        self._note(examples.pins[examples.pins["image"] == image], 1)

    def _note(self, pins: NDArray[Any], change: int) -> None:
        for *centre, radius in pins["silenced"]:
            self._pins_over += change * (np.hypot(*(self._found["centre"] - centre).T) <= radius)

    def _distances(self, point: Points) -> NDArray[np.float64]:
        """To each candidate, in its sizes; infinite for those that a pin stands in for."""
        distances = np.hypot(*(self._found["centre"] - point).T) / self._spans
        return np.where(self._pins_over > 0, np.inf, distances)

    def _pin_near(self, point: Points, reach: float, kept: bool) -> NDArray[np.intp]:
        """The index of the nearest kept or removed pin within reach, if there is one."""
        pins = self.examples.pins
        distances = np.linalg.norm(pins["centre"] - point, axis=1) / pins["size"]
        fits = (pins["image"] == self._image) & ((pins["name"] != REMOVED) == kept)
        near = np.flatnonzero(fits & (distances <= reach))
        return near[distances[near].argsort()[:1]]

    def _unpin(self, point: Points, reach: float, kept: bool) -> bool:
        """Take back that pin, with what it taught."""
        pins, taken = self.examples.pins, self._pin_near(point, reach, kept)
        if not len(taken):
            return False
        self._note(pins[taken], -1)

        def others(rows: NDArray[Any]) -> NDArray[Any]:
            same_place = (rows["centre"][:, None] == pins["centre"][taken]).all(axis=2).any(axis=1)
            return rows[~same_place | (rows["image"] != self._image)]

        self.examples = replace(
            self.examples,
            pins=np.delete(pins, taken),
            lessons=others(self.examples.lessons),
            extras=others(self.examples.extras),
        )
        return True

    def _settle(self, point: Points, name: int, linked: int | None, size: float) -> None:
        """Pin the point, and learn from the candidate that it is about, and its rivals."""
        found, reach = self._found, self._constants.pin_reach
        place = point if linked is None else found["centre"][linked]
        size = size if linked is None else float(sizes_of(found)[linked])
        rivals = self._counted & (found["name"] != name) & (self._distances(place) < reach)
        judged = np.flatnonzero(rivals | (np.arange(len(found)) == linked))
        lessons = np.zeros(len(judged), LESSON)
        for key in ("name", "descriptor", "semantic", "logit"):
            lessons[key] = found[key][judged]
        lessons["image"], lessons["centre"] = self._image, point
        lessons["is_object"] = lessons["name"] == name
        pin = _pin(self._image, point, size, name, (*place, reach * size))
        self._note(pin, 1)
        self.examples = replace(
            self.examples,
            pins=np.concatenate([self.examples.pins, pin]),
            lessons=np.concatenate([self.examples.lessons, lessons]),
        )

    def _nearest(self, distances: NDArray[np.float64]) -> int | None:
        return int(distances.argmin()) if (distances < self._constants.link_reach).any() else None

    def remove(self, point: Points) -> None:
        distances = np.where(self._counted, self._distances(point), np.inf)
        # A pin is what is meant, if it is nearer than any candidate.
        reach = distances.min(initial=self._constants.link_reach)
        if len(self._pin_near(point, min(reach, self._constants.pin_reach / 2), kept=False)):
            return
        if self._unpin(point, reach, kept=True):
            distances = self._distances(point)
            distances[distances > self._constants.pin_reach] = np.inf
        self._settle(point, REMOVED, self._nearest(distances), min(self._sizes))

    def add(self, point: Points, name: int | None) -> int | None:
        """Without a `name`, the point gets that of the likeliest candidate near it.

        Returns the name if it had no candidate there, so that nothing was learnt.
        """
        for kept in (False, True):
            self._unpin(point, self._constants.pin_reach / (2 if kept else 1), kept)
        distances, found = self._distances(point), self._found
        if name is None:
            near = np.flatnonzero(distances < self._constants.link_reach)
            name = int(found["name"][near[self._logits[near].argmax()]]) if len(near) else 0
        # A counted candidate that is not right here is a neighbour, and must go on being counted.
        neighbours = self._counted & (distances > self._constants.pin_reach)
        linked = self._nearest(np.where(neighbours | (found["name"] != name), np.inf, distances))
        self._settle(point, name, linked, self._sizes[name])
        is_unseen = self._nearest(np.where(found["name"] == name, distances, np.inf)) is None
        return name if is_unseen else None
