"""An image's corrected labels as results: counts, intervals and zones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.counting.request import CountRequest, inside
from scalecount.counting.zones import Zone, ZoneCounts, ZoneLayout
from scalecount.detections import Detections
from scalecount.figures import ClassCount, Margin
from scalecount.georeference import Georeference
from scalecount.images.opening import is_raster, open_georeference, open_image
from scalecount.images.source import GREY, Box, Pixels, Source
from scalecount.labels.saved import ObjectLabels, SavedLabels, united
from scalecount.review.decoded import is_large, size_of
from scalecount.review.drawn_zones import DrawnZones, laid, with_part
from scalecount.review.merging import places
from scalecount.review.outlining import outlined
from scalecount.review.scales import scale_of
from scalecount.review.size_figures import distribution_of, measured_outlines, scale_entry
from scalecount.review.states import doubts_of
from scalecount.review.workspace import Workspace
from scalecount.review.zone_file import folder_zones
from scalecount.survey.geometry import polygonal
from scalecount.tally import Tally
from scalecount.view import View


@dataclass(frozen=True)
class _Undecoded:
    """Stands in for a picture of which only the size and place are needed."""

    width: int
    height: int
    georeference: Georeference | None
    pixel_aspect: float = 1

    def holds(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.ones(len(points), bool)

    def read(self, box: Box, size: tuple[int, int]) -> Pixels:
        return np.full((*size[::-1], 3), GREY, np.uint8)


class Reviewed:
    """One image's labels. `drawn` knows the zones of the images that are exported with it.

    `photo_place` is where GPS tags put it. `carried` are zones that were drawn on other images.
    """

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        saved: SavedLabels,
        drawn: DrawnZones | None = None,
        photo_place: Georeference | None = None,
        carried: Mapping[str, Zone] | None = None,
    ) -> None:
        self._workspace, self._name, self.saved = workspace, name, saved
        self._path = workspace.image(name)
        self._size = saved.image_size or size_of(self._path)
        self._frame = shapely.box(0, 0, *self._size)
        self._photo_place, self._place = photo_place, open_georeference(self._path) or photo_place
        self._drawn, self._carried = drawn or DrawnZones(), carried or {}
        self._sizes = workspace.sizes.read(name, saved)
        self._scale = scale_of(workspace, name, saved)
        self._request = CountRequest(resolution=self._scale.resolution)
        self._doubts = doubts_of(saved, self._path)

    @cached_property
    def _from_file(self) -> tuple[shapely.Geometry | None, dict[str, Zone]]:
        loaded = folder_zones(self._workspace)
        return (
            loaded.on(_Undecoded(*self._size, self._place)) if loaded else (shapely.Polygon(), {})
        )

    @property
    def file_zones(self) -> dict[str, Zone]:
        """Those of the folder's zone file."""
        return self._from_file[1]

    @cached_property
    def zoned_ground(self) -> shapely.Geometry:
        """What lies in any zone. A file that only excludes ground leaves the rest."""
        of_file = self._frame if self._from_file[0] is None else self._from_file[0]
        drawn = [zone.outline for zone in self.drawn_zones.values()]
        return polygonal(shapely.union_all([of_file, *drawn]))

    def result_of(self, id: str, in_zones: bool) -> Tally | None:
        """One object's points, without the zones' figures. None if it is not counted."""
        if not (labels := self.saved.of(id)) or not labels.is_counted:
            return None
        tally = self._result(labels, {})
        if not in_zones:
            return tally
        table = tally.detections[inside(self.zoned_ground, tally.points)]
        counted = replace(tally.classes[0], count=len(table))
        return Tally(replace(tally.view, area=self.zoned_ground), table, (counted,))

    def results(self) -> list[Tally]:
        """One for each object that has been counted."""
        zones = self.drawn_zones | self.file_zones
        return [self._result(each, zones) for each in self.saved.objects if each.is_counted]

    def summaries(self) -> list[dict[str, Any]]:
        """Each object's summary. `outlines` has the figures of each drawn polygon by itself."""
        saved, drawn, summaries = self.saved, self.drawn_zones, []
        shown = {name: zone for name, zone in self.file_zones.items() if zone.outline.area}
        for labels in saved.objects:
            tally = self._result(labels, drawn | shown)
            summary = tally.summary()
            summary["distribution"] = distribution_of(tally)
            outlines = [summary["zones"][name] for name in drawn]
            if len(drawn) < len(saved.zones):
                apart = {
                    str(at): laid([zone.polygon], self._size, self._place)
                    for at, zone in enumerate(saved.zones)
                }
                outlines = list(self._result(labels, apart).summary()["zones"].values())
            summaries.append(summary | {"id": labels.id, "outlines": outlines})
        return summaries

    def outlines(self) -> list[dict[str, Any]]:
        """Those of its points, with their measurements."""
        return measured_outlines(self.saved, self._sizes, self._scale)

    def scale(self) -> dict[str, Any]:
        """A pixel's side, and where that comes from."""
        return scale_entry(self._scale, self._view.metres_per_pixel)

    def ruler(self) -> dict[str, Any] | None:
        """The image's own, and whether it is `shared` with the other images."""
        if not (ruler := self._sizes.ruler):
            return None
        is_shared = self._name == self._workspace.objects.current.ruled_image
        return ruler.model_dump() | {"shared": is_shared}

    def file_outlines(self) -> list[dict[str, Any]]:
        """The `name` and `rings` of each of the file's zones that the image shows."""
        outlines = []
        for name, zone in self.file_zones.items():
            rings = shapely.get_rings(shapely.get_parts(zone.outline))
            if corners := [shapely.get_coordinates(ring).round(1).tolist() for ring in rings]:
                outlines.append({"name": name, "rings": corners})
        return outlines

    @cached_property
    def drawn_zones(self) -> dict[str, Zone]:
        own = self._drawn.of(self._name, self.saved.zones, self._size, self._place, self.file_zones)
        for name, part in self._carried.items():
            own = with_part(own, name, part)
        return own

    @cached_property
    def _ground(self) -> Source:
        """Tells imagery from nodata, for hectares. A large picture is not decoded for that."""
        if self._photo_place:
            return _Undecoded(*self._size, self._place)
        if is_raster(self._path):
            return open_image(self._path)
        if is_large(self._path) or not (self._place or self._request.resolution):
            return _Undecoded(*self._size, self._place)
        with self._workspace.decoded.open(self._path) as source:
            return source

    @cached_property
    def _view(self) -> View:
        request = self._request
        ground = _Undecoded(*self._size, None) if self._photo_place else None
        return View(
            self._size[::-1],
            partial(open_image, self._path),
            georeference=self._place,
            input=self._name,
            hectares=request.on(ground or self._ground, self._path).hectares()
            if request.resolution
            else 0,
            resolution=request.resolution,
            pixel_aspect=self._scale.pixel_aspect,
            files=(self._path,),
        )

    def _result(self, labels: ObjectLabels, zones: Mapping[str, Zone]) -> Tally:
        points = places(labels.points).clip(0, self._size)
        sizes = np.array([point.size for point in labels.points], np.float64)
        scores = np.array([point.score for point in labels.points], np.float64)
        checked, by_model = labels.checked_part(), ~np.isnan(scores)
        # The margin is spread over all the places where the model fired. Corrections leave
        # those as they are, so only checking narrows the interval.
        fired = np.concatenate([points[by_model], places(labels.removed)])
        unchecked, layout = fired[~inside(checked, fired)], ZoneLayout(zones)
        counts, still_open = (
            layout.sums(some) if zones else np.zeros(0) for some in (points, unchecked)
        )
        if len(fired):
            shares = np.r_[len(unchecked), still_open] / len(fired)
        else:
            parts = [self._frame, *(zone.outline for zone in layout.zones)]
            open_parts = shapely.difference(parts, united(labels.checked_areas))
            shares = shapely.area(open_parts) / self._frame.area
        margin = Margin(*labels.margin) if labels.margin and not labels.checked else Margin()
        whole, *margins = (margin.part(share) for share in shares.tolist())

        is_open = by_model & ~inside(checked, points)
        table = Detections.at(points, sizes, np.where(is_open, scores, 1))
        table = outlined(table, labels.points, self._sizes)
        ground, resolution = self._ground if zones else None, self._request.resolution
        in_zones = ZoneCounts(layout, counts, margins, ground, resolution)
        doubts = tuple(self._doubts[labels.id])
        counted = ClassCount(labels.object, len(points), whole, in_zones, doubts)
        return Tally(self._view, layout.named(table) if zones else table, (counted,))
