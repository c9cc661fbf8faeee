"""Following things of one kind from frame to frame."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from scalecount.detections import Detections
from scalecount.tracking.assignment import Indices
from scalecount.tracking.association import join, match
from scalecount.tracking.motion import (
    TRACK,
    Tracks,
    is_still,
    predicted,
    squared_length,
    updated,
    without_velocity,
)
from scalecount.tracking.settings import TrackingSettings

NO_ID = -1
FEWEST_SIGHTINGS = 3
_FAST = 5
"""A new thing that is not found at the usual speeds is looked for at so many times those."""
_EVIDENCE_PER_SIZE = 0.1
"""Each size that a track travels adds this share to its evidence: false points stay put."""


class Tracker:
    """A sighting continues a track or starts one. A track that lasts is confirmed as a thing.

    It then takes the id of a lost track that it continues, or else the next of `ids`.
    """

    def __init__(
        self, ids: Iterator[int], shape: tuple[int, int], settings: TrackingSettings
    ) -> None:
        """`shape` is the frames' height and width."""
        self._ids, self._shape, self._settings = ids, shape, settings
        self._tracks: Tracks = np.zeros(0, TRACK)
        self._steps, self._time, self._keys = deque[float](maxlen=9), -np.inf, 0

    @property
    def step(self) -> float:
        """The usual seconds between frames; 0 until there are two."""
        return median_low(self._steps or [0.0])

    @property
    def alive(self) -> list[int]:
        """The ids that later frames may still have."""
        return self._tracks["id"][self._tracks["id"] != NO_ID].tolist()

    def update(self, time: float, found: Detections, colours: NDArray[np.float64]) -> Tracks:
        """The track of each object in the next frame. All need a size."""
        settings = self._settings
        if np.isfinite(self._time):
            self._steps.append(time - self._time)
        worth = min(self.step, settings.confirmation / 2)
        sightings = self._sightings(time, found, colours)
        sightings["evidence"] = worth * found.scores**settings.score_power
        active = self._forget(time)
        rows = self._continue(active, sightings, time)
        self._tracks["evidence"][np.setdiff1d(active, rows)] -= worth * settings.miss

        new = np.flatnonzero(rows < 0)
        rows[new] = len(self._tracks) + np.arange(len(new))
        self._tracks = np.concatenate([self._tracks, sightings[new]])
        self._time = time
        replaced = self._confirm()
        seen, self._tracks = self._tracks[rows], np.delete(self._tracks, replaced)
        return seen

    def confirm_all(self) -> Tracks:
        """Confirm and return the tracks in view, at the end of a clip too short to tell."""
        tracks, fewest = self._tracks, min(FEWEST_SIGHTINGS, len(self._steps) + 1)
        is_steady = (tracks["last_time"] == self._time) & (tracks["sightings"] >= fewest)
        tracks["is_new"] = is_steady & (tracks["id"] == NO_ID)
        self._name(np.flatnonzero(tracks["is_new"]))
        return tracks[tracks["is_new"]]

    def _sightings(self, time: float, found: Detections, colours: NDArray[np.float64]) -> Tracks:
        """Each object as a track of its own."""
        new = without_velocity(np.zeros(len(found), TRACK), self._settings)
        new["key"], self._keys = self._keys + np.arange(len(new)), self._keys + len(new)
        new["point"] = new["first_point"] = new["rest_point"] = found.points
        new["first_time"] = new["last_time"] = new["rest_time"] = time
        new["id"], new["size"], new["colours"], new["sightings"] = NO_ID, found.sizes, colours, 1
        return new

    def _forget(self, time: float) -> Indices:
        """Drop the tracks that are over, and return the rows of those that are not lost."""
        tracks, settings = self._tracks, self._settings
        unseen, is_confirmed = time - tracks["last_time"], tracks["id"] != NO_ID
        is_active = unseen <= max(settings.coasting, 2.5 * self.step)
        is_active &= is_confirmed | (tracks["evidence"] >= 0)
        # The track that continues a lost one takes a moment to be confirmed.
        memory = np.where(is_still(tracks), settings.hidden_still, settings.hidden + 1)
        ahead = tracks["point"] + settings.coasting * tracks["velocity"]
        has_left = ((ahead < 0) | (ahead > self._shape[::-1])).any(axis=1) & ~is_still(tracks)
        kept = is_active | (is_confirmed & (unseen <= memory) & ~has_left)
        self._tracks = tracks[kept]
        return np.flatnonzero(is_active[kept])

    def _continue(self, active: Indices, sightings: Tracks, time: float) -> Indices:
        """Update the tracks that were seen again. Returns each sighting's row, or -1."""
        settings, rows = self._settings, np.full(len(sightings), -1)

        def pair(candidates: Indices, tracks: Tracks, settings: TrackingSettings) -> None:
            free, tracks = np.flatnonzero(rows < 0), predicted(tracks, time, settings)
            own, other = match(tracks, sightings[free], settings)
            self._tracks[candidates[own]] = updated(tracks[own], sightings[free[other]], settings)
            rows[free[other]] = candidates[own]

        pair(active, self._tracks[active], settings)
        # What was in the last frame, and is not where it was expected, gets a second chance.
        missed = active[self._tracks["last_time"][active] == self._time]
        strict = replace(settings, gate=settings.gate / 2)
        turned = missed[self._tracks["id"][missed] != NO_ID]
        pair(turned, without_velocity(self._tracks[turned], settings), strict)
        fast = missed[self._tracks["sightings"][missed] == 1]
        swift = replace(settings, speed=_FAST * settings.speed)
        pair(fast, without_velocity(self._tracks[fast], swift), strict)
        return rows

    def _confirm(self) -> Indices:
        """Give ids to the tracks that have earned one. Returns the rows of those they replace."""
        tracks = self._tracks
        tracks["is_new"] = False
        travelled = squared_length(tracks["point"] - tracks["first_point"]) ** 0.5 / tracks["size"]
        evidence = tracks["evidence"] * (1 + _EVIDENCE_PER_SIZE * travelled)
        is_seen, is_confirmed = tracks["last_time"] == self._time, tracks["id"] != NO_ID
        is_ready = evidence >= self._settings.confirmation
        is_ready &= tracks["sightings"] >= FEWEST_SIGHTINGS
        ready = np.flatnonzero(is_ready & is_seen & ~is_confirmed)
        if not len(ready):
            return ready
        lost, tracks["is_new"][ready] = np.flatnonzero(is_confirmed & ~is_seen), True
        before, after = join(tracks[lost], tracks[ready], self._settings)
        self._name(np.delete(ready, after))
        before, after = lost[before], ready[after]
        tracks["id"][after] = tracks["id"][before]
        away = squared_length(tracks["point"][after] - tracks["rest_point"][before])
        stayed = away < tracks["size"][before] ** 2
        tracks["rest_time"][after[stayed]] = tracks["rest_time"][before[stayed]]
        return before

    def _name(self, rows: Indices) -> None:
        self._tracks["id"][rows] = [next(self._ids) for _ in rows]
