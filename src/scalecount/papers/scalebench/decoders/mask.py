"""The decoder of a mask, in which each object is a blob of its own."""

from types import MappingProxyType

import numpy as np
from pydantic import Field
from scipy import ndimage

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import Peaks
from scalecount.counting.predictor import Grid
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.images.source import Pixels
from scalecount.papers.scalebench.decoders.located import (
    LocatorConstants,
    LocatorDecoder,
    whole_objects,
)


class MaskConstants(LocatorConstants):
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
    peaks = whole_objects(np.c_[x, y], mean, np.sqrt(areas))
    return peaks[areas >= constants.smallest_component]


class MaskDecoder(LocatorDecoder[MaskConstants]):
    CONSTANTS = MaskConstants
    GRAPHS = MappingProxyType({GRAPH: ("mask",)})
    KNOWS_SIZES = True

    def widened(self, pixels: Pixels, tiler: Tiler, zoom: float, seen: Window) -> Pixels:
        """Stored models were calibrated with their last row and column repeated."""
        extra = [(0, -side % self.constants.multiple) for side in pixels.shape[:2]]
        return np.pad(pixels, [*extra, (0, 0)], "edge")

    def locate(self, pixels: Pixels) -> Peaks:
        return components(self.graphs[GRAPH](pixels=pixels)["mask"][0], self.constants)
