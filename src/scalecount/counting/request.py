"""What a user asks of a count, and that request laid on one image."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.object_size import ObjectSize
from scalecount.errors import UsageError
from scalecount.images.opening import ImageLike, open_image
from scalecount.images.source import Source
from scalecount.images.video import Frame

if TYPE_CHECKING:
    from shapely import Geometry

    from scalecount.counting.zones import Zone, Zones

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class CountRequest:
    """A user's choices for counting, checked once for any number of images."""

    size: ObjectSize | None = None
    zones: "Zones | None" = None
    bands: tuple[int, ...] | None = None
    every: float | None = None
    area: "Geometry | None" = None
    """Without zones, the part of the image to count, in its pixels."""

    @classmethod
    def of(
        cls,
        object_size: str | float | None = None,
        zones: PathLike | None = None,
        bands: Sequence[int] | None = None,
        every: float | None = None,
    ) -> "CountRequest":
        if bands is not None and (len(bands) not in (1, 3) or min(bands) < 1):
            raise UsageError("choose three bands (red, green, blue) or one, numbered from 1")
        if every is not None and not 0 < every < np.inf:
            raise UsageError("the time between frames must be a positive number of seconds")
        size = None if object_size is None else ObjectSize.parse(object_size)
        request = cls(size, None, tuple(bands) if bands else None, every)
        if zones is None:
            return request
        from scalecount.counting.zones import Zones

        return replace(request, zones=Zones.read(Path(zones)))

    def on(self, source: Source, path: Path | None) -> "Task":
        """The request laid on an open image, which came from `path` if from any file."""
        if not self.zones:
            return Task(source, path, self, self.area)
        return Task(source, path, self, *self.zones.on(source, str(path or "image")))

    def open(self, image: ImageLike) -> "Task":
        path = Path(image) if isinstance(image, str | os.PathLike) else None
        return self.on(open_image(image, self.bands), path)


@dataclass(frozen=True)
class Task:
    """One image or frame to count."""

    source: Source
    path: Path | None
    request: CountRequest
    area: "Geometry | None" = None
    """The part to count, in its pixels; None for all of it."""
    zones: Mapping[str, "Zone"] = field(default_factory=dict)
    frame: Frame | None = None
    hint: Any = None
    """What the decoder learnt about zoom from a frame shortly before this one."""

    @property
    def name(self) -> str:
        return str(self.path or "image")

    def clipped(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N, 2) points, moved onto the image if they are beyond its edge."""
        return points.clip(0, (self.source.width - 0.01, self.source.height - 0.01))

    def counts(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which (N, 2) points lie on valid pixels inside the area."""
        return self.source.holds(points) & inside(self.area, points)


def inside(area: "Geometry | None", points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points lie in an area; None is everywhere."""
    if area is None:
        return np.ones(len(points), bool)
    import shapely

    return np.asarray(shapely.intersects_xy(area, *points.T))
