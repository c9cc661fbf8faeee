"""Fitting a model's count, scores and interval on validation images."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit

from scalecount.counter import Counter
from scalecount.counting.card import Calibration
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.decoders.peaks import PEAK, PeakConstants, Peaks
from scalecount.counting.decoders.points import PeakDecoder, expected, place_points
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.request import CountRequest
from scalecount.evaluation.matching import match
from scalecount.evaluation.metrics import match_radii
from scalecount.evaluation.scoring import zoomed_task
from scalecount.images.opening import open_image
from scalecount.labels.labelled import LabelledImage
from scalecount.training.interval import fit_interval

ZOOMS = (1.0, 0.45, 1.4)
FEWEST_IMAGES = 9
"""With fewer, even the largest error seen is exceeded more than 1 time in 10."""
SPACING_POWERS = (0.0, 0.1, 0.2, 0.3)
USUAL_THRESHOLD = 0.45
_BENEFIT_OF_DOUBT = 1.0
"""In units of `_error`: about what chance moves it by on a few images."""
_PRIOR_IMAGES = 5
_FEWEST_FOR_SPACING = 30


class ZoomedView(NamedTuple):
    """One validation image at one zoom, with its peaks in the unzoomed image's pixels."""

    labels: LabelledImage
    zoom: float
    peaks: Peaks
    constants: PeakConstants = PeakConstants()

    def objects(self, calibration: Calibration) -> NDArray[np.float64]:
        """(N,) objects that each peak stands for."""
        return expected(self.peaks, calibration, self.constants)


def _as_peaks(found: Finding) -> Peaks:
    """What any decoder found, as peaks that hold its objects and others that hold its variance."""
    points = found.variance_places[:1] if found.detections is None else found.detections.points
    peaks = np.zeros(len(points) + len(found.variances), PEAK)
    peaks["centre"] = np.concatenate([points, found.variance_places])
    peaks["mass"][: len(points)] = found.count if found.detections is None else 1
    peaks["variance"][len(points) :] = found.variances
    return peaks


def views_of(
    counter: Counter, labels: LabelledImage, request: CountRequest
) -> tuple[list[ZoomedView], Rows]:
    """The views, and the rows of the unzoomed one, which can be finished once calibrated."""
    source, decoder = open_image(labels.path, request.bands), counter.decoder
    # A raster too large to copy, and a network that sees one zoom, get that zoom alone.
    several = decoder.SEARCHES_ZOOM and source.width * source.height < 50_000_000
    views, scanned = [], []
    for zoom in ZOOMS if several else ZOOMS[:1]:
        task, scale = zoomed_task(source, labels, zoom, request)
        scanned.append(rows := counter.scan(task))
        if isinstance(decoder, PeakDecoder):
            view = ZoomedView(labels, zoom, decoder.peaks(task, rows)[0], decoder.constants)
        else:
            view = ZoomedView(labels, zoom, _as_peaks(decoder.finish(task, rows)[0]))
        view.peaks["centre"] /= task.scale * scale
        view.peaks["reach"] /= zoom
        view.peaks["size"] /= zoom
        views.append(view)
    return views, scanned[0]


