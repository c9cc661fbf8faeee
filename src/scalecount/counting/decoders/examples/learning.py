"""From example boxes to exemplars."""

import math
from collections.abc import Iterator, Mapping, Sequence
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
    sampled,
    whitening,
)
from scalecount.counting.decoders.examples.sizing import usual_size, zoom_for
from scalecount.counting.tiling import Tiler
from scalecount.images.source import Pixels, read_zoomed

MOST_MATCHED = 48
"""Of the boxes of one name in one image. More would be slower, and teach nothing new."""
_SURROUNDING_CELLS = 3000
"""Of a tile, which describe the image around the boxes."""

Boxes = NDArray[np.float64]
"""(K, 4) as left, top, right, bottom."""


class Marked(NamedTuple):
    """An image with example boxes."""

    tiler: Tiler
    boxes: Mapping[str, Boxes]
    metres_per_pixel: float | None


class _Patch(NamedTuple):
    """A tile with its halo, as counting will see it, and the examples in that tile."""

    pixels: Pixels
    boxes: Boxes
    cells: NDArray[np.float64]
    """(N, 2) centres of those of its feature cells that lie on the image."""


def _patches(matcher: Matcher, tiler: Tiler, boxes: Boxes) -> Iterator[_Patch]:
    source, sides = tiler.source, boxes[:, 2:] - boxes[:, :2]
    zoom = zoom_for(matcher, usual_size(sides))
    boxes = zoom * boxes[:: math.ceil(len(boxes) / MOST_MATCHED)]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for tile in tiler.tiles_at(centres / zoom, zoom):
        seen = tiler.with_halo(tile, zoom)
        cells = (np.argwhere(np.ones(seen.shape(STRIDE)))[:, ::-1] + 0.5) * STRIDE
        places = (cells + seen[:2]) / zoom
        valid = (places < (source.width, source.height)).all(axis=1) & source.holds(places)
        own = boxes[tile.holds(centres)] - np.tile(seen[:2], 2)
        yield _Patch(read_zoomed(source, zoom, seen), own, cells[valid | ~valid.any()])


def _exemplar(matcher: Matcher, name: str, marked: Sequence[Marked]) -> Exemplar:
    images = [(image.tiler, image.boxes[name]) for image in marked]
    pooled, sides, semantics, surroundings, semantic_surroundings = [], [], [], [], []
    for pixels, boxes, cells in (each for image in images for each in _patches(matcher, *image)):
        features = matcher.encode(pixels)["features"]
        weights = pooling_weights(boxes, *features.shape[1:])
        pooled.append(weights @ features.reshape(len(features), -1).T)
        sides.append(boxes[:, 2:] - boxes[:, :2])
        semantics.append(matcher.semantics(pixels, (boxes[:, :2] + boxes[:, 2:]) / 2))
        some = cells[:: len(cells) // _SURROUNDING_CELLS + 1]
        surroundings.append(sampled(features[:EMBEDDED], some))
        semantic_surroundings.append(matcher.semantics(pixels, some).mean(axis=0))
    groups = np.concatenate(surroundings).T.reshape(GROUPS, GROUP_WIDTH, -1)
    centred = groups - groups.mean(axis=2, keepdims=True)

    sizes = np.array([usual_size(boxes[:, 2:] - boxes[:, :2]) for _, boxes in images])
    metres = sizes * [image.metres_per_pixel or math.nan for image in marked]
    return Exemplar(
        name,
        features=np.concatenate(pooled),
        sides=np.concatenate(sides).astype(np.float32),
        semantics=np.concatenate(semantics),
        mean=groups.mean(axis=2),
        whitening=whitening(centred @ centred.mT / centred.shape[2]),
        semantic_mean=np.mean(semantic_surroundings, axis=0),
        size_px=float(np.median(sizes)),
        size_m=float(np.nanmedian(metres)) if np.isfinite(metres).any() else None,
    )


def learn_examples(matcher: Matcher, images: Sequence[Marked]) -> Examples:
    """The boxes must have been checked."""
    names = list(dict.fromkeys(name for image in images for name in image.boxes))
    exemplars, pins = [], []
    for place, name in enumerate(names):
        own = [image for image in images if name in image.boxes]
        exemplars.append(exemplar := _exemplar(matcher, name, own))
        pins += [example_pins(matcher, m.tiler, m.boxes[name], exemplar, place) for m in own]
    return Examples(tuple(exemplars), np.concatenate(pins))
