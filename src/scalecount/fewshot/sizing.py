"""The zoom at which an image's objects look as large as the examples did to the network."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import BLOCK, Window
from scalecount.fewshot.candidates import Candidates, sizes_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.matcher import Matcher
from scalecount.images.source import Box, read_zoomed

_FURTHER_TRIALS = 2
"""Beyond each of the card's trial scales, by the same factor."""
_FURTHER_MARGIN = 0.5
"""In logits: how much clearer a further trial must be to be taken."""
_FEW, _CLEAR_LOGIT, _RESCUE_MARGIN = 3, 0.5, 2
"""Where no usual trial finds many objects, one is taken if so few of its best finds are this clear,
and this much clearer than at the examples' size."""


def usual_size(sides: NDArray[np.float64]) -> float:
    """Of (K, 2) widths and heights: the geometric mean of the sides of equal squares."""
    return float(np.exp(np.log(sides).mean()))


def zoom_for(matcher: Matcher, size: float, enlargement: float) -> float:
    """Two digits are plenty, and let names of nearly one size share a pass of the encoder."""
    zoom = matcher.working_size * enlargement / size
    return min(float(f"{zoom:.2g}"), matcher.constants.most_zoom)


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


class _Trial(NamedTuple):
    """The finds in one window, if the objects are taken to have one size."""

    size: float
    finds: Candidates

    def strength(self, best: int = 8) -> float:
        """How sure the network is of its best few finds."""
        return float(np.sort(np.r_[self.finds["logit"], np.full(best, -4)])[-best:].mean())

    def found_size(self, constants: ExamplesConstants) -> float:
        size, reach = found_size(self.finds) or self.size, constants.widest_scale
        return float(np.clip(size, self.size / reach, self.size * reach))


def _differ(size: float, other: float) -> bool:
    """By enough to change a count."""
    return max(size / other, other / size) > 1.25


def _look(matcher: Matcher, tiler: Tiler, exemplar: Exemplar, box: Box, size: float) -> _Trial:
    zoom = zoom_for(matcher, size, exemplar.enlargement)
    left, top, right, bottom = (math.ceil(edge * zoom / BLOCK) * BLOCK for edge in box)
    window = Window(left, top, max(right, left + BLOCK), max(bottom, top + BLOCK))
    found = matcher.unjudged(read_zoomed(tiler.source, zoom, window), exemplar)
    found["sides"] /= zoom
    return _Trial(size, found)


def _onwards(
    matcher: Matcher, tiler: Tiler, exemplar: Exemplar, own: float, last: _Trial
) -> Iterator[_Trial]:
    """Trials ever further from the examples' size, for as long as their finds get clearer."""
    step = last.size / own
    for _ in range(_FURTHER_TRIALS):
        size = last.size * step
        probes = _probes(matcher, tiler, zoom_for(matcher, size, exemplar.enlargement))[:2]
        trials = [_look(matcher, tiler, exemplar, box, size) for box in probes]
        best = max([last, *trials], key=lambda trial: trial.strength(_FEW))
        if best is last:
            return
        yield (last := best)


def search_size(matcher: Matcher, tiler: Tiler, exemplar: Exemplar, own: float) -> float:
    """The size of the objects in an image that has no examples; `own` if they are like those."""
    constants = matcher.constants
    probes = _probes(matcher, tiler, zoom_for(matcher, own, exemplar.enlargement))
    if not probes:
        return own
    looks = {box: _look(matcher, tiler, exemplar, box, own) for box in probes}
    probe = max(looks, key=lambda box: looks[box].strength())
    usual, onwards = looks[probe], partial(_onwards, matcher, tiler, exemplar, own)
    trials = [_look(matcher, tiler, exemplar, probe, own * s) for s in constants.trial_scales]
    best = max([usual, *trials], key=_Trial.strength)
    if best.strength() < constants.least_strength:
        # There are few objects, or none, or they are of quite another size.
        trials += [further for trial in trials for further in onwards(trial)]
        best = max([usual, *trials], key=lambda trial: trial.strength(_FEW))
        if best.strength(_FEW) < max(_CLEAR_LOGIT, usual.strength(_FEW) + _RESCUE_MARGIN):
            return own
    elif trials and _differ(near := best.found_size(constants), own):
        # Parts of much larger objects look like somewhat larger ones, so the trend is followed.
        nearest = min(trials, key=lambda trial: abs(math.log(trial.size / near)))
        further = max(onwards(nearest), key=_Trial.strength, default=best)
        is_clearer = further.strength() > best.strength() + _FURTHER_MARGIN
        best = further if is_clearer and _differ(further.found_size(constants), near) else best
    return best.found_size(constants)
