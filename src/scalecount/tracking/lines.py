"""Counting the things that cross a line."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scalecount.tracked import Crossing
from scalecount.tracking.settings import TrackingSettings

Floats = NDArray[np.float64]


def _cross(these: Floats, those: Floats) -> Floats:
    return these[..., 0] * those[..., 1] - these[..., 1] * those[..., 0]


def distances(corners: Floats, points: Floats) -> Floats:
    """(N,) from each point to the line through the (K, 2) corners."""
    along, offsets = np.diff(corners, axis=0), points[:, None] - corners[:-1]
    shares = ((offsets * along).sum(axis=2) / (along**2).sum(axis=1)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * along, axis=2).min(axis=1)


def passes(corners: Floats, starts: Floats, ends: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For N steps, how often each passes the line inwards less outwards, and how far into the step.

    Inwards is from left to right, for someone who walks along the line as a screen shows it.
    """
    along, steps = np.diff(corners, axis=0), ends - starts
    before, after = (_cross(along, each[:, None] - corners[:-1]) for each in (starts, ends))
    # A step through a corner passes only one of the two pieces that meet there.
    sides = _cross(steps[:, None], corners - starts[:, None]) > 0
    signs = ((after > 0).astype(np.intp) - (before > 0)) * (sides[:, 1:] != sides[:, :-1])
    shares = np.divide(before, before - after, np.zeros_like(before), where=signs != 0)
    return signs.sum(axis=1), shares.max(axis=1)


@dataclass(slots=True)
class _Approach:
    """Where one thing stands with the line."""

    point: list[float]
    time: float
    clearance: float
    """How far from the line it must get before its passes are settled."""
    has_side: bool
    """Not while it has only been seen on the line."""
    passes: int = 0
    pass_time: float = 0


class LineCounter:
    """A pass is a crossing once the thing is clear of the line, so lingering on it counts once."""

    def __init__(self, name: str, corners: Floats, settings: TrackingSettings) -> None:
        self._name, self._corners, self._settings = name, corners, settings
        self._things: dict[int, _Approach] = {}

    def start(self, ids: list[int], points: Floats, times: Floats, sizes: Floats) -> None:
        """Say where and when things were first seen. Those that are known are passed over."""
        clearance = self._settings.clearance
        are_clear = distances(self._corners, points) / sizes > clearance
        rows = zip(ids, points.tolist(), times.tolist(), are_clear.tolist(), strict=True)
        for own, point, time, is_clear in rows:
            if own not in self._things:
                self._things[own] = _Approach(point, time, clearance, is_clear)

    def update(self, time: float, ids: list[int], points: Floats, sizes: Floats) -> list[Crossing]:
        """The crossings that one frame settles. Its things must have been started."""
        settings, things, crossings = self._settings, [self._things[own] for own in ids], []
        earlier = np.reshape([thing.point for thing in things], (-1, 2))
        signs, shares = passes(self._corners, earlier, points)
        away = distances(self._corners, points) / sizes
        columns = (each.tolist() for each in (points, signs, shares, away))
        for own, thing, point, sign, share, distance in zip(ids, things, *columns, strict=True):
            if sign:
                thing.passes += sign
                thing.pass_time = thing.time + share * (time - thing.time)
            thing.point, thing.time = point, time
            if distance > thing.clearance:
                has_crossed = thing.passes and thing.has_side
                if has_crossed:
                    direction = "in" if thing.passes > 0 else "out"
                    crossings.append(Crossing(self._name, own, direction, thing.pass_time))
                is_near = has_crossed and distance <= settings.retreat
                thing.clearance = settings.retreat if is_near else settings.clearance
                thing.passes, thing.has_side = 0, True
        return crossings

    def keep_only(self, ids: Container[int]) -> None:
        self._things = {own: thing for own, thing in self._things.items() if own in ids}
