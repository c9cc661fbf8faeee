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
from scalecount.fewshot.outlining import polygons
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
from scalecount.images.source import Pixels, Source, read_zoomed
from scalecount.measurements import Measurements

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
    on_image: Boxes
    """The same boxes in the image's pixels."""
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
        own, pixels = boxes[tile.holds(centres)], read_zoomed(source, zoom, seen)
        yield _Patch(pixels, own - np.tile(seen[:2], 2), own / zoom, cells[valid | ~valid.any()])


def _described(matcher: Matcher, source: Source, patch: _Patch) -> NDArray[Any]:
    pixels, boxes = patch.pixels, patch.boxes
    features, rows = matcher.encode(pixels)["features"], np.zeros(len(boxes), ADDED_EXEMPLAR)
    weights = pooling_weights(boxes, *features.shape[1:])
    rows["features"] = weights @ features.reshape(len(features), -1).T
    rows["sides"] = boxes[:, 2:] - boxes[:, :2]
    rows["semantics"] = matcher.semantics(pixels, (boxes[:, :2] + boxes[:, 2:]) / 2)
    rows["colours"] = matcher.outlined(source, patch.on_image)["colours"]
    return rows


def added_exemplars_at(matcher: Matcher, tiler: Tiler, zoom: float, boxes: Boxes) -> NDArray[Any]:
    """What more boxes show, at the zoom at which their image is counted."""
    rows = [_described(matcher, tiler.source, each) for each in _patches(tiler, zoom, boxes)]
    return np.concatenate([np.zeros(0, ADDED_EXEMPLAR), *rows])


def _enlargement(matcher: Matcher, source: Source, boxes: Boxes) -> float:
    """A thin thing's box says little of its width, least of all if it lies at a slant."""
    constants, boxes = matcher.constants, boxes[:MOST_MATCHED]
    if not constants.outlines:
        return 1
    sides = boxes[:, 2:] - boxes[:, :2]
    outlines = polygons(matcher.outlined(source, boxes)["outline"], boxes, source)
    widths = Measurements.of(outlines).width / np.sqrt(sides.prod(axis=1))
    shortfall = constants.thin_width / (matcher.working_size * np.median(widths))
    return round(float(np.clip(shortfall, 1, constants.most_enlargement)), 1)


def _exemplar(matcher: Matcher, name: str, marked: Sequence[Marked]) -> Exemplar:
    images = [(image.tiler, image.boxes[name]) for image in marked]
    sizes = np.array([usual_size(boxes[:, 2:] - boxes[:, :2]) for _, boxes in images])
    enlargement = _enlargement(matcher, images[0][0].source, images[0][1])
    described, surroundings, semantic_surroundings = [], [], []
    for (tiler, own), size in zip(images, sizes, strict=True):
        for patch in _patches(tiler, zoom_for(matcher, size, enlargement), own):
            described.append(_described(matcher, tiler.source, patch))
            pixels, some = patch.pixels, patch.cells[:: len(patch.cells) // _SURROUNDING_CELLS + 1]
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
        colours=rows["colours"].copy(),
        mean=groups.mean(axis=2),
        whitening=whitening(centred @ centred.mT / centred.shape[2]),
        semantic_mean=np.mean(semantic_surroundings, axis=0),
        size_px=float(np.median(sizes)),
        size_m=float(np.nanmedian(metres)) if np.isfinite(metres).any() else None,
        enlargement=enlargement,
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
