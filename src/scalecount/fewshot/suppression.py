"""From the finds of all tiles and classes to one point for each thing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.fewshot.candidates import Candidates, boxes_of, gaps_between, sizes_of
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.outlining import polygons
from scalecount.images.source import Source

_SAME_SIZE = 1.6
"""Candidates whose sizes differ by more than this factor are a whole and its part."""
_FIRST_ZOOM_LEAD = 3
"""In logits: how much better another zoom's view of a thing must be, to be taken."""


def _beaten(pairs: NDArray[np.intp], strengths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Of (N, 2) rivals, the weaker is beaten, unless the stronger is beaten itself."""
    beaten = np.zeros(len(strengths), bool)
    ranks = np.argsort(np.argsort(-strengths, kind="stable"))
    # Each pair as (stronger, weaker), with the strongest first.
    pairs = np.take_along_axis(pairs, ranks[pairs].argsort(axis=1), axis=1)
    for stronger, weaker in pairs[ranks[pairs[:, 0]].argsort()].tolist():
        beaten[weaker] |= not beaten[stronger]
    return beaten


def _near_pairs(finds: Candidates, reach: float) -> NDArray[np.intp]:
    """(N, 2) finds whose centres are closer than the share `reach` of their mean sides."""
    centres, sides = finds["centre"], finds["sides"]
    if len(finds) < 2:
        return np.zeros((0, 2), np.intp)
    near = KDTree(centres).query_ball_point(centres, reach * sides.max(axis=1))
    first = np.repeat(np.arange(len(finds)), [len(each) for each in near])
    second = np.concatenate(near)
    return np.c_[first, second][(first != second) & (gaps_between(finds, first, second) < reach)]


def _differ(values: NDArray[Any], pairs: NDArray[np.intp]) -> NDArray[np.bool_]:
    return np.asarray(values[pairs[:, 0]] != values[pairs[:, 1]])


def repeats(found: Candidates, constants: ExamplesConstants) -> NDArray[np.bool_]:
    """Of the candidates that several zooms have for one thing, all but the best."""
    pairs = _near_pairs(found, constants.same_object)
    sizes = sizes_of(found)[pairs]
    is_one_size = sizes.max(axis=1) < _SAME_SIZE * sizes.min(axis=1)
    strengths = found["logit"] + _FIRST_ZOOM_LEAD * (found["level"] == 0)
    return _beaten(pairs[is_one_size & _differ(found["level"], pairs)], strengths)


def covered_outlines(
    outlines: NDArray[np.object_], strengths: NDArray[np.float64], share: float
) -> NDArray[np.bool_]:
    """Greedy suppression of those that have that share of the smaller in common with a stronger.

    One that is many times larger is not dropped for a small thing that lies on it.
    """
    import shapely

    stronger, weaker = shapely.STRtree(outlines).query(outlines)
    pairs = np.c_[stronger, weaker][strengths[stronger] > strengths[weaker]]
    bounds, areas = shapely.bounds(outlines)[pairs], shapely.area(outlines)[pairs]
    least = share * np.maximum(areas.min(axis=1), areas[:, 1] / _SAME_SIZE**2)
    # Few pairs share enough of their boxes, and only those need their polygons cut.
    may = (bounds[..., 2:].min(axis=1) - bounds[..., :2].max(axis=1)).prod(axis=1) > least
    common = shapely.area(shapely.intersection(*outlines[pairs[may].T]))
    return _beaten(pairs[may][common > least[may]], strengths)


def without_parts(
    finds: Candidates, examples: NDArray[Any], source: Source, constants: ExamplesConstants
) -> Candidates:
    """Without the counted finds that an example or a better find of their name covers."""
    is_part = np.zeros(len(finds), bool)
    for class_id in np.unique(finds["class_id"]):
        counted = (finds["class_id"] == class_id) & (finds["logit"] > constants.threshold)
        given, own = examples[examples["class_id"] == class_id], finds[counted]
        corners = np.concatenate([given["outline"], own["outline"]])
        outlines = polygons(corners, np.concatenate([given["box"], boxes_of(own)]), source)
        strengths = np.r_[np.full(len(given), np.inf), own["logit"]]
        covered = covered_outlines(outlines, strengths, constants.same_outline)
        is_part[counted] = covered[len(given) :]
    return finds[~is_part]


def non_maximum_suppression(finds: Candidates, constants: ExamplesConstants) -> Candidates:
    """Each class keeps its best find on an object. Then the classes that claim it compete."""
    # In an order that does not depend on which process found them.
    finds = finds[np.lexsort((finds["class_id"], *finds["centre"].round(2).T))]
    beaten = np.zeros(len(finds), bool)
    class_ids = np.unique(finds["class_id"])
    for own in (finds["class_id"] == class_id for class_id in class_ids):
        beaten[own] = _beaten(_near_pairs(finds[own], constants.same_object), finds["logit"][own])
    if len(class_ids) > 1:
        counted = ~beaten & (finds["logit"] > constants.threshold)
        rivals = finds[counted]
        strengths = rivals["logit"] + constants.likeness_weight * rivals["likeness"]
        pairs = _near_pairs(rivals, constants.same_thing)
        beaten[counted] = _beaten(pairs[_differ(rivals["class_id"], pairs)], strengths)
    return finds[~beaten]
