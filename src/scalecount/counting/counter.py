"""A loaded model, and counting with it."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from scalecount.counting.card import Card
from scalecount.counting.decoders.decoder import Decoder, DensitySampler
from scalecount.counting.detections import Detections, Rows
from scalecount.counting.marks import Named, checked_points
from scalecount.counting.predictor import Grid
from scalecount.counting.request import CountRequest, PathLike, Task, ZonesLike, pages_of
from scalecount.counting.scheduling import Meter, Schedule, TileCache
from scalecount.errors import ScalecountWarning, UsageError
from scalecount.images.opening import ImageLike, open_image
from scalecount.images.source import Source
from scalecount.images.squared import squared
from scalecount.images.video import read_frames
from scalecount.result import Result, ZoneCount

SEARCH_SECONDS = 2.0
"""How often a video's frame is searched afresh. Those between reuse what it says about zoom."""
UNCALIBRATED = "The model is not calibrated, so the interval is a guess; train it on more images."


class Counter:
    """A model that is ready to count. Get one from `load` or `from_examples`."""

    def __init__(self, decoder: Decoder[Any, Any]) -> None:
        self.decoder = decoder

    @property
    def card(self) -> Card:
        return self.decoder.card

    def count(
        self,
        image: ImageLike,
        *,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        bands: Sequence[int] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        """Count in a file, a PIL image, an (H, W[, C]) array or an open rasterio dataset.

        `zones` is a vector file, a GeoDataFrame or Shapely polygons, named by `zone_field`.
        `object_size`, such as "24px" or "4.5m", skips the search over zooms. `resolution`, such
        as "0.1m", is a pixel's side in an image without georeferencing. `bands` picks the red,
        green and blue bands, from 1. `progress` is called with the share that is done.
        """
        request = CountRequest.of(object_size, zones, bands, None, zone_field, resolution)
        return self.run(request.open(image), progress)

    def count_pages(
        self,
        path: PathLike,
        *,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        bands: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Count in each page of a TIFF, or each frame of an animated picture."""
        request = CountRequest.of(object_size, zones, bands, None, zone_field, resolution)
        return (self.run(request.open(path, page)) for page in pages_of(_path(path)))

    def count_video(
        self,
        path: PathLike,
        *,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        bands: Sequence[int] | None = None,
        every: float | None = None,
    ) -> Iterator[Result]:
        """Count in each frame of a video file, or in one frame for `every` so many seconds."""
        request = CountRequest.of(object_size, zones, bands, every, zone_field, resolution)
        frames = self.scan_frames(_path(path), request)
        return (self.finish(task, rows) for task, rows in frames)

    def corrected(
        self,
        image: ImageLike,
        *,
        added: Named = (),
        removed: ArrayLike = (),
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        bands: Sequence[int] | None = None,
    ) -> "Counter":
        """A new counter from examples, which has learnt from a few (x, y) points in one image.

        `added` are objects that were missed, and may be a mapping from names to points. `removed`
        are points that were wrong. The other arguments should be those of the count.
        """
        task = CountRequest.of(object_size, bands=bands, resolution=resolution).first_of(image)
        groups = added.items() if isinstance(added, Mapping) else [(None, added)]
        named = [(name, checked_points(points, task)) for name, points in groups]
        return Counter(self.decoder.corrected(task, named, checked_points(removed, task)))

    def save(self, folder: PathLike) -> None:
        """Keep a counter from examples, with its corrections, as a model folder."""
        self.decoder.save(_path(folder))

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
            if not frame.number and task.source is not task.stored:
                message = (
                    f"{path}: its pixels are not square; points and zones are in the stored "
                    f"{task.stored.width} by {task.stored.height} pixels, not in the "
                    f"{task.source.width} by {task.source.height} that are counted"
                )
                warnings.warn(message, ScalecountWarning, stacklevel=2)
            if (rows := next(found, None)) is None:
                rows = self.scan(task, Schedule(cache=cache(frame.number)))
            if afresh:
                searched, hint = frame.time, self.decoder.hint(rows)
            yield task, rows

    def finish(self, task: Task, rows: Rows) -> Result:
        """The light half of a count: from the rows of all tiles to the result."""
        return Result.joined([self._result(task, each) for each in self.decoder.finish(task, rows)])

    def _result(self, task: Task, found: Detections) -> Result:
        source, path, request, frame = task.stored, task.path, task.request, task.frame
        if found.located:
            located = found.located._replace(points=task.to_stored(found.located.points))
            found = replace(found, located=located)
        files = [*([path] if path else task.files), *request.files]
        # A file can be read again, so its result need not keep its pixels in memory.
        again = None
        if path and not frame:
            again = partial(open_image, path.absolute(), request.bands, (task.page or 1) - 1)
        sampler = self.decoder.density(task)
        return Result(
            count=found.count,
            located=found.located,
            unrounded=found.unrounded,
            sample_density=partial(_on_square_pixels, sampler) if sampler else None,
            shape=(source.height, source.width),
            object=found.object,
            zones=self._zones(task, found),
            input=task.name if path else None,
            frame=frame.number if frame else None,
            time=frame.time if frame else None,
            page=task.page,
            doubts=found.doubts + (() if self.card.calibration.images else (UNCALIBRATED,)),
            hectares=task.hectares() if request.resolution else 0,
            margin=self.card.calibration.margin(found.count, float(found.variances.sum())),
            open_source=again or partial(_same, source),
            georeference=source.georeference,
            files=tuple(file.absolute() for file in files),
        )

    def _zones(self, task: Task, found: Detections) -> Mapping[str, ZoneCount]:
        if not task.zones or not found.located:
            return {}
        from scalecount.counting.zones import ZoneCounts

        counts = task.zones.sums(found.located.points)
        variances = task.zones.sums(task.to_stored(found.variance_places), found.variances)
        margins = list(map(self.card.calibration.margin, counts.tolist(), variances.tolist()))
        return ZoneCounts(task.zones, counts, margins, task.stored, task.request.resolution)


def _path(given: PathLike) -> Path:
    try:
        return Path(given)
    except TypeError:
        raise UsageError(f"expected a file's path, not {type(given).__name__}") from None


def _on_square_pixels(sampler: DensitySampler, source: Source, shape: tuple[int, int]) -> Grid:
    return sampler(squared(source)[0], shape)


def _same(source: Source) -> Source:
    return source
