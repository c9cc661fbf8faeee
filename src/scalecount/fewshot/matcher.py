"""Running the encoder and the matcher on windows of an image, and remembering the last few."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from scalecount.counting.card import GRAPH
from scalecount.counting.predictor import Predictor
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.candidates import CANDIDATE, Candidates, boxes_of, find_candidates
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.dinov2 import PATCH, Dinov2
from scalecount.fewshot.evidence import Terms, evidence, outline_evidence, weighed
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.outlining import OUTLINED, OUTLINER_GRAPH, outline_boxes
from scalecount.fewshot.pooling import SEMANTIC, Floats, sampled, shape_summary, unit
from scalecount.fewshot.suppression import repeats
from scalecount.fewshot.zooms import Zooms
from scalecount.images.source import Pixels, Source

MATCHER_GRAPH = "matcher.onnx"
_CAPACITIES = {"semantics": 2, "candidates": 32, "sizes": 32}
_FEATURE_BYTES = 220_000_000
"""Enough for a tile at its own zoom and a finer one, which each name and pass then shares."""

Value = TypeVar("Value")


def _key(pixels: Pixels) -> Hashable:
    return pixels.shape, hashlib.sha256(pixels.data).digest()


def _shown(tiler: Tiler, zoom: float, tile: Window) -> tuple[float, float]:
    """How far the image reaches, from the corner of a tile's halo."""
    seen = tiler.with_halo(tile, zoom)
    return tiler.source.width * zoom - seen.left, tiler.source.height * zoom - seen.top


