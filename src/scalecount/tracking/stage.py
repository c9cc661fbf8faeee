"""The stage that takes a video's counts as they come, and links their objects."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from math import prod

import numpy as np
from numpy.typing import NDArray

from scalecount.images.source import read_whole
from scalecount.tally import Tally
from scalecount.tracking.appearance import colours
from scalecount.tracking.doubts import CAMERA_MOVES, FAR_APART, CameraCheck
from scalecount.tracking.follower import Follower
from scalecount.tracking.settings import TrackingSettings

_FEWEST_HELD = 6
"""Frames that wait, however far apart they are: a track needs a few to be confirmed."""
_MOST_HELD_PIXELS = 100_000_000
_WIDEST_LOOK = 2048
"""Larger frames are reduced before their colours are read."""


class TrackingStage:
    """A recording's frames come out a moment after they go in, and a live source's at once."""

    def __init__(
        self,
        lines: Mapping[str, NDArray[np.float64]],
        usual_size: float,
        heads: bool = False,
        ids: Iterator[int] | None = None,
        settings: TrackingSettings | None = None,
    ) -> None:
        """`usual_size` stands in for sizes that the model cannot tell. `heads` have bodies below.

        Stages that share `ids` never give out the same one.
        """
        self._lines, self._usual_size, self._heads = lines, usual_size, heads
        self._ids, self._settings = ids or count(1), settings or TrackingSettings()
        self._followers: dict[str, Follower] = {}
        self._camera, self._held, self._has_released = CameraCheck(), deque[Tally](), False

    def add(self, tally: Tally, whole: Tally | None = None) -> list[Tally]:
        """The frames that are ready, now that this one has come.

        If only its zones were counted, things are followed in `whole`, the count of all of it.
        """
        assert tally.time is not None
        zoom = min(1, _WIDEST_LOOK / max(tally.shape))
        pixels = read_whole(tally.view.open(), zoom)
        self._camera.add(tally.time, pixels)
        for name, part in (whole or tally).by_object.items():
            if name not in self._followers:
                first = tally.by_object[name]
                self._followers[name] = Follower(first, self._lines, self._ids, self._settings)
            sizes = np.nan_to_num(part.sizes, nan=self._usual_size).clip(min=1)
            looks = colours(pixels, part.points * zoom, sizes * zoom, self._heads)
            self._followers[name].see(tally.time, replace(part.detections, sizes=sizes), looks)
        self._held.append(tally)
        ready = []
        while self._held and self._is_due(self._held[0], tally.time):
            ready.append(self._release())
        return ready

    def finish(self) -> list[Tally]:
        """The frames that were held back."""
        if not self._has_released:
            for follower in self._followers.values():
                follower.confirm_all()
        return [self._release() for _ in range(len(self._held))]

    def _is_due(self, oldest: Tally, now: float) -> bool:
        if oldest.view.live:
            return True
        has_waited = now - (oldest.time or 0) >= self._settings.look_ahead
        is_full = len(self._held) * prod(oldest.shape) > _MOST_HELD_PIXELS
        return len(self._held) > _FEWEST_HELD and (has_waited or is_full)

    def _release(self) -> Tally:
        self._has_released, parts = True, []
        for name, part in self._held.popleft().by_object.items():
            follower = self._followers[name]
            part = follower.release(part)
            checks = {FAR_APART: follower.pace.has_failed, CAMERA_MOVES: self._camera.has_failed}
            parts.append(part.with_doubts([doubt for doubt, failed in checks.items() if failed]))
        return Tally.joined(parts)
