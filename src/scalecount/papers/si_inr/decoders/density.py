"""The decoder of a density map, at one zoom."""

from types import MappingProxyType

from scalecount.counting.card import GRAPH
from scalecount.counting.decoders.peaks import PeakConstants, Peaks, all_peaks
from scalecount.counting.decoders.points import PeakDecoder
from scalecount.counting.predictor import Grid
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.images.source import Pixels


class DensityDecoder(PeakDecoder[PeakConstants, float]):
    CONSTANTS = PeakConstants
    GRAPHS = MappingProxyType({GRAPH: ("density",)})

    def density_of(self, pixels: Pixels) -> Grid:
        return self.graphs[GRAPH](pixels=pixels)["density"]

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or self.card.usual_zoom(task.source.width, task.source.height)

    def scan(self, tiler: Tiler, zoom: float) -> Peaks:
        def find(tile: Window, seen: Window) -> Peaks:
            if (pixels := tiler.pixels(zoom, seen)) is None:
                return tiler.no_rows()
            density = self.density_of(pixels)[0][tile.slices(seen)]
            return all_peaks(density, tile, zoom, self.card.object_size_px, self.constants)

        return tiler.one_level(zoom, find)
