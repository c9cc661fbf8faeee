"""From the finds of all tiles and names to one point for each thing."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.fewshot.candidates import Candidates
from scalecount.fewshot.constants import ExamplesConstants


def _suppressed(
    finds: Candidates, strengths: NDArray[np.float64], reach: float, across_names: bool = False
) -> NDArray[np.bool_]:
    """Greedy non-maximum suppression. `reach` is a share of two finds' mean sides."""
    centres, sides = finds["centre"], finds["sides"]
    beaten = np.zeros(len(finds), bool)
    if len(finds) < 2:
        return beaten
    near = KDTree(centres).query_ball_point(centres, reach * sides.max(axis=1))
    first, second = (
        np.repeat(np.arange(len(finds)), [len(each) for each in near]),
        np.concatenate(near),
    )
    gaps = 2 * (centres[first] - centres[second]) / (sides[first] + sides[second])
    rivals = finds["name"][first] != finds["name"][second] if across_names else first != second
    pairs = np.c_[first, second][rivals & (np.linalg.norm(gaps, axis=1) < reach)]
    ranks = np.argsort(np.argsort(-strengths, kind="stable"))
    # Each pair as (stronger, weaker), with the strongest first.
    pairs = np.take_along_axis(pairs, ranks[pairs].argsort(axis=1), axis=1)
    for stronger, weaker in pairs[ranks[pairs[:, 0]].argsort()].tolist():
        beaten[weaker] |= not beaten[stronger]
    return beaten


def without_doubles(finds: Candidates, constants: ExamplesConstants) -> Candidates:
    """Each name keeps its best find on an object. Then the names that count a thing compete."""
    # In an order that does not depend on which process found them.
    finds = finds[np.lexsort((finds["name"], *finds["centre"].round(2).T))]
    beaten = np.zeros(len(finds), bool)
    names = np.unique(finds["name"])
    for own in (finds["name"] == name for name in names):
        beaten[own] = _suppressed(finds[own], finds["logit"][own], constants.same_object)
    if len(names) > 1:
        counted = ~beaten & (finds["logit"] > constants.threshold)
        rivals = finds[counted]
        strengths = rivals["logit"] + constants.likeness_weight * rivals["likeness"]
        beaten[counted] = _suppressed(rivals, strengths, constants.same_thing, across_names=True)
    return finds[~beaten]
