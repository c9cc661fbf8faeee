"""The decoder of proposed points, of which the confident ones are objects."""

from types import MappingProxyType

from pydantic import Field

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import Peaks
from scalecount.images.source import Pixels
from scalecount.papers.scalebench.decoders.located import (
    LocatorConstants,
    LocatorDecoder,
    whole_objects,
)


class ProposalConstants(LocatorConstants):
    threshold: float = Field(0.5, gt=0, lt=1)


class ProposalDecoder(LocatorDecoder[ProposalConstants]):
    CONSTANTS = ProposalConstants
    GRAPHS = MappingProxyType({GRAPH: ("scores", "points")})

    def locate(self, pixels: Pixels) -> Peaks:
        proposed = self.graphs[GRAPH](pixels=pixels)
        kept = proposed["scores"] > self.constants.threshold
        points, scores = proposed["points"][kept], proposed["scores"][kept]
        return whole_objects(points, scores, self.card.object_size_px)
