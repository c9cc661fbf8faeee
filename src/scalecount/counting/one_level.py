"""Finding objects at one zoom: in a density, in a mask, or as a number."""

import numpy as np
from scipy import ndimage

from scalecount.counting.merging import Merged
from scalecount.counting.peaks import PEAK, Peaks, find_peaks
from scalecount.counting.predictor import Grid, Prediction, Predictor
from scalecount.counting.tiles import Window
from scalecount.counting.walk import Walk
from scalecount.images.source import is_blank

MASK_THRESHOLD = 0.5
SMALLEST_COMPONENT = 3


def all_peaks(density: Grid, core: Window, zoom: float, size: float) -> Peaks:
    """Peaks that hold the whole of a tile's density. An object is `size` px at this zoom."""
    merged = Merged.empty(core, zoom)
    merged.amounts[:] = density * np.array([1, np.log(size / zoom), 1])[:, None, None]
    return find_peaks(merged, core, haze=True)


def sized_peaks(walk: Walk, predictor: Predictor, zoom: float) -> Peaks:
    """With a network that could search a pyramid, when the right level is known."""

    def find(core: Window, outer: Window) -> Peaks:
        if (pixels := walk.pixels(zoom, outer)) is None:
            return np.zeros(0, PEAK)
        return find_peaks(Merged.of(outer, zoom, Prediction.of(predictor, pixels)), core)

    return walk.one_level(zoom, find)


def density_peaks(walk: Walk, predictor: Predictor, zoom: float, size: float) -> Peaks:
    def find(core: Window, outer: Window) -> Peaks:
        if (pixels := walk.pixels(zoom, outer)) is None:
            return np.zeros(0, PEAK)
        density = predictor(pixels=pixels)["density"][0]
        return all_peaks(density[core.slices(outer)], core, zoom, size)

    return walk.one_level(zoom, find)


def components(confidence: Grid) -> Peaks:
    """One object for each 4-connected part of a thresholded map, in the map's pixels."""
    labels, count = ndimage.label(confidence >= MASK_THRESHOLD)
    rows, columns = np.nonzero(labels)
    owners = labels[rows, columns] - 1
    areas = np.bincount(owners, minlength=count)
    x, y, mean = (
        np.bincount(owners, values, count) / areas
        for values in (columns + 0.5, rows + 0.5, confidence[rows, columns])
    )
    peaks = np.zeros(count, PEAK)
    peaks["mass"] = peaks["variance"] = 1
    peaks["centre"], peaks["size"], peaks["confidence"] = np.c_[x, y], np.sqrt(areas), mean
    return peaks[areas >= SMALLEST_COMPONENT]


def mask_peaks(walk: Walk, predictor: Predictor, zoom: float) -> Peaks:
    def find(core: Window, outer: Window) -> Peaks:
        if (pixels := walk.pixels(zoom, outer)) is None:
            return np.zeros(0, PEAK)
        # The deepest trunks need sides that are multiples of 32.
        padded = np.pad(pixels, [(0, -side % 32) for side in pixels.shape[:2]] + [(0, 0)], "edge")
        peaks = components(predictor(pixels=padded)["mask"][0])
        centres = peaks["centre"] + outer[:2]
        peaks["centre"], peaks["size"] = centres / zoom, peaks["size"] / zoom
        return peaks[((centres >= core[:2]) & (centres < core[2:])).all(axis=1)]

    return walk.one_level(zoom, find)


def number_peak(walk: Walk, predictor: Predictor, side: int) -> Peaks:
    """The count, as one peak in the middle, of the whole image squashed to a square."""
    width, height = walk.source.width, walk.source.height
    pixels = walk.source.read((0, 0, width, height), (side, side))
    peak = np.zeros(1, PEAK)
    peak["centre"] = width / 2, height / 2
    if walk.owns(Window.covering(width, height), 1) and not is_blank(pixels):
        peak["mass"] = peak["variance"] = predictor(pixels=pixels)["count"]
    walk.advance(1)
    return peak