def _error(views: Sequence[ZoomedView], counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of (..., views) counts. Full images weigh more than empty ones, but not in proportion."""
    truth = np.array([len(view.labels.points) for view in views])
    return np.asarray((np.abs(counts - truth) / np.sqrt(truth + 10)).sum(axis=-1))


def _counts(views: Sequence[ZoomedView], fitted: Calibration) -> NDArray[np.float64]:
    return np.array([view.objects(fitted).sum() for view in views])


def _drawn_towards(usual: float, best: float, images: int) -> float:
    return round(usual + (best - usual) * images / (images + _PRIOR_IMAGES), 4)


def fit_gain(views: Sequence[ZoomedView]) -> Calibration:
    """What leaves the least absolute error. The gain is drawn towards 1 when images are few."""
    gains = 1 + np.array(sorted(np.linspace(-0.2, 0.2, 81), key=abs))
    powers = SPACING_POWERS if len(views) >= _FEWEST_FOR_SPACING else SPACING_POWERS[:1]
    fits = []
    for power in powers:
        errors = _error(views, gains[:, None] * _counts(views, Calibration(spacing_power=power)))
        fits.append((errors.min(), power, gains[errors.argmin()]))
    _, power, gain = min(fits)
    return Calibration(gain=_drawn_towards(1, gain, len(views)), spacing_power=power)


def fit_threshold(views: Sequence[ZoomedView]) -> Calibration:
    """As `fit_gain`, for counting the peaks. It should hold at each zoom."""
    thresholds = USUAL_THRESHOLD + np.array(sorted(np.linspace(-0.26, 0.24, 26), key=abs))
    errors = [_error(views, _counts(views, Calibration(threshold=each))) for each in thresholds]
    best = thresholds[np.argmin(errors)]
    return Calibration(threshold=_drawn_towards(USUAL_THRESHOLD, best, _images(views)))


def fit_count(views: Sequence[ZoomedView]) -> Calibration:
    """Count peaks, unless weighing them is clearly better, as it is in a packed crowd.

    In unfamiliar light a network still finds each object, but gives all of them less mass or more.
    """
    native = [view for view in views if view.zoom == 1]
    fits = fit_threshold(views), fit_gain(native)
    counted, weighed = (_error(native, _counts(native, fitted)) for fitted in fits)
    return fits[0] if counted <= weighed + _BENEFIT_OF_DOUBT else fits[1]


def _score_weights(views: Sequence[ZoomedView], fitted: Calibration) -> tuple[float, float, float]:
    """Logistic regression of a point's being matched on its evidence."""
    placed = [
        place_points(v.peaks, round(v.objects(fitted).sum()), v.constants, fitted.threshold)
        for v in views
    ]
    evidence = np.concatenate([each.evidence for each in placed])
    hits = [
        match(each.points, view.labels.points, match_radii(view.labels))
        for each, view in zip(placed, views, strict=True)
    ]
    signs, prior = 2.0 * np.concatenate(hits) - 1, np.array(Calibration().score_weights)

    def cost(weights: NDArray[np.float64]) -> float:
        return float(
            np.square(weights - prior).sum() - log_expit(signs * (evidence @ weights)).sum()
        )

    first, second, third = minimize(cost, prior).x.round(3).tolist()
    return first, second, third


def _crops(
    view: ZoomedView, fitted: Calibration, halves: bool
) -> Iterator[tuple[float, float, float, float]]:
    """Weight, truth, count and variance: of the image, and of its halves as crops of it."""
    labels, peaks, objects = view.labels, view.peaks, view.objects(fitted)
    left, top, right, bottom = (0, 0, *labels.size) if labels.area is None else labels.area.bounds
    middle = (left + right) / 2, (top + bottom) / 2
    yield 1, len(labels.points), round(objects.sum()), peaks["variance"].sum()
    for axis in (0, 1) if halves else ():
        for side in (False, True):
            part = (peaks["centre"][:, axis] < middle[axis]) == side
            truth = ((labels.points[:, axis] < middle[axis]) == side).sum()
            yield 0.25, truth, round(objects[part].sum()), peaks["variance"][part].sum()


def _images(views: Sequence[ZoomedView]) -> int:
    return len({view.labels for view in views})


def calibrate(datasets: Sequence[Sequence[ZoomedView]], decoder: Decoder[Any, Any]) -> Calibration:
    """The papers' networks get no gain, so that their counts are as their papers define them."""
    views = [view for group in datasets for view in group]
    images = _images(views)
    fitted = fit_count(views) if decoder.SEARCHES_ZOOM else Calibration()
    locates = decoder.LOCATES
    if isinstance(decoder, PeakDecoder) and decoder.FITS_SCORES:
        fitted = fitted.model_copy(update={"score_weights": _score_weights(views, fitted)})
    if images < FEWEST_IMAGES:
        return fitted
    groups = datasets if min(map(_images, datasets)) >= FEWEST_IMAGES else [views]
    samples = [[crop for view in own for crop in _crops(view, fitted, locates)] for own in groups]
    interval = fit_interval(*zip(map(np.array, samples), map(_images, groups), strict=True))
    return fitted.model_copy(update={"images": images, **interval})
