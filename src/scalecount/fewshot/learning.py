"""From example boxes to exemplars."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.tiling import Tiler
from scalecount.fewshot.corrections import example_points
from scalecount.fewshot.exemplars import ADDED_EXEMPLAR, Examples, Exemplar
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.pooling import (
    EMBEDDED,
    GROUP_WIDTH,
    GROUPS,
    STRIDE,
    pooling_weights,
    sampled,
    whitening,
)
from scalecount.fewshot.sizing import usual_size, zoom_for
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


def _patches(tiler: Tiler, zoom: float, boxes: Boxes) -> Iterator[_Patch]:
    evenly = np.linspace(0, len(boxes) - 1, min(len(boxes), MOST_MATCHED)).round().astype(int)
    source, boxes = tiler.source, zoom * boxes[evenly]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for tile in tiler.tiles_at(centres / zoom, zoom):
        seen = tiler.with_halo(tile, zoom)
        cells = (np.argwhere(np.ones(seen.shape(STRIDE)))[:, ::-1] + 0.5) * STRIDE
        places = (cells + seen[:2]) / zoom
        valid = (places < (source.width, source.height)).all(axis=1) & source.holds(places)
        own = boxes[tile.holds(centres)] - np.tile(seen[:2], 2)
        yield _Patch(read_zoomed(source, zoom, seen), own, cells[valid | ~valid.any()])


def _described(matcher: Matcher, pixels: Pixels, boxes: Boxes) -> NDArray[Any]:
    features, rows = matcher.encode(pixels)["features"], np.zeros(len(boxes), ADDED_EXEMPLAR)
    weights = pooling_weights(boxes, *features.shape[1:])
    rows["features"] = weights @ features.reshape(len(features), -1).T
    rows["sides"] = boxes[:, 2:] - boxes[:, :2]
    rows["semantics"] = matcher.semantics(pixels, (boxes[:, :2] + boxes[:, 2:]) / 2)
    return rows


def added_exemplars_at(matcher: Matcher, tiler: Tiler, zoom: float, boxes: Boxes) -> NDArray[Any]:
    """What more boxes show, at the zoom at which their image is counted."""
    rows = [_described(matcher, each.pixels, each.boxes) for each in _patches(tiler, zoom, boxes)]
    return np.concatenate([np.zeros(0, ADDED_EXEMPLAR), *rows])


def _exemplar(matcher: Matcher, name: str, marked: Sequence[Marked]) -> Exemplar:
    images = [(image.tiler, image.boxes[name]) for image in marked]
    sizes = np.array([usual_size(boxes[:, 2:] - boxes[:, :2]) for _, boxes in images])
    described, surroundings, semantic_surroundings = [], [], []
    for (tiler, own), size in zip(images, sizes, strict=True):
        for pixels, boxes, cells in _patches(tiler, zoom_for(matcher, size), own):
            described.append(_described(matcher, pixels, boxes))
            some = cells[:: len(cells) // _SURROUNDING_CELLS + 1]
            surroundings.append(sampled(matcher.encode(pixels)["features"][:EMBEDDED], some))
            semantic_surroundings.append(matcher.semantics(pixels, some).mean(axis=0))
    rows = np.concatenate(described)
    groups = np.concatenate(surroundings).T.reshape(GROUPS, GROUP_WIDTH, -1)
    centred = groups - groups.mean(axis=2, keepdims=True)
    metres = sizes * [image.metres_per_pixel or math.nan for image in marked]
    return Exemplar(
        name,
        features=rows["features"].copy(),
        sides=rows["sides"].copy(),
        semantics=rows["semantics"].copy(),
        mean=groups.mean(axis=2),
        whitening=whitening(centred @ centred.mT / centred.shape[2]),
        semantic_mean=np.mean(semantic_surroundings, axis=0),
        size_px=float(np.median(sizes)),
        size_m=float(np.nanmedian(metres)) if np.isfinite(metres).any() else None,
    )


def learn_examples(matcher: Matcher, images: Sequence[Marked]) -> Examples:
    """The boxes must have been checked."""
    names = list(dict.fromkeys(name for image in images for name in image.boxes))
    exemplars, fixed_points = [], []
    for class_id, name in enumerate(names):
        own = [image for image in images if name in image.boxes]
        exemplars.append(exemplar := _exemplar(matcher, name, own))
        fixed_points += [
            example_points(matcher, m.tiler, m.boxes[name], exemplar, class_id) for m in own
        ]
    return Examples(tuple(exemplars), np.concatenate(fixed_points))
