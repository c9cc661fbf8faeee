"""The decoder of a mask, in which each object is a blob of its own."""

from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import ndimage

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import PEAK, PeakConstants, Peaks
from scalecount.counting.decoders.points import PeakDecoder, Placed
from scalecount.counting.predictor import Grid
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window


class MaskConstants(PeakConstants):
    multiple: int = Field(32, ge=1, le=256)
    """The network takes sides that are multiples of this."""
    mask_threshold: float = Field(0.5, gt=0, lt=1)
    smallest_component: int = Field(3, ge=1)
    """In pixels."""


def components(confidence: Grid, constants: MaskConstants) -> Peaks:
    """One object for each 4-connected part of a thresholded map, in the map's pixels."""
    labels, count = ndimage.label(confidence >= constants.mask_threshold)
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
    return peaks[areas >= constants.smallest_component]


class MaskDecoder(PeakDecoder[MaskConstants, float]):
    CONSTANTS = MaskConstants
    GRAPHS = MappingProxyType({GRAPH: ("mask",)})
    FITS_SCORES = False
    KNOWS_SIZES = True

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or 1

    def scan(self, tiler: Tiler, zoom: float) -> Peaks:
        def find(tile: Window, seen: Window) -> Peaks:
            if (pixels := tiler.pixels(zoom, seen)) is None:
                return tiler.no_rows()
            extra = [(0, -side % self.constants.multiple) for side in pixels.shape[:2]]
            mask = self.graphs[GRAPH](pixels=np.pad(pixels, [*extra, (0, 0)], "edge"))["mask"][0]
            peaks = components(mask, self.constants)
            centres = peaks["centre"] + seen[:2]
            peaks["centre"], peaks["size"] = centres / zoom, peaks["size"] / zoom
            return peaks[tile.holds(centres)]

        return tiler.one_level(zoom, find)

    def scores(self, placed: Placed) -> NDArray[np.float64]:
        return placed.confidences
