"""The decoder of a network that learnt which zoom to trust, and so can search a pyramid."""

import math
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import Peaks, find_peaks
from scalecount.counting.decoders.points import PeakDecoder
from scalecount.counting.decoders.pyramid.constants import PyramidConstants
from scalecount.counting.decoders.pyramid.doubts import doubts_about, signs_in
from scalecount.counting.decoders.pyramid.fusion import Prediction
from scalecount.counting.decoders.pyramid.gating import Gating
from scalecount.counting.decoders.pyramid.search import Search
from scalecount.counting.findings import Signs
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window


class Levels(NamedTuple):
    first_zoom: float
    gating: Gating | None = None
    """None if the first level is the only one."""


def _prevailing_octave(peaks: Peaks) -> float:
    """Whole peaks vote, and large ones count for more, since a closer look finds more clutter."""
    weights = peaks["mass"].clip(max=1) ** 3 * peaks["size"]
    votes, edges = np.histogram(np.log2(peaks["size"]), 130, (0, 13), weights=weights)
    return edges[gaussian_filter1d(votes, 3).argmax()] + 0.05


class PyramidDecoder(PeakDecoder[PyramidConstants, Levels]):
    CONSTANTS = PyramidConstants
    GRAPHS = MappingProxyType({GRAPH: Prediction._fields})
    SEARCHES_ZOOM = True
    REPORTS_MASS = False
    KNOWS_SIZES = True

    def prepare(self, task: Task) -> Levels:
        card, constants = self.card, self.constants
        if (zoom := self.known_zoom(task)) is None:
            return self._search_levels(task)
        # Seen from above, all objects need the same zoom, and they may be anywhere.
        if zoom < constants.costly_zoom or card.overhead:
            return Levels(zoom)
        # On the way to a zoom that is known to be needed, any trace of objects will do.
        first_zoom = zoom / 2 ** math.ceil(math.log2(zoom))
        return Levels(first_zoom, Gating(constants.gates[:1], card.aimed_size, 0, zoom))

    def _search_levels(self, task: Task) -> Levels:
        card, constants = self.card, self.constants
        shorter, longer = sorted((task.source.width, task.source.height))
        first_zoom = 2.0 ** -max(math.floor(math.log2(shorter / constants.smallest_view)), 0)
        if longer > constants.mosaic_side:
            first_zoom = max(first_zoom, constants.mosaic_zoom)
        size = card.object_size_px if shorter * longer <= constants.small_image else card.aimed_size
        thorough_zoom, last_zoom = (
            task.hint or constants.thorough_zoom,
            2 * constants.gates[-1].zoom,
        )
        return Levels(first_zoom, Gating(constants.gates, size, thorough_zoom, last_zoom))

    def scan(self, tiler: Tiler, levels: Levels) -> Peaks:
        predictor, (zoom, gating) = self.graphs[GRAPH], levels
        if gating:
            return Search(tiler, predictor, self.constants, gating).peaks(zoom)

        def find(tile: Window, seen: Window) -> Peaks:
            if (pixels := tiler.pixels(zoom, seen)) is None:
                return tiler.no_rows()
            amounts = Prediction.of(predictor, pixels).amounts(zoom)
            return find_peaks(amounts[:, *tile.slices(seen)], tile, zoom, self.constants)

        return tiler.one_level(zoom, find, threaded=self.threaded)

    def is_object(self, peaks: Peaks) -> NDArray[np.bool_]:
        """Not haze and, seen from above, not clutter: peaks of another size than most."""
        constants = self.constants
        is_solid = peaks["mass"] >= constants.faintest_peak
        if not self.card.overhead:
            return is_solid
        usual, octaves = _prevailing_octave(peaks[is_solid]), np.log2(peaks["size"])
        smallest, largest = usual - constants.smaller_octaves, usual + constants.larger_octaves
        return is_solid & (smallest < octaves) & (octaves < largest)

    def doubts(self, peaks: Peaks, dropped: Peaks) -> tuple[str, ...]:
        return doubts_about(peaks, dropped, self.card, self.constants)

    def signs(self, peaks: Peaks, dropped: Peaks) -> Signs:
        return signs_in(peaks, dropped, self.constants)

    def hint(self, rows: Peaks) -> float | None:
        """The last level that must run everywhere in a scene like this one."""
        sizes = rows["size"][rows["mass"] > self.constants.clear_peak]
        if not len(sizes):
            return None
        needed = 2.0 ** round(math.log2(self.card.aimed_size / sizes.min()))
        return min(needed, self.constants.thorough_zoom)
