"""From the peaks of all tiles to one point for each object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from scalecount.counting.card import Calibration
from scalecount.counting.peaks import Peaks

SAME_OBJECT = 0.7
"""Peaks closer than this many object sizes are one object, unless together they weigh more..."""
HEAVIEST_OBJECT = 1.4
FAINTEST = 0.05
"""Lighter peaks are haze, which over a large empty scene would add up to false objects."""
NEIGHBOURS = 8
DOUBT = 0.15
"""Where peaks are counted, one whose mass is this near to a threshold counts in part."""
SECOND_OBJECT = 1.55
SMALLER_OCTAVES, LARGER_OCTAVES = 0.8, 1.6
"""How far an object may be from the usual size: a bus is three times as long as a car."""


class Placed(NamedTuple):
    points: NDArray[np.float64]
    sizes: NDArray[np.float64]
    confidences: NDArray[np.float64]
    evidence: NDArray[np.float64]
    """(N, 3) terms of the logistic model that turns a point's peak into its score."""


def join_peaks(peaks: Peaks) -> Peaks:
    """Unite the parts of an object that a tile border or a ripple divided."""
    for _ in range(4):
        if len(peaks) < 2:
            break
        index = np.arange(len(peaks))
        distances, nearest = KDTree(peaks["centre"]).query(peaks["centre"], k=2)
        other = nearest[:, 1]
        joins = (other[other] == index) & (index < other)
        joins &= distances[:, 1] < SAME_OBJECT * np.maximum(peaks["size"], peaks["size"][other])
        joins &= peaks["mass"] + peaks["mass"][other] < HEAVIEST_OBJECT
        first, second = peaks[joins], peaks[other[joins]]
        first["mass"] += second["mass"]
        share = second["mass"] / first["mass"]
        first["centre"] += share[:, None] * (second["centre"] - first["centre"])
        first["size"] += share * (second["size"] - first["size"])
        first["variance"] += second["variance"]
        peaks = np.concatenate([np.delete(peaks, np.r_[index[joins], other[joins]]), first])
    return peaks


def of_one_size(peaks: Peaks) -> Peaks:
    """The peaks near the size that prevails. Seen from above, the others are clutter.

    Whole peaks vote, and large ones count for more, since a closer look finds more clutter.
    """
    octaves = np.log2(peaks["size"])
    weights = peaks["mass"].clip(max=1) ** 3 * peaks["size"]
    votes, edges = np.histogram(octaves, 130, (0, 13), weights=weights)
    usual = edges[gaussian_filter1d(votes, 3).argmax()] + 0.05
    return peaks[(usual - SMALLER_OCTAVES < octaves) & (octaves < usual + LARGER_OCTAVES)]


def spacing(peaks: Peaks) -> NDArray[np.float64]:
    """(N,) from 1/√2, where objects are packed, to √2, where they stand apart, at any zoom."""
    distances = KDTree(peaks["centre"]).query(peaks["centre"], [NEIGHBOURS + 1])[0][:, 0]
    return (distances / peaks["size"]).clip(2, 4) / 8**0.5


def expected(peaks: Peaks, calibration: Calibration) -> NDArray[np.float64]:
    """(N,) objects that each peak stands for."""
    objects, power = peaks["mass"], calibration.spacing_power
    if calibration.threshold:
        beyond = objects[:, None] - (calibration.threshold, SECOND_OBJECT)
        objects = (0.5 + beyond / (2 * DOUBT)).clip(0, 1).sum(axis=1)
    factors = spacing(peaks) ** power if power else 1
    return np.asarray(calibration.gain * factors * objects)


def place_points(peaks: Peaks, count: int, threshold: float | None = None) -> Placed:
    """Give `count` points to the peaks by largest remainder, at most two to each."""
    claims = np.r_[peaks["mass"], peaks["mass"] - (SECOND_OBJECT - threshold if threshold else 1)]
    granted = np.sort(np.argsort(-claims, kind="stable")[:count])
    owner = granted % max(1, len(peaks))
    shared = np.bincount(owner)[owner] == 2
    side = np.where(granted < len(peaks), 1, -1) * shared
    chosen = peaks[owner]
    points = chosen["centre"] + side[:, None] * chosen["reach"]
    log_mass = np.log((chosen["mass"] / (1 + shared)).clip(max=1))
    evidence = np.stack([np.ones(len(owner)), log_mass, shared], axis=1)
    # Rounded, so that the last digits, which vary with the number of threads, decide no tie.
    order = np.lexsort(points.round(2).T)
    sizes, confidences = (chosen[key][order].astype(np.float64) for key in ("size", "confidence"))
    return Placed(points[order], sizes, confidences, evidence[order])
