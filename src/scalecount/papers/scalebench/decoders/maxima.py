"""The decoder of a heat map, in which each object is a local maximum of about 1."""

from types import MappingProxyType

import numpy as np
from pydantic import Field
from scipy import ndimage

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import Peaks
from scalecount.counting.predictor import Grid
from scalecount.images.source import Pixels
from scalecount.papers.scalebench.decoders.located import (
    LocatorConstants,
    LocatorDecoder,
    whole_objects,
)


class MaximaConstants(LocatorConstants):
    region: int = Field(33, ge=3, le=255)
    """The side of the square around a maximum in which it is compared with the highest."""
    threshold: float = Field(0.15, gt=0, lt=1)
    """A maximum must pass this, and this share of the highest in its region..."""
    highest_threshold: float = Field(0.3, gt=0)
    """...unless it passes this."""


def local_maxima(heat: Grid, size: float, constants: MaximaConstants) -> Peaks:
    least = constants.threshold * ndimage.maximum_filter(heat, constants.region)
    least = least.clip(constants.threshold, constants.highest_threshold)
    is_maximum = (heat == ndimage.maximum_filter(heat, 3)) & (heat > least)
    # Equal neighbours are one maximum.
    labels = ndimage.label(is_maximum, np.ones((3, 3)))[0][is_maximum]
    rows, columns = np.argwhere(is_maximum)[np.unique(labels, return_index=True)[1]].T
    return whole_objects(np.c_[columns, rows] + 0.5, heat[rows, columns].clip(max=1), size)


class MaximaDecoder(LocatorDecoder[MaximaConstants]):
    CONSTANTS = MaximaConstants
    GRAPHS = MappingProxyType({GRAPH: ("heat",)})

    def locate(self, pixels: Pixels) -> Peaks:
        heat = self.graphs[GRAPH](pixels=pixels)["heat"][0]
        return local_maxima(heat, self.card.object_size_px, self.constants)
