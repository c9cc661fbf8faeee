"""The image, page or frame that was counted, and where it lies."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import InputError
from scalecount.georeference import Georeference
from scalecount.images.source import Source

if TYPE_CHECKING:
    from shapely import Geometry


class Footprint(NamedTuple):
    """Where a picture lies among the others of a survey."""

    plane: str | int
    """The name of a CRS, or the number of a group of photos that were matched."""
    corners: NDArray[np.float64]
    """(4, 2) on that plane, clockwise from the picture's top left."""


@dataclass(frozen=True, eq=False)
class View:
    """The image, page or frame that was counted, and where it lies."""

    shape: tuple[int, int]
    """Height and width of the upright image."""
    reopen: Callable[[], Source] | None = None
    """Reads it again from its file, if it has one."""
    held: Source | None = None
    """The image itself, while it is in memory."""
    georeference: Georeference | None = None
    input: str | None = None
    """The file's path; None for an image in memory."""
    page: int | None = None
    """From 1, in a file of several pages."""
    frame: int | None = None
    time: float | None = None
    """Seconds into the video."""
    clock: datetime | None = None
    """When the frame was taken, if that is known."""
    live: bool = False
    """Whether it is from a live source, so that it cannot be counted again."""
    in_sequence: bool = False
    """Whether its neighbours in the file show the same things, as frames and slices do."""
    area: "Geometry | None" = None
    """The part that was counted, in its pixels; None for all of it."""
    footprint: Footprint | None = None
    hectares: float = 0
    """Of the ground that was counted, if a resolution was given or calibrated."""
    resolution: float | None = None
    """Metres a pixel, as given or as calibrated, of an image without its own georeferencing."""
    pixel_aspect: float = 1
    """A pixel's true width over its height."""
    files: tuple[Path, ...] = ()
    """What was read to count it, which saving must not overwrite."""

    def open(self) -> Source:
        """The image, for outputs that show it."""
        if self.held is not None:
            return self.held
        assert self.reopen
        return self.reopen()

    @property
    def metres_per_pixel(self) -> float | None:
        """The side of a square with a pixel's true area; None if that is not known."""
        if self.resolution or not self.georeference:
            return self.resolution
        try:
            return self.georeference.metres_per_pixel
        except InputError:  # It lies outside its CRS, and can still be measured in pixels.
            return None

    @property
    def place_in_file(self) -> dict[str, Any]:
        """Its `frame` and `time`, or its `page`; nothing for a lone image."""
        if self.frame is not None:
            clock = {"clock": self.clock_at(self.time or 0)} if self.live else {}
            return {"frame": self.frame, "time": self.time, **clock}
        return {"page": self.page} if self.page else {}

    def clock_at(self, time: float) -> str | None:
        """In ISO 8601, the clock's time at so many seconds into its video."""
        if self.clock is None:
            return None
        moment = self.clock + timedelta(seconds=time - (self.time or 0))
        return moment.isoformat(timespec="milliseconds")
