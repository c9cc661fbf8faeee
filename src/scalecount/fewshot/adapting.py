"""In an image that has no examples of its own, the clearest finds join the examples.

They show the objects in this image's light and from its angle, so the fainter ones are found too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.fewshot.candidates import CANDIDATE, Candidates, boxes_of
from scalecount.fewshot.corrections import corrected_logits
from scalecount.fewshot.exemplars import Exemplar
from scalecount.fewshot.learning import added_exemplars_at
from scalecount.fewshot.matcher import Matcher
from scalecount.fewshot.sizing import sample_tiles
from scalecount.fewshot.suppression import non_maximum_suppression

_SAME_CANDIDATE = 0.4
"""In object sizes."""
_REJECTED_LOGIT = -1.2
"""Below this, the given examples clearly reject a candidate. It decides only a doubt."""
_TILES = 2
"""In which the clearest finds are sought."""


def adopted_exemplars(
    matcher: Matcher, tiler: Tiler, zoom: float, exemplar: Exemplar, corrections: NDArray[Any]
) -> NDArray[Any]:
    """`corrections` keep the look-alikes of removed points from being adopted."""
    constants = matcher.constants
    tiles = sample_tiles(tiler, zoom, tiler.tile, _TILES)
    found = [matcher.candidates(tiler, zoom, tile, exemplar) for tile in tiles]
    finds = np.concatenate([np.zeros(0, CANDIDATE), *found])
    finds["logit"] = corrected_logits(corrections, finds, constants)
    finds = non_maximum_suppression(finds[finds["logit"] > constants.adopted_logit], constants)
    most = constants.most_adopted if len(finds) >= constants.fewest_adopted else 0
    best = finds[np.argsort(-finds["logit"], kind="stable")[:most]]
    return added_exemplars_at(matcher, tiler, zoom, boxes_of(best))


def adapted_candidates(
    matcher: Matcher,
    tiler: Tiler,
    zoom: float,
    exemplar: Exemplar,
    adopted: NDArray[Any],
    tile: Window,
) -> Candidates:
    """The given examples keep half the say, so that a wrong find cannot bring in all its kind."""
    given = matcher.candidates(tiler, zoom, tile, exemplar)
    if not len(adopted) or not len(given):
        return given
    found = matcher.candidates(tiler, zoom, tile, exemplar.with_added(adopted))
    gaps, nearest = KDTree(given["centre"]).query(found["centre"])
    is_same = gaps * zoom < _SAME_CANDIDATE * matcher.working_size
    before = np.where(is_same, given["logit"][nearest], -np.inf)
    found["is_unlike"] = before < _REJECTED_LOGIT
    found["logit"] = (found["logit"] + before.clip(matcher.constants.unseen_logit)) / 2
    return found
