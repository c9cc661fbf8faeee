"""What every label format is read into."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.images.source import Box
from scalecount.labels.outlines import polygon, united, within_image
from scalecount.measurements import Outlines

if TYPE_CHECKING:
    from shapely import Geometry

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def _placed(corners: NDArray[np.float64], x: float, y: float, degrees: float) -> "Geometry | None":
    """The polygon of corners about (0, 0), turned clockwise and moved to (x, y)."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon(corners @ [(cos, sin), (-sin, cos)] + (x, y))


class Mark(NamedTuple):
    """One labelled object: its centre, the sides of its box if it has one, and its class."""

    x: float
    y: float
    width: float = math.nan
    height: float = math.nan
    kind: str = ""
    score: float = math.nan
    bounds: Box | None = None
    """The axis-aligned box as the file has it, where the centre and the sides do not tell."""
    shape: "Geometry | None" = None
    """Its outline; None for a point or an upright box."""

    @classmethod
    def box(cls, x0: float, y0: float, x1: float, y1: float, kind: str = "") -> "Mark":
        bounds = (x0, y0, x1, y1)
        return cls((x0 + x1) / 2, (y0 + y1) / 2, abs(x1 - x0), abs(y1 - y0), kind, bounds=bounds)

    @classmethod
    def turned(
        cls, x: float, y: float, width: float, height: float, degrees: float, kind: str = ""
    ) -> "Mark":
        """A box that is turned about its centre."""
        cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
        across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
        bounds = (x - across, y - down, x + across, y + down)
        shape = _placed(_SQUARE * (width, height), x, y, degrees) if degrees else None
        return cls(x, y, width, height, kind, bounds=bounds, shape=shape)

    @classmethod
    def ellipse(
        cls, x: float, y: float, radius_x: float, radius_y: float, degrees: float, kind: str = ""
    ) -> "Mark":
        """An ellipse that is turned about its centre."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        across = math.hypot(radius_x * cos, radius_y * sin)
        down = math.hypot(radius_x * sin, radius_y * cos)
        bounds = (x - across, y - down, x + across, y + down)
        shape = _placed(_CIRCLE * (radius_x, radius_y), x, y, degrees)
        return cls(x, y, 2 * radius_x, 2 * radius_y, kind, bounds=bounds, shape=shape)

    @classmethod
    def outline(cls, corners: ArrayLike, kind: str = "") -> "Mark":
        """A polygon or turned box, with the centre and sides of the least rectangle around it."""
        import shapely

        xy = np.asarray(corners, np.float64).reshape(-1, 2)
        if not len(xy) or not np.isfinite(xy).all():
            raise ValueError("an outline has no corners, or ones that are not numbers")
        around = shapely.oriented_envelope(shapely.multipoints(xy))
        sides = np.linalg.norm(np.diff(shapely.get_coordinates(around), axis=0), axis=1)
        width, height = sides[:2] if len(sides) > 1 else (0, 0)
        bounds = (*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist())
        centre = around.centroid
        return cls(centre.x, centre.y, width, height, kind, bounds=bounds, shape=polygon(xy))

    @classmethod
    def around(cls, parts: Sequence["Mark"]) -> "Mark":
        """One object that was drawn in parts, of the largest part's class.

        Points count only where there is nothing else, and then give a point amid them.
        """
        boxed = [part for part in parts if part.aligned_box()]
        if len(boxed) == 1:
            return boxed[0]
        edges = [part.aligned_box() or part[:2] for part in boxed or parts]
        corners = np.array(edges).reshape(-1, 2)
        (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0)
        if not boxed:
            return cls((x0 + x1) / 2, (y0 + y1) / 2, kind=parts[0].kind)
        kind = max(boxed, key=lambda part: part.width * part.height).kind
        return cls.box(x0, y0, x1, y1, kind)._replace(shape=united(part.shape for part in boxed))

    def aligned_box(self) -> Box | None:
        """The axis-aligned box around the object; None for a bare point."""
        if self.bounds or math.isnan(self.width):
            return self.bounds
        across, down = self.width / 2, self.height / 2
        return self.x - across, self.y - down, self.x + across, self.y + down


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """An image file and its objects, in the pixels of the upright image."""

    path: Path
    size: tuple[int, int]
    """Width and height."""
    points: NDArray[np.float64]
    """(N, 2) centres, as (x, y)."""
    extents: NDArray[np.float64]
    """(N, 2) sides of the boxes; NaN for bare points and empty boxes."""
    scores: NDArray[np.float64]
    """(N,); NaN unless the labels are a tool's predictions."""
    split: str | None = None
    area: "Geometry | None" = None
    """The part of the image that was labelled; None for all of it."""
    boxes: NDArray[np.float64] | None = None
    """(N, 4) corners of upright boxes, which a turned object does not fill; NaN for bare points."""
    outlines: Outlines | None = None
    """(N,) valid polygons within the image, or multipolygons for objects in several pieces.

    None for a point or an upright box, and None altogether if no object has one.
    """

    @classmethod
    def of(
        cls, path: Path, size: tuple[int, int], marks: Sequence[Mark], split: str | None = None
    ) -> "LabelledImage":
        table = np.array([(*mark[:4], mark.score) for mark in marks], np.float64).reshape(-1, 5)
        extents = np.where((table[:, 2:4] > 0).all(axis=1, keepdims=True), table[:, 2:4], np.nan)
        boxes = np.array([mark.aligned_box() or (math.nan,) * 4 for mark in marks]).reshape(-1, 4)
        points = table[:, :2].clip(0, size)
        shapes = np.fromiter((mark.shape for mark in marks), object)
        outlines = within_image(shapes, size) if any(shapes) else None
        return cls(path, size, points, extents, table[:, 4], split, boxes=boxes, outlines=outlines)

    def within(self, area: "Geometry") -> "LabelledImage":
        """The same image with only the objects in `area`, and the rest of it unlabelled."""
        import shapely

        area = area & (shapely.box(0, 0, *self.size) if self.area is None else self.area)
        shapely.prepare(area)
        kept = shapely.intersects_xy(area, *self.points.T)
        return replace(
            self,
            points=self.points[kept],
            extents=self.extents[kept],
            scores=self.scores[kept],
            area=area,
            boxes=None if self.boxes is None else self.boxes[kept],
            outlines=None if self.outlines is None else self.outlines[kept],
        )
