"""A loaded model, and counting with it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scalecount.counting.card import Card
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.detections import Detections, Rows
from scalecount.counting.request import CountRequest, PathLike, Task, inside
from scalecount.counting.scheduling import Meter, Schedule, TileCache
from scalecount.errors import UsageError
from scalecount.images.opening import ImageLike, open_image
from scalecount.images.source import Source
from scalecount.images.video import read_frames
from scalecount.result import Margin, Result, ZoneCount

if TYPE_CHECKING:
    from shapely import Geometry

SEARCH_SECONDS = 2.0
"""How often a video's frame is searched afresh. Those between reuse what it says about zoom."""


class Counter:
    """A model that is ready to count. Get one from `scalecount.load`."""

    def __init__(self, decoder: Decoder[Any, Any]) -> None:
        self.decoder = decoder

    @property
    def card(self) -> Card:
        return self.decoder.card

    def count(
        self,
        image: ImageLike,
        *,
        zones: PathLike | None = None,
        object_size: str | float | None = None,
        bands: Sequence[int] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        """Count in a file, a PIL image or an (H, W[, C]) array.

        `zones` is a vector file of polygons. `object_size`, such as "24px" or "4.5m", skips the
        search over zooms. `bands` picks the red, green and blue bands, from 1. `progress` is
        called with the share of the image that is done.
        """
        return self.run(CountRequest.of(object_size, zones, bands).open(image), progress)

    def count_video(
        self,
        path: PathLike,
        *,
        zones: PathLike | None = None,
        object_size: str | float | None = None,
        every: float | None = None,
    ) -> Iterator[Result]:
        """Count in each frame of a video file, or in one frame for `every` so many seconds."""
        frames = self.scan_frames(Path(path), CountRequest.of(object_size, zones, every=every))
        return (self.finish(task, rows) for task, rows in frames)

    def run(
        self,
        task: Task,
        progress: Callable[[float], None] | None = None,
        cache: TileCache | None = None,
    ) -> Result:
        """`count`, for an image that is open already."""
        return self.finish(task, self.scan(task, Schedule(Meter(progress), cache)))

    def scan(self, task: Task, schedule: Schedule | None = None) -> Rows:
        """The heavy half of a count, which processes can share: the network's pass over tiles."""
        if task.area is not None and not self.decoder.LOCATES:
            raise UsageError("this model gives only a number, so it cannot count part of an image")
        tiler = self.decoder.tiler(task, schedule or Schedule())
        return self.decoder.scan(tiler, self.decoder.prepare(task))

    def scan_frames(
        self,
        path: Path,
        request: CountRequest,
        cache: Callable[[int], TileCache | None] = lambda number: None,
        ready: Iterable[Rows] = (),
    ) -> Iterator[tuple[Task, Rows]]:
        """A video's frames with their rows, of which other processes may have some `ready`."""
        found, searched, hint = iter(ready), -math.inf, None
        for frame in read_frames(path, request.every, request.bands):
            afresh = abs(frame.time - searched) >= SEARCH_SECONDS
            task = request.on(frame.picture(), path)
            task = replace(task, frame=frame, hint=None if afresh else hint)
            if (rows := next(found, None)) is None:
                rows = self.scan(task, Schedule(cache=cache(frame.number)))
            if afresh:
                searched, hint = frame.time, self.decoder.hint(rows)
            yield task, rows

    def finish(self, task: Task, rows: Rows) -> Result:
        """The light half of a count: from the rows of all tiles to the result."""
        return Result.joined([self._result(task, each) for each in self.decoder.finish(task, rows)])

    def _result(self, task: Task, found: Detections) -> Result:
        source, path, request, frame = task.source, task.path, task.request, task.frame
        files = path, request.zones.layer.path if request.zones else None
        # A file can be read again, so its result need not keep its pixels in memory.
        again = partial(open_image, path.absolute(), request.bands) if path and not frame else None
        return Result(
            count=found.count,
            located=found.located,
            unrounded=found.unrounded,
            sample_density=self.decoder.density(task),
            shape=(source.height, source.width),
            object=found.object,
            zones=self._zones(task, found),
            input=task.name if path else None,
            frame=frame.number if frame else None,
            time=frame.time if frame else None,
            doubts=found.doubts,
            margin=self._margin(found, None, found.count),
            open_source=again or partial(_same, source),
            georeference=source.georeference,
            files=tuple(file.absolute() for file in files if file),
        )

    def _margin(self, found: Detections, outline: "Geometry | None", count: int) -> Margin:
        variance = float(found.variances[inside(outline, found.variance_places)].sum())
        return self.card.calibration.margin(count, variance)

    def _zones(self, task: Task, found: Detections) -> dict[str, ZoneCount]:
        if not task.zones or not found.located:
            return {}
        from scalecount.counting.zones import count_in_zones

        margin = partial(self._margin, found)
        return count_in_zones(task.zones, found.located.points, margin, task.source)


def _same(source: Source) -> Source:
    return source
