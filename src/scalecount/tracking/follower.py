"""All that is followed of the things of one name: ids, crossings and visits."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.detections import Detections
from scalecount.tally import Tally
from scalecount.tracked import Crossing, Tracked
from scalecount.tracking.assignment import assign, neighbours
from scalecount.tracking.doubts import PaceCheck
from scalecount.tracking.lines import LineCounter
from scalecount.tracking.motion import Tracks
from scalecount.tracking.settings import TrackingSettings
from scalecount.tracking.tracker import FEWEST_SIGHTINGS, NO_ID, Tracker
from scalecount.tracking.visits import VisitCounter


class _Seen(NamedTuple):
    time: float
    found: Detections
    keys: NDArray[np.int64]
    ids: NDArray[np.int64]
    """Filled in as later frames confirm the tracks."""


def _ids_at(points: NDArray[np.float64], seen: _Seen) -> NDArray[np.int64]:
    """The ids of the points, which are some of those that were seen, or all but."""
    if np.array_equal(points, seen.found.points):
        return seen.ids
    rows, columns = neighbours(points, seen.found.points)
    gaps = np.linalg.norm(points[rows] - seen.found.points[columns], axis=1)
    rows, columns = assign(rows, columns, 1 - gaps / seen.found.sizes[columns])
    ids = np.full(len(points), NO_ID, np.int64)
    ids[rows] = seen.ids[columns]
    return ids


class Follower:
    """It is shown each frame by `see`, and gives it back by `release`, at once or later."""

    def __init__(
        self,
        first: Tally,
        lines: Mapping[str, NDArray[np.float64]],
        ids: Iterator[int],
        settings: TrackingSettings,
    ) -> None:
        self.pace = PaceCheck()
        self._tracker, self._seen = Tracker(ids, first.shape, settings), deque[_Seen]()
        self._last_alive: dict[int, float] = {}
        self._lines = lines
        self._line_counters = [LineCounter(name, each, settings) for name, each in lines.items()]
        self._crossings, self._coming = dict.fromkeys(lines, (0, 0)), list[Crossing]()
        outlines = {name: zone.outline for name, zone in first.zones.items() if zone.outline.area}
        self._visits = VisitCounter(outlines, settings)
        self._unique, self._counted = 0, set[int]()

    def see(self, time: float, found: Detections, colours: NDArray[np.float64]) -> None:
        tracks = self._tracker.update(time, found, colours)
        self.pace.add(self._tracker.step, found.scores, tracks["sightings"] >= FEWEST_SIGHTINGS)
        self._seen.append(_Seen(time, found, tracks["key"].copy(), tracks["id"].copy()))
        self._welcome(tracks[tracks["is_new"]])
        self._cross(self._seen[-1])

    def confirm_all(self) -> None:
        """At the end of a clip that is too short to tell things from false points."""
        self._welcome(self._tracker.confirm_all())
        self._cross(self._seen[-1])

    def _welcome(self, new: Tracks) -> None:
        """Give tracks that were just confirmed their ids in the frames that are still held."""
        if not len(new):
            return
        for counter in self._line_counters:
            counter.start(new["id"].tolist(), new["first_point"], new["first_time"], new["size"])
        for seen in self._seen:
            _, rows, own = np.intersect1d(seen.keys, new["key"], True, return_indices=True)
            # A track may overlap the end of the one that it continues.
            is_free = ~np.isin(new["id"][own], seen.ids)
            seen.ids[rows[is_free]] = new["id"][own[is_free]]

    def _cross(self, seen: _Seen) -> None:
        self._last_alive |= dict.fromkeys(self._tracker.alive, seen.time)
        things, ids = seen.found[seen.ids != NO_ID], seen.ids[seen.ids != NO_ID].tolist()
        for counter in self._line_counters:
            self._coming += counter.update(seen.time, ids, things.points, things.sizes)

    def release(self, tally: Tally) -> Tally:
        """The count of the oldest frame that is held, with its ids and the figures up to it."""
        seen = self._seen.popleft()
        alive = {own: time for own, time in self._last_alive.items() if time >= seen.time}
        if len(alive) < len(self._last_alive):
            self._last_alive = alive
            self._counted &= alive.keys()
            for counter in self._line_counters:
                counter.keep_only(alive)

        ids = _ids_at(tally.points, seen)
        new = set(ids.tolist()) - self._counted - {NO_ID}
        self._unique += len(new)
        self._counted |= new
        crossings = self._crossings_until(seen.time)
        things, own = seen.found[seen.ids != NO_ID], seen.ids[seen.ids != NO_ID].tolist()
        ended = self._visits.update(seen.time, own, things.points, things.sizes, alive)
        tracked = Tracked(
            unique=self._unique,
            crossings=dict(self._crossings),
            dwell=dict(self._visits.dwell),
            lines=self._lines,
            new_crossings=crossings,
            ended_visits=ended,
            open_visits=self._visits.open_visits,
        )
        classes = (replace(tally.classes[0], tracked=tracked),)
        return replace(tally, detections=replace(tally.detections, ids=ids), classes=classes)

    def _crossings_until(self, time: float) -> list[Crossing]:
        """Add those that have happened by then to the totals."""
        due = sorted((each for each in self._coming if each.time <= time), key=lambda x: x.time)
        self._coming = [each for each in self._coming if each.time > time]
        for line, _, direction, _ in due:
            inward, outward = self._crossings[line]
            self._crossings[line] = inward + (direction == "in"), outward + (direction == "out")
        return due
