"""Scores of outlines: how well they overlap the labelled ones, and how true their sizes are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scalecount.evaluation.matching import cheapest_pairs
from scalecount.labels.labelled import LabelledImage
from scalecount.measurements import (
    Outlines,
    Values,
    cut_by_border,
    equivalent_diameters,
    percentiles,
)

LEAST_IOU = 0.5


def matched_ious(predicted: Outlines, truth: Outlines) -> tuple[NDArray[np.intp], Values]:
    """The predictions that are paired one to one with a true outline, and each pair's IoU.

    The outlines must be valid. One that is None is never paired.
    """
    import shapely

    rows, columns = shapely.STRtree(predicted).query(truth)
    shared = shapely.area(shapely.intersection(truth[rows], predicted[columns]))
    ious = shared / (shapely.area(truth)[rows] + shapely.area(predicted)[columns] - shared)
    rows, columns, ious = (each[ious >= LEAST_IOU] for each in (rows, columns, ious))
    paired = cheapest_pairs(rows, columns, 2 - ious, (len(truth), len(predicted)))
    chosen = paired[rows] == columns
    return columns[chosen], ious[chosen]


@dataclass(frozen=True, eq=False)
class OutlineOutcome:
    """One image's predicted outlines, set against its labelled ones."""

    predicted: int
    truth: int
    ious: Values
    """One for each matched pair."""
    diameters: Values
    """The equivalent diameters of the predicted objects that the border does not cut."""
    true_diameters: Values

    @classmethod
    def of(
        cls, labels: LabelledImage, outlines: Outlines | None, pairs: NDArray[np.intp]
    ) -> "OutlineOutcome | None":
        """None if the labels or the predictions have objects but no outlines.

        `pairs` has the prediction that each labelled point is matched with, or -1. Where that
        label has no outline, neither of the two is scored.
        """
        import shapely

        if outlines is None or (labels.outlines is None and len(labels.points)):
            return None
        truth = np.empty(0, object) if labels.outlines is None else labels.outlines
        predicted = shapely.make_valid(outlines)
        hits, ious = matched_ious(predicted, truth)
        unscored = np.setdiff1d(pairs[shapely.is_missing(truth)], [-1, *hits])
        predicted = np.delete(predicted, unscored)
        truth = truth[~shapely.is_missing(truth)]
        diameters, true_diameters = (
            equivalent_diameters(each[~cut_by_border(each, labels.size[::-1])])
            for each in (predicted, truth)
        )
        return cls(len(predicted), len(truth), ious, diameters, true_diameters)


@dataclass(frozen=True)
class OutlineScores:
    """An undefined one, such as the median IoU without a match, is None."""

    images: int
    precision: float
    recall: float
    f1: float
    median_iou: float | None
    """Of the matched pairs."""
    d10_error: float | None
    """The predicted D10 over the true one, less 1: it is 0.2 for one that is 20% too large."""
    d50_error: float | None
    d90_error: float | None


def summarise_outlines(outcomes: Sequence[OutlineOutcome | None]) -> OutlineScores | None:
    """Pools the objects of all the images. None if no outline was labelled, or none predicted."""
    scored = [each for each in outcomes if each]
    predicted, truth = sum(each.predicted for each in scored), sum(each.truth for each in scored)
    if not truth or not predicted:
        return None
    ious = np.concatenate([each.ious for each in scored])
    sizes = percentiles(np.concatenate([each.diameters for each in scored]))
    true_sizes = percentiles(np.concatenate([each.true_diameters for each in scored]))
    errors = (np.divide(sizes, true_sizes) - 1).tolist() if sizes and true_sizes else [None] * 3
    return OutlineScores(
        images=len(scored),
        precision=len(ious) / predicted,
        recall=len(ious) / truth,
        f1=2 * len(ious) / (predicted + truth),
        median_iou=float(np.median(ious)) if len(ious) else None,
        d10_error=errors[0],
        d50_error=errors[1],
        d90_error=errors[2],
    )
