"""An image's corrected labels as results: counts, intervals and zones."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from scalecount.counting.request import inside
from scalecount.counting.tallying import UNCALIBRATED
from scalecount.counting.zones import Zone, ZoneCounts, ZoneLayout
from scalecount.detections import Detections
from scalecount.images.opening import is_raster, open_georeference, open_image, page_count
from scalecount.images.picture import Picture
from scalecount.images.source import Source
from scalecount.labels.saved import ObjectLabels, Polygon, SavedLabels, united
from scalecount.review.decoded import size_of
from scalecount.review.merging import places
from scalecount.tally import ClassCount, Margin, Tally, View

_UNCALIBRATED = "The model is not calibrated, so the interval is a guess. Check some areas."
_BY_HAND = "Its points were placed by hand, and some may be missing. Count or check the image."
_FIRST_PAGE = "Only the file's first page is counted here; `scalecount count` counts each."


def doubts_of(labels: ObjectLabels) -> list[str]:
    """A person's check of the whole image settles a model's doubts."""
    if labels.checked:
        return []
    if not labels.last_count:
        return [_BY_HAND] if labels.points and labels.margin is None else []
    doubts = [doubt for doubt in labels.last_count.doubts if doubt != UNCALIBRATED]
    return doubts if labels.last_count.calibrated else [*doubts, _UNCALIBRATED]


class Reviewed:
    """The labels of the image at `path`, which results call `name`."""

    def __init__(self, saved: SavedLabels, path: Path, name: str) -> None:
        self._saved, self._path, self._name = saved, path, name
        self._size = saved.image_size or size_of(path)
        self._frame = shapely.box(0, 0, *self._size)
        self._georeference = open_georeference(path)

    def results(self) -> list[Tally]:
        """One for each object that has been counted."""
        zones = self._named_zones()
        return [self._result(each, zones) for each in self._saved.objects if each.is_counted]

    def summaries(self) -> list[dict[str, Any]]:
        """Each object's summary. `outlines` has the figures of each zone's polygon by itself."""
        saved, named, summaries = self._saved, self._named_zones(), []
        for labels in saved.objects:
            summary = self._result(labels, named).summary()
            outlines = summary["zones"]
            if len(named) < len(saved.zones):
                apart = {str(at): self._zone([zone.polygon]) for at, zone in enumerate(saved.zones)}
                outlines = self._result(labels, apart).summary()["zones"]
            summaries.append(summary | {"outlines": list(outlines.values())})
        return summaries

    def _zone(self, polygons: Sequence[Polygon]) -> Zone:
        whole = united(polygons)
        on_map = self._georeference and shapely.transform(whole, self._georeference.to_map)
        return Zone(whole & self._frame, whole.area, on_map)

    def _ground(self) -> Source | None:
        """What gives a map's zones their hectares. A picture is not decoded just for that."""
        if not self._georeference:
            return None
        if is_raster(self._path):
            return open_image(self._path)
        return Picture(Image.new("RGB", (1, 1)), georeference=self._georeference)

    def _named_zones(self) -> dict[str, Zone]:
        """Polygons that share a name are one zone, as in a file of zones."""
        parts: dict[str, list[Polygon]] = {}
        for zone in self._saved.zones:
            parts.setdefault(zone.name, []).append(zone.polygon)
        return {name: self._zone(polygons) for name, polygons in parts.items()}

    def _result(self, labels: ObjectLabels, zones: Mapping[str, Zone]) -> Tally:
        points = places(labels.points).clip(0, self._size)
        sizes = np.array([point.size for point in labels.points], np.float64)
        scores = np.array([point.score for point in labels.points], np.float64)
        checked, by_model = labels.checked_part(), ~np.isnan(scores)
        # The margin is spread over all the places where the model fired. Corrections leave
        # those as they are, so only checking narrows the interval.
        fired = np.concatenate([points[by_model], places(labels.removed)])
        unchecked = fired[~inside(checked, fired)]
        independent, shared = (0, 0) if labels.checked else labels.margin or (0, 0)

        def margin(outline: shapely.Geometry | None) -> Margin:
            if len(fired):
                share = float(inside(outline, unchecked).sum() / len(fired))
            else:
                part = self._frame if outline is None else outline
                share = (part - united(labels.checked_areas)).area / self._frame.area
            return Margin(independent * share**0.5, shared * share)

        is_open = by_model & ~inside(checked, points)
        table, layout = (
            Detections.at(points, sizes, np.where(is_open, scores, 1)),
            ZoneLayout(zones),
        )
        margins = [margin(zone.outline) for zone in layout.zones]
        in_zones = ZoneCounts(
            layout, layout.sums(points), margins, self._ground() if zones else None
        )
        doubts = (*doubts_of(labels), *([_FIRST_PAGE] if page_count(self._path) > 1 else []))
        counted = ClassCount(labels.object, len(points), margin(None), in_zones, doubts)
        reopen = partial(open_image, self._path)
        view = View(self._size[::-1], reopen, georeference=self._georeference, input=self._name)
        return Tally(view, layout.named(table) if zones else table, (counted,))
