"""From the finds of all tiles and classes to one point for each thing."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.fewshot.candidates import Candidates
from scalecount.fewshot.constants import ExamplesConstants


def _suppressed(
    finds: Candidates, strengths: NDArray[np.float64], reach: float, across_classes: bool = False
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
    rivals = (
        finds["class_id"][first] != finds["class_id"][second] if across_classes else first != second
    )
    pairs = np.c_[first, second][rivals & (np.linalg.norm(gaps, axis=1) < reach)]
    ranks = np.argsort(np.argsort(-strengths, kind="stable"))
    # Each pair as (stronger, weaker), with the strongest first.
    pairs = np.take_along_axis(pairs, ranks[pairs].argsort(axis=1), axis=1)
    for stronger, weaker in pairs[ranks[pairs[:, 0]].argsort()].tolist():
        beaten[weaker] |= not beaten[stronger]
    return beaten


def non_maximum_suppression(finds: Candidates, constants: ExamplesConstants) -> Candidates:
    """Each class keeps its best find on an object. Then the classes that claim it compete."""
    # In an order that does not depend on which process found them.
    finds = finds[np.lexsort((finds["class_id"], *finds["centre"].round(2).T))]
    beaten = np.zeros(len(finds), bool)
    class_ids = np.unique(finds["class_id"])
    for own in (finds["class_id"] == class_id for class_id in class_ids):
        beaten[own] = _suppressed(finds[own], finds["logit"][own], constants.same_object)
    if len(class_ids) > 1:
        counted = ~beaten & (finds["logit"] > constants.threshold)
        rivals = finds[counted]
        strengths = rivals["logit"] + constants.likeness_weight * rivals["likeness"]
        beaten[counted] = _suppressed(rivals, strengths, constants.same_thing, across_classes=True)
    return finds[~beaten]
