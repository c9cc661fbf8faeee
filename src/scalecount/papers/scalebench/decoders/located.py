"""What the decoders share whose network locates each object itself, with a confidence."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from scalecount.counting.decoders.peaks import PEAK, PeakConstants, Peaks
from scalecount.counting.decoders.points import PeakDecoder, Placed
from scalecount.counting.request import Task
from scalecount.counting.tiling import Tiler
from scalecount.counting.windows import Window
from scalecount.images.source import Pixels, read_zoomed


class LocatorConstants(PeakConstants):
    multiple: int = Field(32, ge=1, le=1024)
    """The network takes sides that are multiples of this."""


LocatorTuning = TypeVar("LocatorTuning", bound=LocatorConstants)


def whole_objects(
    centres: NDArray[np.floating],
    confidences: NDArray[np.floating],
    sizes: NDArray[np.floating] | float,
) -> Peaks:
    """Peaks that each stand for exactly one object."""
    peaks = np.zeros(len(centres), PEAK)
    peaks["mass"] = peaks["variance"] = 1
    peaks["centre"], peaks["size"], peaks["confidence"] = centres, sizes, confidences
    return peaks


class LocatorDecoder(PeakDecoder[LocatorTuning, float]):
    """It counts at one zoom, which is its plan."""

    FITS_SCORES = False

    def locate(self, pixels: Pixels) -> Peaks:
        """The objects in a window, in its own pixels."""
        raise NotImplementedError

    def widened(self, pixels: Pixels, tiler: Tiler, zoom: float, seen: Window) -> Pixels:
        """The pixels of `seen`, with as many more of the image as make a size that is taken."""
        height, width = (side + -side % self.constants.multiple for side in pixels.shape[:2])
        window = seen.left, seen.top, seen.left + width, seen.top + height
        return pixels if window == seen else read_zoomed(tiler.source, zoom, window)

    def prepare(self, task: Task) -> float:
        return self.known_zoom(task) or 1

    def scan(self, tiler: Tiler, zoom: float) -> Peaks:
        def find(tile: Window, seen: Window) -> Peaks:
            if (pixels := tiler.pixels(zoom, seen)) is None:
                return tiler.no_rows()
            peaks = self.locate(self.widened(pixels, tiler, zoom, seen))
            # A point just beyond the image's top or left edge is an object on that edge.
            centres = (peaks["centre"] + seen[:2]).clip(min=0)
            peaks["centre"], peaks["size"] = centres / zoom, peaks["size"] / zoom
            return peaks[tile.holds(centres)]

        return tiler.one_level(zoom, find)

    def scores(self, placed: Placed) -> NDArray[np.float64]:
        return placed.confidences
