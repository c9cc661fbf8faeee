"""A stand-in model that outlines red blobs exactly."""

import numpy as np
import shapely
from drawing import disc_counter
from scipy import ndimage

from scalecount.counter import Counter
from scalecount.counting.decoders.decoder import Constants, Decoder
from scalecount.counting.findings import Finding
from scalecount.detections import Detections

_TURNS = np.exp(2j * np.pi * np.arange(64) / 64)


class GrainDecoder(Decoder):
    """A blob's outline is the ellipse that fills its box."""

    CONSTANTS = Constants
    ROW = np.dtype([("box", "f4", 4)])

    def prepare(self, task):
        return None

    def scan(self, tiler, plan):
        def find(tile, window):
            if (pixels := tiler.pixels(1, window)) is None:
                return tiler.no_rows()
            blobs = ndimage.label(pixels[..., 0].astype(int) - pixels[..., 1] > 55)[0]
            boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(blobs)]
            rows = np.zeros(len(boxes), self.ROW)
            rows["box"] = np.reshape(boxes, (-1, 4)) + [window.left, window.top] * 2
            return rows[tile.holds(rows["box"].reshape(-1, 2, 2).mean(axis=1))]

        return tiler.one_level(1, find)

    def finish(self, task, rows):
        low, high = np.split(np.unique(rows["box"].astype(float), axis=0), 2, axis=1)
        points, sides = (low + high) / 2, high - low
        rings = points[:, None] + sides[:, None] / 2 * np.c_[_TURNS.real, _TURNS.imag]
        table = Detections.at(points, sides.max(axis=1), np.ones(len(points)), sides)
        table = Detections(**vars(table) | {"outlines": shapely.polygons(rings)})
        table = table[task.counts(points)]
        return [Finding("grains", len(table), table, np.ones(len(table)), table.points)]


def grain_counter():
    card = disc_counter().card.model_copy(update={"object": "grains", "constants": {}})
    return Counter(GrainDecoder(card, {}))
