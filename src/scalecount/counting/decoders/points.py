"""From the peaks of all tiles to one point for each object: join them, count, and place."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from scalecount.counting.card import Calibration
from scalecount.counting.decoders.decoder import Decoder, Plan
from scalecount.counting.decoders.peaks import PEAK, PeakConstants, Peaks
from scalecount.counting.findings import NO_SIGNS, Finding, Signs
from scalecount.counting.request import Task, inside
from scalecount.detections import Detections

_JOINING_ROUNDS = 4
_HALF_AN_OBJECT = 0.5


class Placed(NamedTuple):
    points: NDArray[np.float64]
    sizes: NDArray[np.float64]
    confidences: NDArray[np.float64]
    evidence: NDArray[np.float64]
    """(N, 3) terms of the logistic model that turns a point's peak into its score."""


def _pairs_to_join(peaks: Peaks, constants: PeakConstants) -> NDArray[np.intp]:
    """(2, N) indices of peaks that are each other's nearest, close, and light enough for one."""
    own = np.arange(len(peaks))
    distances, nearest = KDTree(peaks["centre"]).query(peaks["centre"], k=2)
    distance, other = distances[:, 1], nearest[:, 1]
    mutual = (other[other] == own) & (own < other)
    close = distance < constants.same_object * np.maximum(peaks["size"], peaks["size"][other])
    light = peaks["mass"] + peaks["mass"][other] < constants.heaviest_object
    return np.stack([own, other])[:, mutual & close & light]


def join_peaks(peaks: Peaks, constants: PeakConstants) -> Peaks:
    """Unite the parts of an object that a tile border or a ripple divided."""
    # In an order that does not depend on which process found them.
    peaks = peaks[np.lexsort((peaks["mass"], *peaks["centre"].T))]
    for _ in range(_JOINING_ROUNDS):
        if len(peaks) < 2:
            break
        pairs = _pairs_to_join(peaks, constants)
        joined, second = peaks[pairs[0]], peaks[pairs[1]]
        joined["mass"] += second["mass"]
        share = second["mass"] / joined["mass"]
        joined["centre"] += share[:, None] * (second["centre"] - joined["centre"])
        joined["size"] += share * (second["size"] - joined["size"])
        for summed in ("variance", "drift"):
            joined[summed] += second[summed]
        peaks = np.concatenate([np.delete(peaks, pairs.ravel()), joined])
    return peaks


def spacing(peaks: Peaks, neighbours: int) -> NDArray[np.float64]:
    """(N,) from 1/√2, where objects are packed, to √2, where they stand apart, at any zoom."""
    distances = KDTree(peaks["centre"]).query(peaks["centre"], [neighbours + 1])[0][:, 0]
    return (distances / peaks["size"]).clip(2, 4) / 8**0.5


def _passed(peaks: Peaks, threshold: float, constants: PeakConstants) -> NDArray[np.float64]:
    """(N,) how many of the two thresholds each peak passes; near one, in part."""
    beyond = peaks["mass"][:, None] - (threshold, constants.second_object)
    return np.asarray((0.5 + beyond / (2 * constants.threshold_softness)).clip(0, 1).sum(axis=1))


def expected(
    peaks: Peaks, calibration: Calibration, constants: PeakConstants
) -> NDArray[np.float64]:
    """(N,) objects that each peak stands for: its mass, or how many thresholds that passes."""
    threshold, power = calibration.threshold, calibration.spacing_power
    objects = _passed(peaks, threshold, constants) if threshold else peaks["mass"]
    factors = spacing(peaks, constants.neighbours) ** power if power else 1
    objects = calibration.gain * factors * objects
    if calibration.weighed_from:
        clear = _passed(peaks, threshold or _HALF_AN_OBJECT, constants)
        if clear.sum() < calibration.weighed_from:
            objects = clear + (objects - clear) * clear.sum() / calibration.weighed_from
    return np.asarray(objects)


def place_points(
    peaks: Peaks, count: int, constants: PeakConstants, threshold: float | None = None
) -> Placed:
    """Give `count` points to the peaks by largest remainder, at most two to each."""
    # A peak bids its mass for a first point, and what is left of its mass for a second.
    first_costs = constants.second_object - threshold if threshold else 1
    bids = np.concatenate([peaks["mass"], peaks["mass"] - first_costs])
    winners = np.sort(np.argsort(-bids, kind="stable")[:count])
    is_second, owners = np.divmod(winners, max(1, len(peaks)))
    chosen, in_pair = peaks[owners], np.bincount(owners)[owners] == 2

    # A lone point lies at its peak's centre, and a pair on either side of it.
    direction = np.where(is_second, -1, 1) * in_pair
    points = chosen["centre"] + direction[:, None] * chosen["reach"]
    log_mass = np.log((chosen["mass"] / (1 + in_pair)).clip(max=1))
    evidence = np.stack([np.ones(len(owners)), log_mass, in_pair], axis=1)
    # Rounded, so that the last digits, which vary with the number of threads, decide no tie.
    order = np.lexsort(points.round(2).T)
    sizes, confidences = (chosen[key][order].astype(np.float64) for key in ("size", "confidence"))
    return Placed(points[order], sizes, confidences, evidence[order])


PeakTuning = TypeVar("PeakTuning", bound=PeakConstants)


class PeakDecoder(Decoder[PeakTuning, Plan]):
    """What the decoders share whose rows are peaks."""

    ROW = PEAK
    REPORTS_MASS = True
    """Whether the count to score is the unrounded sum, as in the papers."""
    FITS_SCORES = True
    """Whether the points' scores are fitted on validation images, or are the network's own."""
    KNOWS_SIZES = False

    def is_object(self, peaks: Peaks) -> NDArray[np.bool_]:
        """A decoder's last word on the joined peaks."""
        return np.ones(len(peaks), bool)

    def doubts(self, peaks: Peaks, dropped: Peaks) -> tuple[str, ...]:
        return ()

    def signs(self, peaks: Peaks, dropped: Peaks) -> Signs:
        return NO_SIGNS

    def scores(self, placed: Placed) -> NDArray[np.float64]:
        return self.card.calibration.scores(placed.evidence)

    def peaks(self, task: Task, rows: Peaks) -> tuple[Peaks, Peaks]:
        """In the part that is counted: a peak for each object, and those that were dropped."""
        peaks = join_peaks(rows, self.constants)
        is_object = self.is_object(peaks)
        peaks["centre"] = task.clipped(peaks["centre"])
        if not self.KNOWS_SIZES:
            peaks["size"] = np.nan
        counted = task.counts(peaks["centre"])
        return peaks[counted & is_object], peaks[counted & ~is_object]

    def finish(self, task: Task, rows: Peaks) -> list[Finding]:
        (peaks, dropped), calibration = self.peaks(task, rows), self.card.calibration
        mass = float(expected(peaks, calibration, self.constants).sum())
        placed = place_points(peaks, round(mass), self.constants, calibration.threshold)
        points = task.clipped(placed.points)
        kept = inside(task.area, points)
        found = Finding(
            object=self.card.object,
            count=int(kept.sum()),
            detections=Detections.at(points, placed.sizes, self.scores(placed))[kept],
            variances=peaks["variance"],
            variance_places=peaks["centre"],
            unrounded=mass if self.REPORTS_MASS else None,
            doubts=self.doubts(peaks, dropped),
            signs=self.signs(peaks, dropped),
        )
        return [found]
