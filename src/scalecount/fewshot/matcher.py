"""Running the encoder and the matcher on windows of an image, and remembering the last few."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.card import GRAPH
from scalecount.counting.predictor import Predictor
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.candidates import CANDIDATE, Candidates, find_candidates
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.dinov2 import DINOV2_GRAPH, PATCH, semantic_features
from scalecount.fewshot.evidence import evidence, weighed
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.pooling import (
    SEMANTIC,
    Floats,
    sampled,
    shape_summary,
    unit,
)
from scalecount.images.source import Pixels

MATCHER_GRAPH = "matcher.onnx"

Value = TypeVar("Value")


class _Recent(Generic[Value]):
    """The values that were last used. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            value = self._values.pop(key, None)
        value = make() if value is None else value
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return value


def _key(pixels: Pixels) -> Hashable:
    return pixels.shape, hashlib.sha256(pixels.data).digest()


class Matcher:
    """Corrected counters share one, so that they need not run the network on an image again.

    What it remembers goes by a window's pixels, so it is never out of date.
    """

    def __init__(
        self, graphs: Mapping[str, Predictor], constants: ExamplesConstants, working_size: float
    ) -> None:
        self._graphs, self.constants, self.working_size = graphs, constants, working_size
        self._features, self._semantics = _Recent[dict[str, Floats]](2), _Recent[Floats](2)
        self._candidates = _Recent[Candidates](32)
        self.sizes = _Recent[float](32)
        """What the search over sizes found, for each image and exemplar."""

    def encode(self, pixels: Pixels) -> dict[str, Floats]:
        return self._features.get(_key(pixels), lambda: self._graphs[GRAPH](pixels=pixels))

    def semantics(self, pixels: Pixels, points: NDArray[np.float64]) -> Floats:
        """(N, SEMANTIC) DINOv2's features at (N, 2) points of a window; zeros without it."""
        if not (dinov2 := self._graphs.get(DINOV2_GRAPH)):
            return np.zeros((len(points), SEMANTIC), np.float32)
        features = self._semantics.get(_key(pixels), lambda: semantic_features(dinov2, pixels))
        return sampled(features, points, PATCH)

    def has_semantics(self, exemplar: Exemplar) -> bool:
        return DINOV2_GRAPH in self._graphs and bool(exemplar.semantics.any())

    def unjudged(self, pixels: Pixels, exemplar: Exemplar) -> Candidates:
        """The candidates as the network gives them, in the window's pixels."""
        encoded = self.encode(pixels)
        maps = self._graphs[MATCHER_GRAPH](
            **encoded,
            examples=exemplar.features,
            mean=exemplar.mean,
            whitening=exemplar.whitening,
            shape=shape_summary(exemplar.sides.astype(np.float64), self.working_size),
        )["maps"]
        faintest = self.constants.faintest_peak
        return find_candidates(maps, encoded["features"], exemplar, self.working_size, faintest)

    def described(
        self, pixels: Pixels, exemplar: Exemplar, shown: tuple[float, float]
    ) -> Candidates:
        """With DINOv2's view of each, and without those beyond the image's width and height."""
        found = self.unjudged(pixels, exemplar)
        found = found[(found["centre"] < np.add(shown, 2)).all(axis=1)]
        if len(found) and self.has_semantics(exemplar):
            own = unit(self.semantics(pixels, found["centre"]) - exemplar.semantic_mean)
            found["semantic"] = own
            best = (own @ unit(exemplar.semantics - exemplar.semantic_mean).T).max(axis=1)
            found["likeness"] = (found["likeness"] + best) / 2
        return found

    def candidates(self, tiler: Tiler, zoom: float, tile: Window, exemplar: Exemplar) -> Candidates:
        """Those of one tile, judged but not corrected, in the image's pixels."""
        seen, source = tiler.with_halo(tile, zoom), tiler.source
        if (pixels := tiler.pixels(zoom, seen)) is None:
            return np.zeros(0, CANDIDATE)
        shown = source.width * zoom - seen.left, source.height * zoom - seen.top

        def judged() -> Candidates:
            found, constants = self.described(pixels, exemplar, shown), self.constants
            weights = constants.weights_without_dinov2
            weights = constants.evidence_weights if self.has_semantics(exemplar) else weights
            if len(found):
                found["logit"] = weighed(
                    evidence(found, exemplar, shown, self.working_size), weights
                )
                few, many = constants.many_objects
                objects = np.clip((found["logit"] > constants.threshold).sum(), few, many)
                found["logit"] += constants.many_objects_gain * np.log(objects / few)
            return found

        found = self._candidates.get((_key(pixels), shown, exemplar.key), judged)
        # Tiles overlap a little, so that no object falls between two. `selection` unites doubles.
        found = found[tile.grown(3).holds(found["centre"] + seen[:2])]
        found["centre"] = (found["centre"] + seen[:2]) / zoom
        found["sides"] /= zoom
        return found
