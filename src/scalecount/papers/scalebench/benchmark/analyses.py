"""The paper's analyses of scale, on any images and model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import spearmanr

from scalecount.counter import Counter
from scalecount.counting.request import CountRequest
from scalecount.evaluation.matching import pairs
from scalecount.evaluation.metrics import BINS, calibration_error, match_radii
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import SIZE_EDGES, object_sizes, size_histogram
from scalecount.papers.scalebench.benchmark.boxes import with_boxes
from scalecount.papers.scalebench.benchmark.shifts import (
    as_table,
    correlation_shift,
    diversity_shift,
    kl_divergence,
)
from scalecount.progress import progress_bar
from scalecount.result import Result

Floats = NDArray[np.float64]

FEWEST_FOR_A_TREND = 5


def predictions(counter: Counter, images: Sequence[LabelledImage]) -> list[Result]:
    found = []
    with progress_bar("Counting") as show:
        for done, image in enumerate(images):
            show(done / len(images))
            found.append(counter.run(CountRequest(area=image.area).open(image.path)))
    return found


def as_labels(image: LabelledImage, result: Result) -> LabelledImage:
    """A model's points, standing in for labels that an image lacks."""
    extents = np.repeat(result.sizes[:, None], 2, axis=1)
    return LabelledImage(image.path, image.size, result.points, extents, result.scores)


def accuracy(images: Sequence[LabelledImage], results: Sequence[Result]) -> dict[str, Any]:
    """F1 for each octave of object size, and how well scores are calibrated.

    A false point counts against the size of the true object nearest to it.
    """
    sizes, found, false_sizes, hits = [], [], [np.zeros(0)], []
    for image, result in zip(images, results, strict=True):
        paired = pairs(result.points, image.points, match_radii(image))
        hits.append(np.isin(np.arange(result.count), paired))
        sizes.append(object_sizes(image))
        found.append(paired >= 0)
        if len(image.points):
            false_sizes.append(sizes[-1][KDTree(image.points).query(result.points[~hits[-1]])[1]])
        else:
            false_sizes.append(result.sizes[np.isfinite(result.sizes)])
    octaves, false = (np.floor(np.log2(np.concatenate(x).clip(1))) for x in (sizes, false_sizes))
    rows = []
    for octave in np.unique(octaves):
        own, wrong = np.concatenate(found)[octaves == octave], (false == octave).sum()
        rows.append(
            {
                "size": f"{2**octave:.0f} to {2 ** (octave + 1):.0f} px",
                "objects": len(own),
                "precision": float(own.sum() / max(1, own.sum() + wrong)),
                "recall": float(own.mean()),
                "f1": float(2 * own.sum() / (len(own) + own.sum() + wrong)),
            }
        )
    scores, matched = np.concatenate([each.scores for each in results]), np.concatenate(hits)
    bins = np.minimum(scores * BINS, BINS - 1).astype(np.intp)
    reliability = [
        {"score": float(scores[own].mean()), "matched": float(matched[own].mean())}
        for own in (bins == each for each in np.unique(bins))
    ]
    return {"by_size": rows, "ece": calibration_error(scores, matched), "reliability": reliability}


def _varies(*columns: Floats) -> bool:
    return len(columns[0]) >= FEWEST_FOR_A_TREND and all(np.ptp(each) > 1e-9 for each in columns)


def trends(images: Sequence[LabelledImage]) -> dict[str, Any]:
    """Count against scale over images (Table 9), and scale against place within each (Fig. 8)."""
    points: list[tuple[float, int]] = []
    pearson: dict[str, list[float]] = {"horizontal": [], "vertical": []}
    for image in (each for each in images if len(each.points)):
        scales = with_boxes(image).extents.prod(axis=1)
        points.append((float(scales.mean()), len(scales)))
        for axis, found in enumerate(pearson.values()):
            if _varies(scales, image.points[:, axis]):
                found.append(float(np.corrcoef(scales, image.points[:, axis])[0, 1]))
    columns = np.array(points).reshape(-1, 2).T
    return {
        "count_scale_spearman": float(spearmanr(*columns)[0]) if _varies(*columns) else None,
        **{
            f"scale_{axis}_pearson": float(np.median(found)) if found else None
            for axis, found in pearson.items()
        },
        "scale_and_count": points,
        "pearson": pearson,
    }


def _usual_sizes(histogram: NDArray[np.float64]) -> tuple[float, float]:
    """The sizes, in px, between which nearly all of these objects lie."""
    low, high = (np.cumsum(histogram) / histogram.sum()).searchsorted([0.01, 0.99])
    return SIZE_EDGES[low], SIZE_EDGES[high + 1]


def shift(
    images: Sequence[LabelledImage], counter: Counter, against: Sequence[LabelledImage] | None
) -> dict[str, Any]:
    """How the images' scales differ from the model's training data, or from other images."""
    card, decoder = counter.card, counter.decoder
    ours = as_table(size_histogram(images))
    theirs = as_table(card.training.census if against is None else size_histogram(against))
    if not ours.any() or not theirs.any():
        return {}
    low, high = _usual_sizes(theirs.sum(axis=1))
    if decoder.SEARCHES_ZOOM and against is None:  # It zooms to suit, whatever it was trained on.
        low, high = card.object_size_px / decoder.constants.most_zoom, np.inf
    sizes = np.concatenate([object_sizes(image) for image in images])
    return {
        "kl": kl_divergence(ours.sum(axis=1), theirs.sum(axis=1)),
        "diversity_shift": diversity_shift(ours, theirs),
        "correlation_shift": correlation_shift(ours, theirs),
        "too_small": float((sizes < low).mean()),
        "too_large": float((sizes > high).mean()),
        "histograms": [(each.sum(axis=1) / each.sum()).tolist() for each in (ours, theirs)],
    }
