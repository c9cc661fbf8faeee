"""Corrections: each fixes a point on its own image, and changes the scores of its look-alikes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.candidates import CANDIDATE, Candidates, sizes_of, widths_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.exemplars import CORRECTION, FIXED_POINT, REMOVED, Examples, Exemplar
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.sizing import usual_size, zoom_for
from scalecount.images.digest import image_digest

Points = NDArray[np.float64]

_MOST_CORRECTIONS = 500
"""Only the latest of a class's corrections spread, since the time grows with their cube."""


def suppressed(fixed: NDArray[Any], centres: Points) -> NDArray[np.bool_]:
    """Which candidates the fixed points of their image stand in for."""
    is_suppressed = np.zeros(len(centres), bool)
    if len(fixed) and len(centres):
        circles = fixed["suppressed"]
        for near in KDTree(centres).query_ball_point(circles[:, :2], circles[:, 2]):
            is_suppressed[near] = True
    return is_suppressed


def corrected_logits(
    corrections: NDArray[Any], found: Candidates, constants: ExamplesConstants
) -> NDArray[np.float32]:
    """(N,) logits after the corrections, whose errors are regressed with a Gaussian process."""
    if not len(corrections) or not len(found):
        return np.array(found["logit"])
    corrections = corrections[-_MOST_CORRECTIONS:]
    has_semantics = found["semantic"].any() and corrections["semantic"].any()
    share = constants.semantic_share if has_semantics else 0

    def kernel(rows: NDArray[Any]) -> NDArray[Any]:
        own, semantic = (
            rows[key].astype(np.float32) @ corrections[key].astype(np.float32).T
            for key in ("descriptor", "semantic")
        )
        alike = np.exp(((1 - share) * own + share * semantic - 1) / constants.kernel_width)
        return constants.kernel_floor + constants.kernel_peak * alike

    sides = np.where(corrections["is_object"], 1, -1)
    errors = constants.threshold + sides * constants.correction_margin - corrections["logit"]
    # One that was right until other corrections moved it is only to go back to where it was.
    errors = sides * (sides * errors).clip(0)
    weights = np.linalg.solve(
        kernel(corrections) + constants.correction_noise * np.eye(len(corrections)), errors
    )
    return np.asarray(found["logit"] + kernel(found) @ weights, np.float32)


def candidates_around(
    in_tile: Callable[[Window], Candidates], tiler: Tiler, zoom: float, size: float, points: Points
) -> Candidates:
    """Those of every tile that holds one of the points, or is within an object's `size` of it."""
    reach = size * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    tiles = tiler.tiles_at((points[:, None] + reach).reshape(-1, 2), zoom)
    return np.concatenate([np.zeros(0, CANDIDATE), *map(in_tile, tiles)])


