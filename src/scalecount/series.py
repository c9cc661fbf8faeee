"""Summaries of several results: of a video's frames, and of a batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.result import Margin, Result, ZoneCount

SMOOTHING_SECONDS = 2.0


def by_input(results: Iterable[Result]) -> list[list[Result]]:
    """A list for each input, page and object: one result for an image, one a frame for a video."""
    groups = defaultdict(list)
    for result in results:
        groups[result.input, result.page, result.object].append(result)
    return list(groups.values())


def by_frame(results: Iterable[Result]) -> list[Result]:
    """One result for each image or frame, which joins those of all its names."""
    groups = defaultdict(list)
    for result in results:
        groups[result.input, result.page, result.frame].append(result)
    return [Result.joined(group) for group in groups.values()]


def smoothed_counts(frames: Sequence[Result]) -> NDArray[np.float64]:
    """For each frame, the mean count over the `SMOOTHING_SECONDS` centred on it."""
    times = np.array([frame.time or 0 for frame in frames])
    sums = np.cumsum([0, *(frame.count for frame in frames)])
    first = np.searchsorted(times, times - SMOOTHING_SECONDS / 2, "left")
    last = np.searchsorted(times, times + SMOOTHING_SECONDS / 2, "right")
    return np.asarray((sums[last] - sums[first]) / (last - first))


def busiest(frames: Sequence[Result]) -> Result:
    """The frame at the peak of the smoothed count, or the page with the highest count."""
    if frames[0].frame is None:
        return max(frames, key=lambda page: page.count)
    return frames[int(smoothed_counts(frames).argmax())]


class Total(NamedTuple):
    object: str
    images: int
    sum: int
    interval: tuple[int, int]
    zones: dict[str, ZoneCount]


def zone_total(parts: Sequence[ZoneCount]) -> ZoneCount:
    """Of one zone over several images. Tiles of a map each cover a part; photos, the same part."""
    count, margin = sum(part.count for part in parts), Margin.of_sum(p.margin for p in parts)
    hectares, shares = sum(part.hectares for part in parts), [part.covered for part in parts]
    covered = min(sum(shares), 1) if parts[0].on_map is not None else max(shares)
    return ZoneCount(count, covered, parts[0].outline, margin, hectares, parts[0].on_map)


def totals(results: Iterable[Result]) -> list[Total]:
    """The sum over still images, for each object that was counted in more than one."""
    groups = defaultdict(list)
    for result in results:
        if result.frame is None:
            groups[result.object].append(result)
    found = []
    for name, group in groups.items():
        if len(group) > 1:
            count = sum(result.count for result in group)
            interval = Margin.of_sum(result.margin for result in group).around(count)
            parts = defaultdict(list)
            for zone, counted in chain.from_iterable(result.zones.items() for result in group):
                parts[zone].append(counted)
            zones = {zone: zone_total(some) for zone, some in parts.items()}
            found.append(Total(name, len(group), count, interval, zones))
    return found
