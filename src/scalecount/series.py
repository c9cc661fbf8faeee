"""Running summaries of results as they come: of a video's frames, and of a batch.

None keeps more than a few results, so memory does not grow with the frames or files, but for the
diameters that a total's percentiles need.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from scalecount.figures import Margin, ZoneCount
from scalecount.measurements import SizeDistribution
from scalecount.tally import Tally

SMOOTHING_SECONDS = 2.0


class Smoothed(NamedTuple):
    tally: Tally
    value: float
    """The mean over the `SMOOTHING_SECONDS` around a frame, or up to a live one. Else its count."""


class Smoother:
    """Holds each frame of one video and name back, until those just after it have come."""

    def __init__(self) -> None:
        self._waiting = deque[Tally]()
        self._recent = deque[tuple[float, int]]()

    def add(self, tally: Tally) -> list[Smoothed]:
        """Those that are ready now. An image, a page or a live frame is ready at once."""
        if tally.time is None:
            return [Smoothed(tally, tally.count)]
        if tally.view.live:
            self._recent.append((tally.time, tally.count))
            return [Smoothed(tally, self._mean_since(tally.time - SMOOTHING_SECONDS))]
        ready = self.finish(before=tally.time - SMOOTHING_SECONDS / 2)
        self._waiting.append(tally.without_pixels())
        self._recent.append((tally.time, tally.count))
        return ready

    def finish(self, before: float = float("inf")) -> list[Smoothed]:
        """The frames that were held back, or those of them `before` a time."""
        ready = []
        while self._waiting and (time := self._waiting[0].time or 0) < before:
            mean = self._mean_since(time - SMOOTHING_SECONDS / 2)
            ready.append(Smoothed(self._waiting.popleft(), mean))
        return ready

    def _mean_since(self, time: float) -> float:
        while self._recent[0][0] < time:
            self._recent.popleft()
        return sum(count for _, count in self._recent) / len(self._recent)


class Series:
    """The frames, pages or lone picture of one input, and the busiest of them."""

    def __init__(self, first: Tally) -> None:
        self.peak = Smoothed(first.without_pixels(), -1)
        """At the highest smoothed count, or the page with the highest count."""
        self.last, self.length = self.peak.tally, 0
        self.doubts: dict[str, int] = {}
        """How many of them have each doubt."""
        self._smoother = Smoother()

    def add(self, tally: Tally) -> list[Smoothed]:
        """As `Smoother.add`."""
        self.last, self.length = tally.without_pixels(), self.length + 1
        for doubt in tally.doubts:
            self.doubts[doubt] = self.doubts.get(doubt, 0) + 1
        return self._noted(self._smoother.add(tally))

    def finish(self) -> list[Smoothed]:
        return self._noted(self._smoother.finish())

    def _noted(self, ready: list[Smoothed]) -> list[Smoothed]:
        self.peak = max([self.peak, *ready], key=lambda each: each.value)
        return ready


class SeriesByName:
    """A series for each name in the image, page or video that results are coming from."""

    def __init__(self) -> None:
        self._place: tuple[object, ...] = ()
        self.open: dict[str, Series] = {}

    def ended_by(self, tally: Tally | None) -> list[Series]:
        """Those that are over, now that this comes, or nothing more does."""
        place = (tally.input, tally.page) if tally else ()
        ended = [] if place == self._place else [self.open.pop(name) for name in list(self.open)]
        self._place = place
        return ended

    def parts(self, tally: Tally) -> Iterator[tuple[Tally, Series]]:
        """The part for each name, with the series that it belongs to."""
        for name, part in tally.by_object.items():
            if name not in self.open:
                self.open[name] = Series(part)
            yield part, self.open[name]


def zone_total(first: ZoneCount, second: ZoneCount, are_parts: bool) -> ZoneCount:
    """Of one zone over two images. Unless they `are_parts` of one site, both show the same part."""
    shares = first.share_shown, second.share_shown
    share = min(sum(shares), 1) if are_parts else max(shares)
    hectares = first.hectares + second.hectares
    return replace(first.plus(second), share_shown=share, hectares=hectares)


@dataclass
class Total:
    """One name's count over several images, with each thing once where they were merged."""

    object: str
    images: int = 0
    count: int = 0
    margin: Margin = field(default_factory=Margin)
    zones: dict[str, ZoneCount] = field(default_factory=dict)
    doubted: int = 0
    """How many of the images have a doubt."""

    placed: int = 0
    """How many are known to overlap no other, or were merged with those that they do."""
    merged: int = 0
    merging_doubts: dict[str, None] = field(default_factory=dict)
    _sizes: list[SizeDistribution] = field(default_factory=list)

    def add(self, tally: Tally) -> None:
        self.placed += tally.view.footprint is not None
        self.merged += (is_merged := tally.share is not None)
        self.merging_doubts |= {
            each: None for each in tally.once.doubts if each not in tally.doubts
        }
        self.doubted += bool(tally.doubts)
        tally = tally.once
        self.images += 1
        self.count += tally.count
        self.margin = Margin.of_sum([self.margin, tally.margin])
        if sizes := tally.size_distribution:
            self._sizes.append(sizes)
        for name, zone in tally.zones.items():
            are_parts = zone.on_map is not None or is_merged
            if name not in self.zones:
                self.zones[name] = zone
            elif zone.count is not None:
                self.zones[name] = zone_total(self.zones[name], zone, are_parts)

    @property
    def is_sum(self) -> bool:
        """Whether the images were just added up, with no knowledge of how they lie."""
        return not self.merged and self.placed < self.images

    @property
    def interval(self) -> tuple[int, int]:
        return self.margin.around(self.count)

    @property
    def size_distribution(self) -> SizeDistribution | None:
        return SizeDistribution.pooled(self._sizes) if self._sizes else None

    @property
    def doubts(self) -> tuple[str, ...]:
        doubt = (
            f"It includes {self.doubted} of {self.images} images with a doubt, "
            "so do not rely on its interval."
        )
        return (*self.merging_doubts, *([doubt] if self.doubted else []))


class Totals:
    """A total for each name. Frames and slices show the same things again, and are in none."""

    def __init__(self) -> None:
        self._by_name: dict[str, Total] = {}

    def add(self, tally: Tally) -> None:
        if not tally.view.in_sequence:
            for name, part in tally.by_object.items():
                self._by_name.setdefault(name, Total(name)).add(part)

    def __iter__(self) -> Iterator[Total]:
        """Those of more than one image."""
        return (total for total in self._by_name.values() if total.images > 1)


class UncoveredZones:
    """The zones that no image has shown any of, each as the object's name and the zone's."""

    def __init__(self) -> None:
        self._is_covered: dict[tuple[str, str], bool] = {}

    def add(self, tally: Tally) -> None:
        for counted in tally.classes:
            for name in counted.zones:
                if not self._is_covered.get(key := (counted.name, name)):
                    self._is_covered[key] = counted.zones[name].count is not None

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (key for key, is_covered in self._is_covered.items() if not is_covered)
