"""Who enters each zone, and how long they stay."""

from collections.abc import Container, Mapping

import numpy as np
import shapely
from numpy.typing import NDArray

from scalecount.tracked import Dwell, Visit
from scalecount.tracking.settings import TrackingSettings


class VisitCounter:
    """A visit starts when a thing is seen in a zone, and ends when it is well outside, or gone."""

    def __init__(
        self, outlines: Mapping[str, shapely.Geometry], settings: TrackingSettings
    ) -> None:
        self._outlines, self._settings = dict(outlines), settings
        self._names, self._index = list(outlines), shapely.STRtree(list(outlines.values()))
        self._open: dict[tuple[int, str], Visit] = {}
        self.dwell = dict.fromkeys(outlines, Dwell())

    @property
    def open_visits(self) -> list[Visit]:
        return list(self._open.values())

    def update(
        self,
        time: float,
        ids: list[int],
        points: NDArray[np.float64],
        sizes: NDArray[np.float64],
        alive: Container[int],
    ) -> list[Visit]:
        """The visits that one frame ends. Things that are not `alive` will not be seen again."""
        places = shapely.points(points)
        rows, zones = self._index.query(places, "intersects").tolist()
        for row, zone in zip(rows, zones, strict=True):
            self._stay(ids[row], self._names[zone], time)

        row_of = {own: row for row, own in enumerate(ids)}

        def is_over(visit: Visit) -> bool:
            if (row := row_of.get(visit.id)) is None:
                return visit.id not in alive
            return places[row].distance(self._outlines[visit.zone]) > retreat * sizes[row]

        retreat = self._settings.retreat
        over = [key for key, visit in self._open.items() if visit.end < time and is_over(visit)]
        return [self._open.pop(key) for key in over]

    def _stay(self, own: int, zone: str, time: float) -> None:
        known = self._open.get((own, zone))
        visit = self._open[own, zone] = Visit(zone, own, known.start if known else time, time)
        more = Dwell(0, time - known.end, visit.dwell) if known else Dwell(entries=1)
        self.dwell[zone] = self.dwell[zone].plus(more)
