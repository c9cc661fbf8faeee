"""The decoder of a network that sees the whole image as a square, and gives only a number."""

from types import MappingProxyType

import numpy as np

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.decoder import Constants, Decoder
from scalecount.counting.findings import Finding, Rows
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.images.source import is_blank


class ScalarDecoder(Decoder[Constants, int]):
    CONSTANTS = Constants
    GRAPHS = MappingProxyType({GRAPH: ("count",)})
    ROW = np.dtype([("count", "f8")])
    LOCATES = False

    def prepare(self, task: Task) -> int:
        self.known_zoom(task)  # It cannot use a size, but a senseless one is still refused.
        return self.card.side or self.constants.tile

    def scan(self, tiler: Tiler, side: int) -> Rows:
        source, rows = tiler.source, np.zeros(1, self.ROW)
        if tiler.schedule.owns(tiler.extent(1), 1):
            pixels = source.read((0, 0, source.width, source.height), (side, side))
            if not is_blank(pixels):
                rows["count"] = self.graphs[GRAPH](pixels=pixels)["count"]
        tiler.schedule.advance(1)
        return rows

    def finish(self, task: Task, rows: Rows) -> list[Finding]:
        count, nowhere = float(rows["count"].sum()), np.zeros((1, 2))
        return [Finding(self.card.object, round(count), None, np.array([count]), nowhere, count)]
