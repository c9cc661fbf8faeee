"""An audit's files: the plots as they were when it started, and what a person found in them."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import Field, NonNegativeInt

from scalecount.detections import Detections
from scalecount.labels.saved import Coordinate, ImageDigest, Name, SavedPoint, StoredPart
from scalecount.review.merging import places
from scalecount.survey.plots import Plot

Ring = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=4)]
Seed = Annotated[int, Field(ge=0, lt=2**53)]


class SavedPlot(StoredPart):
    image: str
    parts: list[Annotated[list[Ring], Field(min_length=1)]] = Field(min_length=1)
    """Each is an outer ring, followed by those of its holes."""
    points: list[SavedPoint]

    @classmethod
    def of(cls, plot: Plot) -> Self:
        parts = [
            [shapely.get_coordinates(ring).round(4).tolist() for ring in shapely.get_rings(part)]
            for part in shapely.get_parts(plot.polygon)
        ]
        things = plot.things
        table = np.c_[things.points.round(2), things.sizes.round(2), things.scores.round(3)]
        points = [
            SavedPoint(x=x, y=y, size=size if size > 0 else None, score=score)
            for x, y, size, score in table.tolist()
        ]
        return cls(image=str(plot.input), parts=parts, points=points)

    def as_plot(self) -> Plot:
        polygon = shapely.MultiPolygon([(outer, holes) for outer, *holes in self.parts])
        sizes = [point.size or np.nan for point in self.points]
        scores = [point.score or 0 for point in self.points]
        return Plot(self.image, None, polygon, Detections.at(places(self.points), sizes, scores))


class SampledImage(StoredPart):
    size: tuple[int, int]
    digest: ImageDigest
    beyond: list[tuple[Coordinate, Coordinate]]
    """The things close to its plots that belong to those of other images."""


class SavedSample(StoredPart):
    """It never changes."""

    format_version: int = 1
    id: str
    """Tells it from an earlier sample of the object."""
    object: Name
    merged: list[str]
    """The ids of the objects that had been merged into this one."""
    seed: Seed
    overlap: bool | None
    added_up: NonNegativeInt
    """How many of the images had no known place among the others."""
    zones: str | None
    """A digest of the zones that it is limited to."""
    images: dict[str, SampledImage | None]
    """All of the folder's. None for one that has no plots."""
    left_out: list[str]
    """The images that could not be read or counted."""
    doubts: list[str]
    was_corrected: bool
    """Whether a person had changed the model's points."""
    plots: list[SavedPlot]
    """In the order in which they are checked."""

    @cached_property
    def drawn(self) -> tuple[Plot, ...]:
        return tuple(plot.as_plot() for plot in self.plots)


class PlotCheck(StoredPart):
    points: list[SavedPoint]
    """One for each thing that is truly there."""
    wrong: NonNegativeInt
    """How many of the plot's first points mark nothing."""


class Checks(StoredPart):
    format_version: int = 1
    sample: str
    plots: list[PlotCheck] = Field(default_factory=list)
    """From the sample's first plot on."""