def example_points(
    matcher: Matcher, tiler: Tiler, boxes: NDArray[np.float64], exemplar: Exemplar, class_id: int
) -> NDArray[Any]:
    """Each box is an object, and stands in for the best candidate near its middle."""
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    zoom = zoom_for(matcher, size := usual_size(sides), exemplar.enlargement)
    in_tile = partial(matcher.candidates, tiler, zoom, exemplar=exemplar)
    found = candidates_around(in_tile, tiler, zoom, size, centres)
    fixed, constants = np.zeros(len(boxes), FIXED_POINT), matcher.constants
    fixed["image"] = image_digest(tiler.source).encode()
    fixed["class_id"], fixed["is_example"] = class_id, True
    fixed["centre"], fixed["size"] = centres, np.sqrt(sides.prod(axis=1))
    fixed["box"], fixed["outline"] = boxes, matcher.outlined(tiler.source, boxes)["outline"]
    fixed["suppressed"] = np.c_[centres, constants.fixed_reach * widths_of(sides, fixed["outline"])]
    for circle, own in zip(fixed["suppressed"], sides, strict=True):
        offsets = np.linalg.norm((found["centre"] - circle[:2]) / own, axis=1)
        if (inside := offsets < 0.45).any():
            circle[:2] = found["centre"][inside][(found["logit"] - 6 * offsets)[inside].argmax()]
    return fixed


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
        """`found` are the candidates around them, and `sizes` each class's size in this image."""
        self.examples, self._constants, self._image = examples, constants, image
        self._found, self._sizes = found, sizes
        self._logits = np.array(found["logit"])
        for class_id in range(len(sizes)):
            own, corrections = found["class_id"] == class_id, examples.corrections
            self._logits[own] = corrected_logits(
                corrections[corrections["class_id"] == class_id], found[own], constants
            )
        self._counted = self._logits > constants.threshold
        self._spans = np.maximum(sizes_of(found), np.take(sizes, found["class_id"]))
        self._suppressors = np.zeros(len(found), int)
        """For each candidate, how many fixed points stand in for it."""
        self._note(examples.fixed_points[examples.fixed_points["image"] == image], 1)

    def _note(self, fixed: NDArray[Any], change: int) -> None:
        for *centre, radius in fixed["suppressed"]:
            self._suppressors += change * (np.hypot(*(self._found["centre"] - centre).T) <= radius)

    def _distances(self, point: Points) -> NDArray[np.float64]:
        """To each candidate, in its sizes; infinite for those that a fixed point stands in for."""
        distances = np.hypot(*(self._found["centre"] - point).T) / self._spans
        return np.where(self._suppressors > 0, np.inf, distances)

    def _fixed_near(self, point: Points, reach: float, kept: bool) -> NDArray[np.intp]:
        """The index of the nearest kept or removed fixed point within reach, if there is one."""
        fixed = self.examples.fixed_points
        distances = np.linalg.norm(fixed["centre"] - point, axis=1) / fixed["size"]
        fits = (fixed["image"] == self._image) & ((fixed["class_id"] != REMOVED) == kept)
        near = np.flatnonzero(fits & (distances <= reach))
        return near[distances[near].argsort()[:1]]

    def _release(self, point: Points, reach: float, kept: bool) -> bool:
        """Take back that fixed point, with what it taught."""
        fixed, taken = self.examples.fixed_points, self._fixed_near(point, reach, kept)
        if not len(taken):
            return False
        self._note(fixed[taken], -1)

        def others(rows: NDArray[Any]) -> NDArray[Any]:
            same_place = (rows["centre"][:, None] == fixed["centre"][taken]).all(axis=2).any(axis=1)
            return rows[~same_place | (rows["image"] != self._image)]

        self.examples = replace(
            self.examples,
            fixed_points=np.delete(fixed, taken),
            corrections=others(self.examples.corrections),
            added_exemplars=others(self.examples.added_exemplars),
        )
        return True

    def _fix(self, point: Points, class_id: int, linked: int | None, size: float) -> None:
        """Fix the point, and learn from the candidate that it is about, and its rivals."""
        found, reach = self._found, self._constants.fixed_reach
        place = point if linked is None else found["centre"][linked]
        size = size if linked is None else float(sizes_of(found)[linked])
        rivals = self._counted & (found["class_id"] != class_id) & (self._distances(place) < reach)
        judged = np.flatnonzero(rivals | (np.arange(len(found)) == linked))
        corrections = np.zeros(len(judged), CORRECTION)
        for key in ("class_id", "descriptor", "semantic", "logit"):
            corrections[key] = found[key][judged]
        corrections["image"], corrections["centre"] = self._image, point
        corrections["is_object"] = corrections["class_id"] == class_id
        shape = np.ones(2) if class_id == REMOVED else self.examples.exemplars[class_id].shape
        sides = size * shape
        width = sides.min()
        if linked is not None:
            sides = found["sides"][linked]
            (width,) = widths_of(sides[None], found["outline"][[linked]])
        circle, box = (*place, reach * width), (*(place - sides / 2), *(place + sides / 2))
        fixed = np.array([(self._image, point, size, class_id, False, circle, box, 0)], FIXED_POINT)
        self._note(fixed, 1)
        self.examples = replace(
            self.examples,
            fixed_points=np.concatenate([self.examples.fixed_points, fixed]),
            corrections=np.concatenate([self.examples.corrections, corrections]),
        )

    def _nearest(self, distances: NDArray[np.float64]) -> int | None:
        return int(distances.argmin()) if (distances < self._constants.link_reach).any() else None

    def remove(self, point: Points) -> None:
        distances = np.where(self._counted, self._distances(point), np.inf)
        # A fixed point is what is meant, if it is nearer than any candidate.
        reach = distances.min(initial=self._constants.link_reach)
        if len(self._fixed_near(point, min(reach, self._constants.fixed_reach / 2), kept=False)):
            return
        if self._release(point, reach, kept=True):
            distances = self._distances(point)
            distances[distances > self._constants.fixed_reach] = np.inf
        self._fix(point, REMOVED, self._nearest(distances), min(self._sizes))

    def add(self, point: Points, class_id: int | None) -> int | None:
        """Without a `class_id`, the point gets that of the likeliest candidate near it.

        Returns the class if it had no candidate there, so that nothing was learnt.
        """
        for kept in (False, True):
            self._release(point, self._constants.fixed_reach / (2 if kept else 1), kept)
        distances, found = self._distances(point), self._found
        if class_id is None:
            near = np.flatnonzero(distances < self._constants.link_reach)
            class_id = int(found["class_id"][near[self._logits[near].argmax()]]) if len(near) else 0
        # A counted candidate that is not right here is a neighbour, and must go on being counted.
        neighbours = self._counted & (distances > self._constants.fixed_reach)
        own = np.where(found["class_id"] == class_id, distances, np.inf)
        linked = self._nearest(np.where(neighbours, np.inf, own))
        self._fix(point, class_id, linked, self._sizes[class_id])
        return class_id if self._nearest(own) is None else None
