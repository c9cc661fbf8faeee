"""Counting and locating scores, from the outcome of each image."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from scalecount.evaluation.matching import pairs
from scalecount.evaluation.outline_metrics import OutlineOutcome
from scalecount.labels.labelled import LabelledImage
from scalecount.measurements import Outlines

POINT_RADIUS = 8.0
BINS = 10


def match_radii(labels: LabelledImage, radius: float | None = None) -> NDArray[np.float64]:
    """`radius` if given; else half a box's diagonal, or 8 px around a bare point."""
    if radius is not None:
        return np.full(len(labels.points), float(radius))
    return np.nan_to_num(np.linalg.norm(labels.extents, axis=1) / 2, nan=POINT_RADIUS)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One image's predictions, set against its labels."""

    labels: LabelledImage
    count: float
    interval: tuple[int, int] | None
    hits: NDArray[np.bool_] | None = None
    """Which predicted points were matched; None if only a number was predicted."""
    scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    outlines: OutlineOutcome | None = None

    @classmethod
    def of(
        cls,
        labels: LabelledImage,
        points: NDArray[np.float64],
        scores: NDArray[np.float64],
        interval: tuple[int, int] | None,
        radius: float | None = None,
        outlines: Outlines | None = None,
    ) -> "Outcome":
        paired = pairs(points, labels.points, match_radii(labels, radius))
        hits = np.isin(np.arange(len(points)), paired)
        outlines = outlines if len(points) else np.empty(0, object)
        outlined = OutlineOutcome.of(labels, outlines, paired)
        return cls(labels, len(points), interval, hits, scores, outlined)

    def row(self) -> "ImageScore":
        matched = None if self.hits is None else int(self.hits.sum())
        path, truth = str(self.labels.path), len(self.labels.points)
        return ImageScore(path, truth, self.count, matched, self.interval)


@dataclass(frozen=True)
class ImageScore:
    input: str
    truth: int
    count: float
    matched: int | None
    interval: tuple[int, int] | None


@dataclass(frozen=True)
class Scores:
    """A dataset's scores at one zoom. An undefined one, such as NAE without objects, is None."""

    zoom: float
    images: int
    mae: float
    rmse: float
    nae: float | None
    bias: float
    precision: float | None
    recall: float | None
    f1: float | None
    ece: float | None
    coverage: float | None
    half_width: float | None
    """The median half-width of the interval, as a share of the count."""
    per_image: list[ImageScore] = field(repr=False)


def calibration_error(scores: NDArray[np.float64], hits: NDArray[np.bool_]) -> float | None:
    """The mean gap between score and hit rate, over ten equal bins of score."""
    if not len(scores) or not ((scores >= 0) & (scores <= 1)).all():
        return None
    bins = np.minimum(scores * BINS, BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, scores - hits)).sum() / len(scores))


def summarise(outcomes: Sequence[Outcome], zoom: float = 1) -> Scores:
    """Count errors are means over images; precision and recall pool all points."""
    truth, count = np.array([(len(each.labels.points), each.count) for each in outcomes]).T
    error, some = count - truth, truth > 0
    precision = recall = f1 = ece = None
    if located := [each.hits for each in outcomes if each.hits is not None]:
        hits = np.concatenate(located)
        nothing = float(not len(hits) and not truth.any())
        precision = float(hits.mean()) if len(hits) else nothing
        recall = float(hits.sum() / truth.sum()) if some.any() else nothing
        f1 = nothing or float(2 * hits.sum() / (len(hits) + truth.sum()))
        ece = calibration_error(np.concatenate([each.scores for each in outcomes]), hits)
    coverage = half_width = None
    if all(each.interval for each in outcomes):
        low, high = np.array([each.interval for each in outcomes]).T
        coverage = float(((low <= truth) & (truth <= high)).mean())
        half_width = float(np.median((high - low) / 2 / np.maximum(count, 1)))
    return Scores(
        zoom=zoom,
        images=len(outcomes),
        mae=float(np.abs(error).mean()),
        rmse=float(np.sqrt(np.square(error).mean())),
        nae=float((np.abs(error[some]) / truth[some]).mean()) if some.any() else None,
        bias=float(error.mean()),
        precision=precision,
        recall=recall,
        f1=f1,
        ece=ece,
        coverage=coverage,
        half_width=half_width,
        per_image=[each.row() for each in outcomes],
    )
