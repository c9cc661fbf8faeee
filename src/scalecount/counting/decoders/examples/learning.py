"""From example boxes to exemplars."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.examples.corrections import example_pins
from scalecount.counting.decoders.examples.exemplars import Examples, Exemplar
from scalecount.counting.decoders.examples.matcher import Matcher
from scalecount.counting.decoders.examples.pooling import (
    EMBEDDED,
    GROUP_WIDTH,
    GROUPS,
    STRIDE,
    pooling_weights,
    whitening,
)
from scalecount.counting.decoders.examples.sizing import usual_size, zoom_for
from scalecount.counting.tiling import Tiler
from scalecount.images.source import Pixels, read_zoomed

MOST_MATCHED = 48
"""Of the boxes of one name in one image. More would be slower, and teach nothing new."""

Boxes = NDArray[np.float64]
"""(K, 4) as left, top, right, bottom."""


class Marked(NamedTuple):
    """An image with example boxes."""

    tiler: Tiler
    boxes: Mapping[str, Boxes]


class _Patch(NamedTuple):
    """A tile with its halo, as counting will see it, and the examples in that tile."""

    pixels: Pixels
    boxes: Boxes
    valid: NDArray[np.bool_]
    """Which of its feature cells lie on the image."""


def _patches(matcher: Matcher, tiler: Tiler, boxes: Boxes) -> Iterator[_Patch]:
    source, sides = tiler.source, boxes[:, 2:] - boxes[:, :2]
    zoom = zoom_for(matcher, usual_size(sides))
    boxes = zoom * boxes[:: math.ceil(len(boxes) / MOST_MATCHED)]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for tile in tiler.tiles_at(centres / zoom, zoom):
        seen = tiler.with_halo(tile, zoom)
        cells = (np.argwhere(np.ones(seen.shape(STRIDE)))[:, ::-1] * STRIDE + seen[:2]) / zoom
        valid = (cells < (source.width, source.height)).all(axis=1) & source.holds(cells)
        own = boxes[tile.holds(centres)] - np.tile(seen[:2], 2)
        yield _Patch(read_zoomed(source, zoom, seen), own, valid | ~valid.any())


def _own_logit(matcher: Matcher, exemplar: Exemplar, patch: _Patch) -> float:
    found = matcher.unjudged(patch.pixels, exemplar)
    centres = (patch.boxes[:, None, :2] + patch.boxes[:, None, 2:]) / 2
    near = np.linalg.norm(found["centre"] - centres, axis=2) < matcher.working_size / 2
    return float(np.where(near, found["raw_logit"], -6).max(axis=1, initial=-6).clip(max=6).mean())


def _exemplar(matcher: Matcher, name: str, images: Sequence[tuple[Tiler, Boxes]]) -> Exemplar:
    pooled, sides, cells = [], [], 0
    sums, products = np.zeros((GROUPS, GROUP_WIDTH)), np.zeros((GROUPS, GROUP_WIDTH, GROUP_WIDTH))
    for patch in (each for image in images for each in _patches(matcher, *image)):
        features = matcher.encode(patch.pixels)["features"]
        flat = features.reshape(len(features), -1)
        pooled.append(pooling_weights(patch.boxes, *features.shape[1:]) @ flat.T)
        sides.append(patch.boxes[:, 2:] - patch.boxes[:, :2])
        embedded = flat[:EMBEDDED, patch.valid].reshape(GROUPS, GROUP_WIDTH, -1).astype(np.float64)
        cells += embedded.shape[2]
        sums += embedded.sum(axis=2)
        products += embedded @ embedded.mT
    mean = sums / cells
    covariance = products / cells - mean[:, :, None] * mean[:, None, :]

    sizes = np.array([usual_size(boxes[:, 2:] - boxes[:, :2]) for _, boxes in images])
    places = [tiler.source.georeference for tiler, _ in images]
    metres = sizes * [place.metres_per_pixel if place else math.nan for place in places]
    exemplar = Exemplar(
        name,
        np.concatenate(pooled),
        np.concatenate(sides).astype(np.float32),
        mean.astype(np.float32),
        whitening(covariance.astype(np.float32)),
        size_px=float(np.median(sizes)),
        size_m=float(np.nanmedian(metres)) if any(places) else None,
    )
    return replace(exemplar, own_logit=_own_logit(matcher, exemplar, patch))


def learn_examples(matcher: Matcher, images: Sequence[Marked]) -> Examples:
    """The boxes must have been checked."""
    names = list(dict.fromkeys(name for image in images for name in image.boxes))
    exemplars, pins = [], []
    for place, name in enumerate(names):
        own = [(image.tiler, image.boxes[name]) for image in images if name in image.boxes]
        exemplars.append(_exemplar(matcher, name, own))
        pins += [example_pins(matcher, tiler, boxes, exemplars[-1], place) for tiler, boxes in own]
    return Examples(tuple(exemplars), np.concatenate(pins))
