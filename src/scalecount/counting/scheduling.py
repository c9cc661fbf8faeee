"""Which tiles this process computes, and when: resuming, sharding, threads and progress."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Protocol, TypeVar

from scalecount.counting.windows import Window
from scalecount.images.source import Box

Item = TypeVar("Item")
Done = TypeVar("Done")


class TileCache(Protocol):
    """The rows of finished tiles, kept so that an interrupted count can go on."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, rows: bytes) -> None: ...


class Meter:
    """Adds up the shares of an image that are finished, and reports their sum."""

    def __init__(self, report: Callable[[float], None] | None = None) -> None:
        self._report, self._done = report, 0.0

    def __call__(self, share: float) -> None:
        self._done += share
        if self._report:
            self._report(min(self._done, 1))


@dataclass(frozen=True)
class Schedule:
    advance: Callable[[float], None] = lambda share: None
    """Told each share of the image that is finished."""
    cache: TileCache | None = None
    shard: Box = (0, 0, inf, inf)
    """Where processes share an image, this one's window of it."""

    def owns(self, tile: Window, zoom: float) -> bool:
        """Whether a tile is this process's to report: its corner lies in exactly one shard."""
        left, top, right, bottom = self.shard
        return left <= tile.left / zoom < right and top <= tile.top / zoom < bottom

    def touches(self, tile: Window, zoom: float) -> bool:
        """Whether a tile of a coarse level may lie above one that this process owns."""
        left, top, right, bottom = (edge * zoom for edge in self.shard)
        return tile.left < right and left < tile.right and tile.top < bottom and top < tile.bottom


def two_at_once(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """As `map`, but one tile is read, or its rows found, while another is in the network."""
    waiting = iter(items)
    with ThreadPoolExecutor(2) as pool:
        started = deque(pool.submit(work, item) for item in islice(waiting, 2))
        while started:
            started.extend(pool.submit(work, item) for item in islice(waiting, 1))
            yield started.popleft().result()
