"""The zoom at which an image's objects look as large as the examples did to the network."""

import math
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import BLOCK, Window
from scalecount.fewshot.candidates import Candidates, sizes_of
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.matcher import Matcher
from scalecount.images.source import Box, read_zoomed


def usual_size(sides: NDArray[np.float64]) -> float:
    """Of (K, 2) widths and heights: the geometric mean of the sides of equal squares."""
    return float(np.exp(np.log(sides).mean()))


def zoom_for(matcher: Matcher, size: float) -> float:
    """Two digits are plenty, and let names of nearly one size share a pass of the encoder."""
    return min(float(f"{matcher.working_size / size:.2g}"), matcher.constants.most_zoom)


def found_size(finds: Candidates) -> float | None:
    """The usual size of the clearest finds; None if there are none."""
    if not len(finds):
        return None
    weights = expit(finds["logit"].astype(np.float64)) ** 2
    return float(np.quantile(sizes_of(finds), 0.5, weights=weights, method="inverted_cdf"))


def sample_tiles(tiler: Tiler, zoom: float, side: int, most: int) -> list[Window]:
    """A few tiles that are not blank, spread over the image."""
    tiles = tiler.extent(zoom).tiles(side)
    # In a fixed shuffle, so that a margin of nodata cannot take up every one.
    shuffled = (tiles[at] for at in np.random.default_rng(0).permutation(len(tiles)))
    return list(islice((tile for tile in shuffled if tiler.pixels(zoom, tile) is not None), most))


def _probes(matcher: Matcher, tiler: Tiler, zoom: float) -> list[Box]:
    """The windows in which the size is sought, in the image's pixels."""
    tiles = sample_tiles(tiler, zoom, matcher.constants.probe_side, matcher.constants.most_probes)
    return [(t.left / zoom, t.top / zoom, t.right / zoom, t.bottom / zoom) for t in tiles]


def _look(matcher: Matcher, tiler: Tiler, exemplar: Exemplar, box: Box, size: float) -> Candidates:
    zoom = zoom_for(matcher, size)
    left, top, right, bottom = (math.ceil(edge * zoom / BLOCK) * BLOCK for edge in box)
    window = Window(left, top, max(right, left + BLOCK), max(bottom, top + BLOCK))
    found = matcher.unjudged(read_zoomed(tiler.source, zoom, window), exemplar)
    found["sides"] /= zoom
    return found


def _strength(finds: Candidates) -> float:
    """How sure the network is of its best few finds."""
    return float(np.sort(np.r_[finds["logit"], np.full(8, -4)])[-8:].mean())


def search_size(matcher: Matcher, tiler: Tiler, exemplar: Exemplar) -> float:
    """The size of the objects in an image that has no examples of its own."""
    constants, own = matcher.constants, exemplar.size_px
    probes = _probes(matcher, tiler, zoom_for(matcher, own))
    if not probes:
        return own
    looks = {box: _look(matcher, tiler, exemplar, box, own) for box in probes}
    probe = max(looks, key=lambda box: _strength(looks[box]))
    trials = [_look(matcher, tiler, exemplar, probe, own * s) for s in constants.trial_scales]
    best = max([looks[probe], *trials], key=_strength)
    if _strength(best) < constants.least_strength:
        return own
    size = found_size(best) or own
    return float(np.clip(size, own / constants.widest_scale, own * constants.widest_scale))
