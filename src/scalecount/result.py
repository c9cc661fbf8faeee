"""What counting returns."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import UsageError
from scalecount.georeference import Georeference

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from pandas import DataFrame
    from rasterio.crs import CRS
    from shapely import Geometry

    from scalecount.images.source import Source

MOST_DENSITY_CELLS = 250_000_000


class Margin(NamedTuple):
    """Half the width of a 90% interval, in its two parts."""

    independent: float
    """From errors that differ from place to place, and so partly cancel in a sum."""
    shared: float
    """From errors with one cause, such as unfamiliar light, which do not."""

    @classmethod
    def of_sum(cls, margins: Iterable["Margin"]) -> "Margin":
        parts = np.array(list(margins)).reshape(-1, 2)
        return cls(float(np.linalg.norm(parts[:, 0])), float(parts[:, 1].sum()))

    def around(self, count: int) -> tuple[int, int]:
        half = round(math.hypot(*self))
        return max(0, count - half), count + half


@dataclass(frozen=True)
class ZoneCount:
    count: int
    covered: float
    """The share of the zone that the image shows; nodata and transparency show nothing."""
    outline: "Geometry" = field(repr=False, compare=False)
    """The part that is on the image, in its pixels."""
    margin: Margin
    hectares: float
    """Of the ground that is shown; 0 if that is not known."""
    on_map: "Geometry | None" = field(default=None, repr=False, compare=False)
    """The whole zone in the image's CRS, where it has one."""

    @property
    def interval(self) -> tuple[int, int]:
        return self.margin.around(self.count)

    @property
    def per_hectare(self) -> float | None:
        """None without a ground scale."""
        return self.count / self.hectares if self.hectares else None

    def plus(self, others: Sequence["ZoneCount"]) -> "ZoneCount":
        """With other objects on the same ground."""
        count = self.count + sum(other.count for other in others)
        margin = Margin.of_sum(each.margin for each in (self, *others))
        return replace(self, count=count, margin=margin)

    def shortfall(self) -> str:
        """Words to put after its name, if much of it was not seen."""
        if self.covered > 0.98:
            return ""
        return f" ({self.covered:.0%} covered)" if self.covered else " (not covered)"


