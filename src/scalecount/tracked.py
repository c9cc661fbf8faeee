"""What following things through a video has found, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Crossing(NamedTuple):
    line: str
    id: int
    direction: str
    """Either "in" or "out"."""
    time: float
    """Seconds into the video, when it was on the line."""


class Visit(NamedTuple):
    """One thing's stay in a zone, from its first sighting there to its last."""

    zone: str
    id: int
    start: float
    end: float

    @property
    def dwell(self) -> float:
        return self.end - self.start


class Dwell(NamedTuple):
    """Of all visits to a zone, with those that are not over."""

    entries: int = 0
    seconds: float = 0
    longest: float = 0

    def plus(self, other: "Dwell") -> "Dwell":
        longest = max(self.longest, other.longest)
        return Dwell(self.entries + other.entries, self.seconds + other.seconds, longest)


@dataclass(frozen=True, eq=False)
class Tracked:
    """What following things has found in a video, up to one frame."""

    unique: int
    """How many different things there were."""
    crossings: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """In and out, for each line."""
    dwell: Mapping[str, Dwell] = field(default_factory=dict)
    """For each zone."""
    lines: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """The (N, 2) corners of each, in pixels."""
    new_crossings: Sequence[Crossing] = ()
    """Those that this frame adds."""
    ended_visits: Sequence[Visit] = ()
    """Those that this frame shows to be over."""
    open_visits: Sequence[Visit] = ()

    def plus(self, other: "Tracked") -> "Tracked":
        """With the things of another name, in the same frame."""
        theirs = other.crossings
        return Tracked(
            self.unique + other.unique,
            {k: (i + theirs[k][0], o + theirs[k][1]) for k, (i, o) in self.crossings.items()},
            {name: dwell.plus(other.dwell[name]) for name, dwell in self.dwell.items()},
            self.lines,
            [*self.new_crossings, *other.new_crossings],
            [*self.ended_visits, *other.ended_visits],
            [*self.open_visits, *other.open_visits],
        )
