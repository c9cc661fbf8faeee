"""The stage that takes each picture's count, and gives it ids and its share of the total."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scalecount.detections import Detections
from scalecount.figures import ZoneCount
from scalecount.survey.geometry import corners, polygonal, transformed
from scalecount.survey.layout import Layout
from scalecount.survey.pictures import Key
from scalecount.tally import Tally
from scalecount.view import Footprint

if TYPE_CHECKING:
    from shapely import Geometry

    from scalecount.survey.voting import Site

NUMBER_ONLY = (
    "This model gives only a number, so the total takes a share of it by area where images overlap."
)


UNSTEADY = (
    "The pictures seldom find the same things where they overlap. The things may have moved, "
    "or the model may miss many; check a sample."
)


def _share_of(things: int, counted: int, by_area: float) -> float:
    """How much of a count's error its things carry. Where it found none, the area says."""
    return (things + by_area) / (counted + 1)


def _own_zones(
    zones: Mapping[str, ZoneCount], things: Detections, shown: "Geometry", owned: "Geometry"
) -> tuple[dict[str, ZoneCount], Detections]:
    """The zones' figures on a picture's own ground, and the things with their zones' names."""
    from scalecount.counting.zones import Zone, ZoneLayout

    own = dict(zones)
    seen = {name: zone for name, zone in own.items() if zone.count is not None}
    layout = ZoneLayout({name: Zone(zone.outline, 0) for name, zone in seen.items()})
    for (name, zone), count in zip(seen.items(), layout.sums(things.points), strict=True):
        outline = polygonal(zone.outline & owned)
        by_area = outline.area / ((zone.outline & shown).area or np.inf)
        own[name] = replace(
            zone,
            count=int(count),
            share_shown=zone.share_shown * by_area,
            outline=outline,
            margin=zone.margin.part(_share_of(int(count), zone.count or 0, by_area)),
            hectares=zone.hectares * by_area,
        )
    return own, layout.named(things)


def _share(
    part: Tally, things: Detections, shown: "Geometry", owned: "Geometry", is_steady: bool
) -> Tally:
    """What one name's count of a picture adds to a total."""
    (counted,), by_area = part.classes, owned.area / (shown.area or np.inf)
    count = len(things) if counted.located else round(counted.count * by_area)
    margin = counted.margin.part(_share_of(count, counted.count, by_area))
    zones: dict[str, ZoneCount] = {}
    if counted.zones:
        zones, things = _own_zones(counted.zones, things, shown, owned)
    doubts = counted.doubts + (() if counted.located else (NUMBER_ONLY,))
    doubts += () if is_steady else (UNSTEADY,)
    counted = replace(counted, count=count, margin=margin, zones=zones, doubts=doubts)
    view = replace(part.view, area=owned, hectares=part.view.hectares * by_area)
    return Tally(view, things, (replace(counted, unrounded=None, sample_density=None),))


class Merger:
    """Where no pictures overlap, each passes through at once. Else all wait until `finish`."""

    def __init__(self, layout: Layout, always_ids: bool = False) -> None:
        self._layout, self._next_id = layout, 0
        self._gives_ids = always_ids or bool(layout.overlaps)
        self._waiting: dict[Key, Tally] = {}

    def placed(self, tally: Tally) -> Tally:
        """With its footprint, or with the doubt that it could not be placed."""
        view, key, layout = tally.view, (tally.input, tally.page), self._layout
        frame, footprint = corners(view.shape[::-1]), None
        # A photo that only its gimbal places may overlap others for all that is known.
        is_map = layout.merges and Path(view.input or "") not in layout.places
        if view.georeference and (is_map or key in layout.overlaps):
            footprint = Footprint(
                view.georeference.crs.to_string(), view.georeference.to_map(frame)
            )
        elif key in layout.planes:
            group, matrix = layout.planes[key]
            footprint = Footprint(group, transformed(frame, matrix) * (1, -1))
        doubts = (layout.doubts[key],) if key in layout.doubts else ()
        return replace(tally, view=replace(view, footprint=footprint)).with_doubts(doubts)

    def add(self, tally: Tally) -> list[Tally]:
        """Those that are ready now. `tally` is one that was `placed`."""
        if tally.view.in_sequence:
            return [tally]
        if not self._layout.overlaps:
            return [self._alone(tally)]
        self._waiting[tally.input, tally.page] = tally.without_pixels()
        return []

    def _alone(self, tally: Tally) -> Tally:
        if not self._gives_ids:
            return tally
        ids = self._next_id + np.arange(len(tally.detections))
        self._next_id += len(ids)
        return replace(tally, detections=replace(tally.detections, ids=ids))

    def finish(self) -> Iterator[Tally]:
        """Those that waited, in the order in which they came."""
        if not self._waiting:
            return
        from scalecount.survey.voting import Site

        linked = {key: each for key, each in self._waiting.items() if key in self._layout.overlaps}
        site = Site({key: each.view for key, each in linked.items()}, self._layout)
        merged = self._merged(site, linked)
        for key, tally in self._waiting.items():
            yield tally.joined(merged[key]) if key in linked else self._alone(tally)

    def _merged(self, site: "Site", linked: Mapping[Key, Tally]) -> dict[Key, list[Tally]]:
        """For each picture, a count of each name."""
        by_name: dict[str, dict[Key, Tally]] = defaultdict(dict)
        for key, tally in linked.items():
            for name, part in tally.by_object.items():
                by_name[name][key] = part
        merged = defaultdict(list)
        for parts in by_name.values():
            verdicts = site.vote(
                {key: each.detections for key, each in parts.items()}, self._next_id
            )
            for key, (ids, things, is_steady) in verdicts.items():
                share = _share(parts[key], things, site.shown[key], site.owned[key], is_steady)
                detections = replace(parts[key].detections, ids=ids)
                merged[key].append(replace(parts[key], detections=detections, share=share))
                self._next_id += len(things)
        return merged
