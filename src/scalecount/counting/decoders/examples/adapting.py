"""In an image that has no examples of its own, the clearest finds join the examples.

They show the objects in this image's light and from its angle, so the fainter ones are found too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.decoders.examples.candidates import CANDIDATE
from scalecount.counting.decoders.examples.corrections import spread
from scalecount.counting.decoders.examples.exemplars import Exemplar
from scalecount.counting.decoders.examples.learning import extra_examples
from scalecount.counting.decoders.examples.matcher import Matcher
from scalecount.counting.decoders.examples.selection import without_doubles
from scalecount.counting.decoders.examples.sizing import sample_tiles
from scalecount.counting.tiling import Tiler

_TILES = 2
"""As many as the matcher remembers, so that the count need not encode them again."""


def adapted(
    matcher: Matcher, tiler: Tiler, zoom: float, exemplar: Exemplar, lessons: NDArray[Any]
) -> Exemplar:
    """`lessons` keep the look-alikes of removed points from becoming examples."""
    constants = matcher.constants
    tiles = sample_tiles(tiler, zoom, tiler.tile, _TILES)
    found = [matcher.candidates(tiler, zoom, tile, exemplar) for tile in tiles]
    finds = np.concatenate([np.zeros(0, CANDIDATE), *found])
    finds["logit"] = spread(lessons, finds, constants)
    finds = without_doubles(finds[finds["logit"] > constants.adopted_logit], constants)
    best = finds[np.argsort(-finds["logit"], kind="stable")[: constants.most_adopted]]
    boxes = np.c_[best["centre"] - best["sides"] / 2, best["centre"] + best["sides"] / 2]
    return exemplar.with_extras(extra_examples(matcher, tiler, zoom, boxes))
