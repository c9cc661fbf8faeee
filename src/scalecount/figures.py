"""Counts with their intervals: of one name in a picture, and in each of its zones."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import Source
from scalecount.tracked import Dwell, Tracked
from scalecount.units import Density

if TYPE_CHECKING:
    from shapely import Geometry


DensitySampler = Callable[[Source, tuple[int, int]], NDArray[np.float32]]
"""Gives an image's density on a (height, width) grid, in no fixed unit."""


class Margin(NamedTuple):
    """Half the width of a 90% interval, in its two parts."""

    independent: float = 0
    """From errors that differ from place to place, and so partly cancel in a sum."""
    shared: float = 0
    """From errors with one cause, such as unfamiliar light, which do not."""

    @classmethod
    def of_sum(cls, margins: Iterable["Margin"]) -> "Margin":
        parts = np.array(list(margins)).reshape(-1, 2)
        return cls(float(np.linalg.norm(parts[:, 0])), float(parts[:, 1].sum()))

    def part(self, share: float) -> "Margin":
        """Of a share of the count. The parts of a whole give it back in `of_sum`."""
        return Margin(self.independent * share**0.5, self.shared * share)

    def around(self, count: int) -> tuple[int, int]:
        half = round(math.hypot(*self))
        return max(0, count - half), count + half


@dataclass(frozen=True)
class ZoneCount:
    count: int | None
    """None if the image shows nothing of the zone."""
    share_shown: float
    """Nodata and transparency show nothing."""
    outline: "Geometry" = field(repr=False, compare=False)
    """The part that is on the image, in its pixels."""
    margin: Margin
    hectares: float
    """Of the ground that is shown; 0 if that is not known."""
    on_map: "Geometry | None" = field(default=None, repr=False, compare=False)
    """The whole zone in the image's CRS, where it has one."""
    dwell: Dwell | None = field(default=None, repr=False)
    """In a video whose things are tracked, up to this frame."""

    @property
    def entries(self) -> int | None:
        return self.dwell.entries if self.dwell else None

    @property
    def mean_dwell(self) -> float | None:
        """In seconds; None before the first entry."""
        return round(self.dwell.seconds / self.entries, 2) if self.dwell and self.entries else None

    @property
    def longest_dwell(self) -> float | None:
        return round(self.dwell.longest, 2) if self.dwell and self.entries else None

    @property
    def covered(self) -> float:
        return round(self.share_shown, 3)

    @property
    def interval(self) -> tuple[int, int] | None:
        return None if self.count is None else self.margin.around(self.count)

    @property
    def per_hectare(self) -> float | None:
        """None without a ground scale."""
        return self.count / self.hectares if self.hectares and self.count is not None else None

    def plus(self, other: "ZoneCount") -> "ZoneCount":
        """With the objects of another count of this zone."""
        counts = [each.count for each in (self, other) if each.count is not None]
        margin = Margin.of_sum([self.margin, other.margin])
        return replace(self, count=sum(counts) if counts else None, margin=margin)

    def shortfall(self) -> str:
        """Words to put after its name, if much of it was not seen."""
        if self.count is None:
            return " (not covered)"
        return f" ({self.covered:.0%} covered)" if self.covered <= 0.98 else ""

    def summary(self) -> dict[str, Any]:
        keys = ["count", "interval", "per_hectare", "covered"]
        keys += ["entries", "mean_dwell", "longest_dwell"] if self.dwell else []
        line = {key: getattr(self, key) for key in keys}
        return line | Density.fields(self.count, self.hectares)


@dataclass(frozen=True)
class ClassCount:
    """The figures for the objects of one name."""

    name: str
    count: int
    margin: Margin
    zones: Mapping[str, ZoneCount] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    located: bool = True
    """False from a model that gives only a number."""
    unrounded: float | None = None
    """The network's own sum, where that is what its paper scores."""
    sample_density: DensitySampler | None = None
    """From a model with a continuous density."""
    tracked: Tracked | None = None
    lacks_outlines: bool = False
    """Whether its model draws none, although another in the same table may."""