class Located(NamedTuple):
    points: NDArray[np.float64]
    sizes: NDArray[np.float64]
    scores: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The objects in one image or frame. Results come from counting; do not build them."""

    count: int
    located: Located | None
    """None from a model that gives only a number."""
    shape: tuple[int, int]
    """Height and width of the upright image."""
    object: str
    """What the model counts."""
    margin: Margin
    open_source: Callable[[], "Source"]
    """Gives the image again, for outputs that show it."""
    georeference: Georeference | None = None
    files: tuple[Path, ...] = ()
    """What was read to make it, which saving must not overwrite."""
    unrounded: float | None = None
    """The network's own sum, where that is what its paper scores."""
    sample_density: Callable[["Source", tuple[int, int]], NDArray[np.float32]] | None = None
    """Gives the image's density on a grid, from a model with a continuous one."""
    zones: Mapping[str, ZoneCount] = field(default_factory=dict)
    input: str | None = None
    """The file's path; None for an image in memory."""
    frame: int | None = None
    time: float | None = None
    """Seconds into the video."""
    page: int | None = None
    """From 1, in a file of several pages."""
    doubts: tuple[str, ...] = ()
    """Reasons not to trust this count, each with what to try."""
    hectares: float = 0
    """Of the ground that was counted, if a resolution was given."""
    parts: tuple["Result", ...] = ()
    """If objects of several names were counted, the result for each."""

    @classmethod
    def joined(cls, results: Sequence["Result"]) -> "Result":
        """The results for several names in one image, as one."""
        first, *others = parts = [part for each in results for part in each.by_object.values()]
        if not others:
            return first
        located = [part.located for part in parts if part.located]
        columns = [np.concatenate(column) for column in zip(*located, strict=True)]
        return replace(
            first,
            count=sum(part.count for part in parts),
            located=Located(*columns) if len(located) == len(parts) else None,
            object=", ".join(part.object for part in parts),
            margin=Margin.of_sum(part.margin for part in parts),
            unrounded=None,
            sample_density=None,
            zones={
                name: zone.plus([other.zones[name] for other in others])
                for name, zone in first.zones.items()
            },
            doubts=tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts)),
            parts=tuple(parts),
        )

    @property
    def by_object(self) -> dict[str, "Result"]:
        """A result for each name. With a single name, that is this result."""
        return {part.object: part for part in self.parts or (self,)}

    def _objects(self) -> Located:
        if self.located is None:
            raise UsageError("this model gives only a number, and no points or density")
        return self.located

    @property
    def points(self) -> NDArray[np.float64]:
        """(N, 2) as (x, y), in the upright image's pixels, from its top-left corner."""
        return self._objects().points

    @property
    def sizes(self) -> NDArray[np.float64]:
        """(N,) in pixels; NaN where the model cannot tell."""
        return self._objects().sizes

    @property
    def scores(self) -> NDArray[np.float64]:
        """(N,) chances, in 0..1, that each point marks a real object."""
        return self._objects().scores

    @property
    def interval(self) -> tuple[int, int]:
        """Lowest and highest likely count: it should hold the truth 9 times in 10."""
        return self.margin.around(self.count)

    @property
    def per_hectare(self) -> float | None:
        """None unless the count was given a resolution."""
        return self.count / self.hectares if self.hectares else None

    @property
    def crs(self) -> "CRS | None":
        return self.georeference.crs if self.georeference else None

    @property
    def map_points(self) -> NDArray[np.float64] | None:
        """(N, 2) in `crs`; None without georeferencing."""
        return self.georeference.to_map(self.points) if self.georeference else None

    def density(self, shape: tuple[int, int] | None = None) -> NDArray[np.float32]:
        """Objects per cell, on a (height, width) grid over the whole image. It sums to the count.

        Each object is a Gaussian a third of its size wide, integrated over the cells, so a
        coarse grid is the block sum of a fine one. The default grid is the image's pixels.
        A model with a continuous density is asked for it at each cell instead.
        """
        from scipy.special import ndtr

        shape = self.shape if shape is None else shape
        if np.shape(shape) != (2,) or not all(isinstance(n, Integral) and n > 0 for n in shape):
            raise UsageError(f"a density's shape is (height, width) in whole cells, not {shape}")
        if int(shape[0]) * int(shape[1]) > MOST_DENSITY_CELLS:
            raise UsageError(f"a density holds at most {MOST_DENSITY_CELLS:,} cells")
        if self.sample_density:
            asked = self.sample_density(self.open_source(), shape)
            if total := asked.sum():
                return np.asarray(asked * (self.count / total), np.float32)

        def spread(centre: float, sigma: float, axis: int) -> tuple[slice, NDArray[np.float64]]:
            cell = self.shape[axis] / shape[axis]
            first = max(0, math.floor((centre - 4 * sigma) / cell))
            last = min(shape[axis], math.ceil((centre + 4 * sigma) / cell))
            masses = np.diff(ndtr((np.arange(first, last + 1) * cell - centre) / sigma))
            return slice(first, last), masses / masses.sum()

        grid = np.zeros(shape, np.float32)
        for (x, y), sigma in zip(self.points, np.fmax(self.sizes / 3, 1), strict=True):
            (rows, down), (columns, across) = spread(y, sigma, 0), spread(x, sigma, 1)
            grid[rows, columns] += np.outer(down, across)
        return grid

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result in the format that the extension names."""
        from scalecount.outputs.saving import save_result

        save_result(self, Path(path))

    def to_pandas(self) -> "DataFrame":
        """A row for each point, with the columns of the CSV output."""
        from scalecount.outputs.notebook import to_pandas

        return to_pandas(self)

    def to_geopandas(self) -> "GeoDataFrame":
        """As `to_pandas`, with a geometry in `crs`, or in pixels without georeferencing."""
        from scalecount.outputs.notebook import to_geopandas

        return to_geopandas(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the image, points and zones in pixel coordinates, and return the Matplotlib axes."""
        from scalecount.outputs.notebook import plot

        return plot(self, ax)

    def _repr_png_(self) -> bytes | None:
        from scalecount.outputs.notebook import picture

        return picture(self)

    @property
    def place_in_file(self) -> dict[str, Any]:
        """Its `frame` and `time`, or its `page`; nothing for a lone image."""
        if self.frame is not None:
            return {"frame": self.frame, "time": self.time}
        return {"page": self.page} if self.page else {}

    def summary(self) -> dict[str, Any]:
        """The command's JSON line."""
        line: dict[str, Any] = {"input": self.input, "object": self.object}
        line |= self.place_in_file
        zones = {
            name: {
                key: getattr(zone, key) for key in ("count", "interval", "per_hectare", "covered")
            }
            for name, zone in self.zones.items()
        }
        line |= {"count": self.count, "interval": self.interval}
        line |= {"per_hectare": self.per_hectare} if self.hectares else {}
        return line | {"zones": zones, "doubts": list(self.doubts)}

    def __repr__(self) -> str:
        return f"Result({self.count} {self.object}, interval={self.interval})"
