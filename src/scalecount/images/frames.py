"""One frame of a video, wherever it came from."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from scalecount.images.source import Source

Loader = Callable[[Sequence[int] | None], Source]
"""Gives the upright picture, with the chosen bands."""


class Frame(NamedTuple):
    number: int
    time: float
    """Seconds from the first frame."""
    share: float
    """How far into the video this frame is, from 0 to 1; 0 if its length is not known."""
    load: Loader
    reload: Loader | None = None
    """Reads it again from its file, without holding its pixels until then."""
    clock: datetime | None = None
    """When it was taken, if that is known."""
    live: bool = False
    after_gap: bool = False
    """Whether the source was lost, and found again, since the frame before."""


def next_due(time: float, every: float | None) -> float:
    """The time from which a frame is counted again, after one at `time`."""
    return (math.floor((time + 1e-6) / every) + 1) * every - 1e-6 if every else -math.inf


def sampled(frames: Iterable[Frame], every: float | None) -> Iterator[Frame]:
    """Every frame, or the first at or after each multiple of `every` seconds."""
    due = -math.inf
    for frame in frames:
        if frame.time >= due:
            due = next_due(frame.time, every)
            yield frame
