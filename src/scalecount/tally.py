"""What was counted in one picture, as plain data: all that stages and writers need to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from scalecount.density import checked_grid, spread_points
from scalecount.detections import Detections
from scalecount.errors import UsageError
from scalecount.figures import ClassCount, Margin, ZoneCount
from scalecount.measurements import Measurements, Outlines, SizeDistribution, cut_by_border
from scalecount.tracked import Tracked
from scalecount.units import Density
from scalecount.view import View

if TYPE_CHECKING:
    from rasterio.crs import CRS


@dataclass(frozen=True, eq=False, repr=False)
class Tally:
    view: View
    detections: Detections
    """Their `class_ids` point into `classes`."""
    classes: tuple[ClassCount, ...]
    share: "Tally | None" = None
    """If it overlaps other pictures, the things and the ground that a total takes from it."""

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> Self:
        """Several counts of one picture, as one."""
        tables, classes = [], list[ClassCount]()
        for each in tallies:
            class_ids = each.detections.class_ids + len(classes)
            tables.append(replace(each.detections, class_ids=class_ids))
            classes += each.classes
        share = Tally.joined([each.once for each in tallies]) if tallies[0].share else None
        return cls(tallies[0].view, Detections.joined(tables), tuple(classes), share)

    @property
    def once(self) -> "Tally":
        """What it adds to a total in which each thing is counted once."""
        return self.share or self

    @property
    def by_object(self) -> dict[str, Self]:
        """A result for each name. With a single name, that is this result."""
        if len(self.classes) == 1:
            return {self.object: self}
        parts, shares = {}, self.share.by_object if self.share else {}
        for class_id, counted in enumerate(self.classes):
            own = self.detections[self.detections.class_ids == class_id]
            own = replace(own, class_ids=np.zeros_like(own.class_ids))
            are_missing = own.outlines is not None and len(own) and not any(own.outlines)
            if counted.lacks_outlines or are_missing:
                own = replace(own, outlines=None, cut=None)
            parts[counted.name] = replace(
                self, detections=own, classes=(counted,), share=shares.get(counted.name)
            )
        return parts

    def without_pixels(self) -> Self:
        """For keeping: if the image can be read again, it need not stay in memory."""
        return replace(self, view=replace(self.view, held=None)) if self.view.reopen else self

    def with_doubts(self, doubts: Sequence[str]) -> Self:
        classes = tuple(replace(each, doubts=(*each.doubts, *doubts)) for each in self.classes)
        return replace(self, classes=classes)

    @property
    def object(self) -> str:
        """What was counted."""
        return ", ".join(each.name for each in self.classes)

    @property
    def count(self) -> int:
        return sum(each.count for each in self.classes)

    @property
    def margin(self) -> Margin:
        return Margin.of_sum(each.margin for each in self.classes)

    @property
    def interval(self) -> tuple[int, int]:
        """Lowest and highest likely count: it should hold the truth 9 times in 10."""
        return self.margin.around(self.count)

    @property
    def doubts(self) -> tuple[str, ...]:
        """Reasons not to trust this count, each with what to try."""
        return tuple(dict.fromkeys(doubt for each in self.classes for doubt in each.doubts))

    @cached_property
    def zones(self) -> Mapping[str, ZoneCount]:
        zones = self.classes[0].zones
        for other in self.classes[1:]:
            zones = {name: zone.plus(other.zones[name]) for name, zone in zones.items()}
        if tracked := self.tracked:
            return {name: replace(z, dwell=tracked.dwell.get(name)) for name, z in zones.items()}
        return zones

    @cached_property
    def tracked(self) -> Tracked | None:
        """Of all its names together."""
        parts = [each.tracked for each in self.classes if each.tracked]
        return reduce(Tracked.plus, parts) if parts else None

    @property
    def unique(self) -> int | None:
        """How many different things the video has shown so far; None unless they are tracked."""
        return self.tracked.unique if self.tracked else None

    @property
    def crossings(self) -> Mapping[str, tuple[int, int]]:
        """For each line, how many things have crossed it so far: in, and out."""
        return self.tracked.crossings if self.tracked else {}

    @property
    def per_hectare(self) -> float | None:
        """None unless the count was given a resolution, or its TIFF is calibrated."""
        return self.count / self.view.hectares if self.view.hectares else None

    @property
    def is_located(self) -> bool:
        return all(each.located for each in self.classes)

    def _located(self) -> Detections:
        if not self.is_located:
            raise UsageError("this model gives only a number, and no points or density")
        return self.detections

    @property
    def points(self) -> NDArray[np.float64]:
        """(N, 2) as (x, y), in the upright image's pixels, from its top-left corner."""
        return self._located().points

    @property
    def sizes(self) -> NDArray[np.float64]:
        """(N,) in pixels; NaN where the model cannot tell."""
        return self._located().sizes

    @property
    def scores(self) -> NDArray[np.float64]:
        """(N,) chances, in 0..1, that each point marks a real object."""
        return self._located().scores

    @property
    def boxes(self) -> NDArray[np.float64]:
        """(N, 4) left, top, right, bottom, within the image; squares where only a size is known."""
        return self._located().boxes.clip(0, self.shape[::-1] * 2)

    @property
    def outlines(self) -> Outlines | None:
        """(N,) Shapely polygons in pixels; None if the model draws none."""
        return self.detections.outlines

    @cached_property
    def measurements(self) -> Measurements | None:
        """Of the outlines, in pixels; None without them."""
        outlines = self.outlines
        return None if outlines is None else Measurements.of(outlines, self.view.pixel_aspect)

    @property
    def cut(self) -> NDArray[np.bool_] | None:
        """(N,) whether the border or nodata cuts each outline; None without outlines."""
        if self.outlines is None:
            return None
        known = self.detections.cut
        return cut_by_border(self.outlines, self.shape) if known is None else known

    @cached_property
    def size_distribution(self) -> SizeDistribution | None:
        """Of the outlines that are not `cut`; None without outlines."""
        if self.outlines is None or (cut := self.cut) is None:
            return None
        return SizeDistribution.of(self.outlines, cut, self.view.metres_per_pixel)

    @property
    def ids(self) -> NDArray[np.int64] | None:
        """(N,) equal for one thing in several photos or frames; None if nothing linked them."""
        return self.detections.ids

    @property
    def crs(self) -> "CRS | None":
        return self.view.georeference.crs if self.view.georeference else None

    @property
    def map_points(self) -> NDArray[np.float64] | None:
        """(N, 2) in `crs`; None without georeferencing."""
        return self.view.georeference.to_map(self.points) if self.view.georeference else None

    @property
    def shape(self) -> tuple[int, int]:
        return self.view.shape

    @property
    def input(self) -> str | None:
        return self.view.input

    @property
    def page(self) -> int | None:
        return self.view.page

    @property
    def frame(self) -> int | None:
        return self.view.frame

    @property
    def time(self) -> float | None:
        return self.view.time

    @property
    def clock(self) -> datetime | None:
        return self.view.clock

    def density(self, shape: tuple[int, int] | None = None) -> NDArray[np.float32]:
        """Objects per cell, on a (height, width) grid over the whole image. It sums to the count.

        The default grid is the image's pixels. A model with a continuous density is asked for it
        at each cell; for any other, it is drawn from the points.
        """
        shape = checked_grid(self.shape if shape is None else shape)
        if len(self.classes) == 1 and (sample := self.classes[0].sample_density):
            asked = sample(self.view.open(), shape)
            if total := asked.sum():
                return np.asarray(asked * (self.count / total), np.float32)
        return spread_points(self._located(), self.shape, shape)

    def summary(self) -> dict[str, Any]:
        """The command's JSON line."""
        line = {"input": self.input, "object": self.object, **self.view.place_in_file}
        line |= {"count": self.count, "interval": self.interval}
        if hectares := self.view.hectares:
            line |= {"per_hectare": self.per_hectare, **Density.fields(self.count, hectares)}
        if sizes := self.size_distribution:
            line |= sizes.summary()
        if self.tracked:
            line |= {"clock": self.view.clock_at(self.time or 0)} if self.clock else {}
            line |= {"unique": self.unique, "crossings": dict(self.crossings)}
        zones = {name: zone.summary() for name, zone in self.zones.items()}
        return line | {"zones": zones, "doubts": list(self.doubts)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.count} {self.object}, interval={self.interval})"