class Matcher:
    """Corrected counters share one, so that they need not run the network on an image again.

    What it remembers goes by the pixels of a window or a tile, and not by a file's name.
    """

    def __init__(
        self,
        graphs: Mapping[str, Predictor],
        dinov2: Dinov2,
        constants: ExamplesConstants,
        working_size: float,
    ) -> None:
        self._graphs, self.constants, self.working_size = graphs, constants, working_size
        self.dinov2, self._lock = dinov2, threading.Lock()
        self._caches: dict[str, LRUCache[Hashable, Any]] = {
            kind: LRUCache(capacity) for kind, capacity in _CAPACITIES.items()
        }
        self._caches["features"] = LRUCache(
            _FEATURE_BYTES, lambda maps: sum(each.nbytes for each in maps.values())
        )

    def remembered(self, kind: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value that one of its caches has for `key`, made if it has none."""
        return cached(self._caches[kind], lambda: key, self._lock)(make)()

    def encode(self, pixels: Pixels) -> dict[str, Floats]:
        return self.remembered("features", _key(pixels), lambda: self._graphs[GRAPH](pixels=pixels))

    def semantics(self, pixels: Pixels, points: NDArray[np.float64]) -> Floats:
        """(N, SEMANTIC) DINOv2's features at (N, 2) points of a window; zeros without it."""
        if not self.dinov2.is_loaded:
            return np.zeros((len(points), SEMANTIC), np.float32)
        fitting = PATCH * (self.constants.semantic_patches / np.prod(pixels.shape[:2])) ** 0.5
        zoom = float(np.clip(fitting, *self.constants.semantic_zooms))
        features = self.remembered(
            "semantics", _key(pixels), lambda: self.dinov2.features(pixels, zoom)
        )
        return sampled(features, points * zoom, PATCH)

    def has_semantics(self, exemplar: Exemplar) -> bool:
        return self.dinov2.is_loaded and bool(exemplar.semantics.any())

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

    def _at_all_zooms(
        self, pixels: Pixels, tiler: Tiler, zoom: float, tile: Window, exemplar: Exemplar
    ) -> Candidates:
        """`pixels` are those of the tile with its halo, and the candidates lie on them."""
        look, corner = partial(self.unjudged, exemplar=exemplar), tiler.with_halo(tile, zoom)[:2]
        size = self.working_size * exemplar.enlargement
        shares = np.sqrt(exemplar.sides.prod(axis=1, dtype=np.float64)) / size
        zooms = Zooms(look, tiler, zoom, self.constants, size, shares)
        placed = (found := look(pixels)).copy()
        placed["centre"] += corner
        if not (parts := [*zooms.finer(tile, placed), *zooms.coarser(tile, placed)]):
            return found
        others = np.concatenate(parts)
        others["centre"] -= corner
        return np.concatenate([found, others[others["logit"] > self.constants.faintest_outlined]])

    def with_evidence(
        self, pixels: Pixels, tiler: Tiler, zoom: float, tile: Window, exemplar: Exemplar
    ) -> tuple[Candidates, Terms]:
        """The candidates on those pixels, with DINOv2's view of each, and what speaks for them."""
        found = self._at_all_zooms(pixels, tiler, zoom, tile, exemplar)
        shown, size = _shown(tiler, zoom, tile), self.working_size * exemplar.enlargement
        found = found[(found["centre"] < np.add(shown, 2)).all(axis=1)]
        if not len(found):
            return found, {}
        if self.has_semantics(exemplar):
            centred = self.semantics(pixels, found["centre"]) - exemplar.semantic_mean
            found["semantic"] = own = unit(centred)
            found["semantic_length"] = np.linalg.norm(centred, axis=1)
            best = (own @ unit(exemplar.semantics - exemplar.semantic_mean).T).max(axis=1)
            found["likeness"] = (found["likeness"] + best) / 2
        clear = found["logit"] > self.constants.faintest_outlined
        boxes = (boxes_of(found) + np.tile(tiler.with_halo(tile, zoom)[:2], 2)) / zoom
        outlined = np.zeros(len(found), OUTLINED)
        outlined[clear] = self.outlined(tiler.source, boxes[clear])
        found["outline"], kept = outlined["outline"], ~repeats(found, self.constants)

        def among(rows: NDArray[np.bool_]) -> Terms:
            terms = evidence(found[rows], exemplar, shown, size)
            return terms | outline_evidence(outlined[rows], terms["logit"], exemplar)

        # Another zoom also sees parts and clumps, which must not speak against the first's finds.
        terms, is_first = among(kept), found["level"] == 0
        if is_first.any() and not is_first.all():
            for name, values in among(is_first).items():
                terms[name][is_first[kept]] = values[kept[is_first]]
        return found[kept], terms

    def candidates(self, tiler: Tiler, zoom: float, tile: Window, exemplar: Exemplar) -> Candidates:
        """Those of one tile, judged but not corrected, in the image's pixels."""
        seen = tiler.with_halo(tile, zoom)
        if (pixels := tiler.pixels(zoom, seen)) is None:
            return np.zeros(0, CANDIDATE)

        def judged() -> Candidates:
            found, terms = self.with_evidence(pixels, tiler, zoom, tile, exemplar)
            constants = self.constants
            weights = constants.weights_without_dinov2
            weights = constants.evidence_weights if self.has_semantics(exemplar) else weights
            found["logit"] = weighed(terms, weights)
            few, many = constants.many_objects
            objects = np.clip((found["logit"] > constants.threshold).sum(), few, many)
            found["logit"] += constants.many_objects_gain * np.log(objects / few)
            return found

        key = _key(pixels), _shown(tiler, zoom, tile), exemplar.key, self.dinov2.is_loaded
        found = self.remembered("candidates", key, judged)
        # Tiles overlap a little, so that no object falls between two. Suppression drops duplicates.
        found = found[tile.grown(3).holds(found["centre"] + seen[:2])]
        found["centre"] = (found["centre"] + seen[:2]) / zoom
        found["sides"] /= zoom
        return found

    def outlined(self, source: Source, boxes: NDArray[np.float64]) -> NDArray[Any]:
        """OUTLINED rows for an image's (N, 4) boxes; zeros from a model without an outliner."""
        if not self.constants.outlines:
            return np.zeros(len(boxes), OUTLINED)
        return outline_boxes(self._graphs[OUTLINER_GRAPH], source, boxes)

    def fill_outlines(
        self, source: Source, rows: NDArray[Any], boxes: NDArray[np.float64], wanted: NDArray[Any]
    ) -> None:
        """Outline those of a table's `wanted` rows that are not yet outlined."""
        lacking = wanted & ~rows["outline"].any(axis=(1, 2))
        rows["outline"][lacking] = self.outlined(source, boxes[lacking])["outline"]
