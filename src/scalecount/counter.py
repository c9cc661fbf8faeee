"""A loaded model, and counting with it."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.counting.card import Card
from scalecount.counting.counting_lines import LinesLike, check_on_frame, line_items
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.decoders.points import PeakDecoder
from scalecount.counting.findings import Rows
from scalecount.counting.request import CountRequest, PathLike, Task, ZonesLike, file_path, pages_of
from scalecount.counting.scheduling import Meter, Schedule, TileCache
from scalecount.counting.tallying import tallies
from scalecount.errors import InputError, ScalecountWarning, UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.interface import FewShotDecoder
from scalecount.fewshot.marks import Named, checked_points
from scalecount.images.footage import Footage, VideoLike, open_footage
from scalecount.images.opening import ImageLike
from scalecount.result import Result

if TYPE_CHECKING:
    from scalecount.survey.survey import Survey

SEARCH_SECONDS = 2.0
"""How often a video's frame is searched for its zoom. Those between reuse what it found."""
AFTER_GAP = (
    "The source was lost for a while before this frame, and what passed then is not counted."
)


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
        min_size: str | float | None = None,
        max_size: str | float | None = None,
        bands: Sequence[int] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        """Count in a file, a PIL image, an (H, W[, C]) array or an open rasterio dataset.

        `zones` is a vector file, a GeoDataFrame or Shapely polygons, named by `zone_field`.
        `object_size`, such as "24px" or "4.5m", skips the search over zooms. `resolution`, such
        as "0.1m", is a pixel's side in an image without georeferencing. Objects below
        `min_size` or above `max_size`, such as "10px" or "5um", are left out. `bands` picks the
        red, green and blue bands, from 1. `progress` is called with the share that is done.
        """
        request = CountRequest.of(
            object_size, zones, bands, None, zone_field, resolution, min_size, max_size
        )
        request = self.suited(request)
        return self.run(request.open(image), progress)

    def count_all(
        self,
        inputs: PathLike | Iterable[PathLike],
        *,
        overlap: bool | None = None,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        min_size: str | float | None = None,
        max_size: str | float | None = None,
        bands: Sequence[int] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> "Survey":
        """One total for a folder, a pattern or a list of pictures, with each thing counted once.

        By default, maps are placed by their coordinates, photos whose GPS tags show a moving
        camera are matched by their pixels, and other pictures are added up. With `overlap=True`
        all photos are matched, and with `overlap=False` everything is added up.
        """
        from scalecount.survey.running import run_survey

        request = CountRequest.of(
            object_size, zones, bands, None, zone_field, resolution, min_size, max_size
        )
        show = progress or (lambda share: None)
        return run_survey(self.run, inputs, self.suited(request), overlap, show)

    def count_pages(
        self,
        path: PathLike,
        *,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        min_size: str | float | None = None,
        max_size: str | float | None = None,
        bands: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Count in each page of a TIFF, or each frame of an animated picture."""
        request = CountRequest.of(
            object_size, zones, bands, None, zone_field, resolution, min_size, max_size
        )
        request = self.suited(request)
        return (self.run(request.open(path, page)) for page in pages_of(file_path(path)))

    def count_video(
        self,
        path: VideoLike,
        *,
        track: bool = False,
        lines: LinesLike | None = None,
        zones: ZonesLike | None = None,
        zone_field: str | None = None,
        object_size: str | float | None = None,
        resolution: str | float | None = None,
        min_size: str | float | None = None,
        max_size: str | float | None = None,
        bands: Sequence[int] | None = None,
        every: float | None = None,
        fps: float | None = None,
        start: str | datetime | None = None,
    ) -> Iterator[Result]:
        """Count in each frame of a video, or in one frame for `every` so many seconds.

        `path` is a file; a folder or an iterable of frames, taken at `fps`; or the address of a
        stream or the number of a camera, whose newest frame is counted whenever one is asked for.
        `track` gives things ids. `lines`, by name, imply it: whoever crosses one is counted.
        `start` is the clock's time at the first frame.
        """
        request = CountRequest.of(
            object_size, zones, bands, every, zone_field, resolution, min_size, max_size
        )
        request = self.suited(request.tracking(track, line_items(lines)))
        return self.run_video(open_footage(path, fps, start), request)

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
        request = CountRequest.of(object_size, bands=bands, resolution=resolution)
        task = self.suited(request).first_of(image)
        groups = added.items() if isinstance(added, Mapping) else [(None, added)]
        named = [(name, checked_points(points, task)) for name, points in groups]
        return self.corrected_in(task, named, checked_points(removed, task))

    def corrected_in(
        self,
        task: Task,
        added: Sequence[tuple[str | None, NDArray[np.float64]]],
        removed: NDArray[np.float64],
    ) -> "Counter":
        """`corrected`, for an image that is open already and points that are checked."""
        if not isinstance(self.decoder, ExamplesDecoder):
            raise UsageError(
                "only a counter from examples learns from corrections; "
                "correct this model's points with `scalecount serve`, and train from those"
            )
        return Counter(self.decoder.corrected(task, added, removed))

    def save(self, folder: PathLike) -> None:
        """Keep a counter from examples, with its corrections, as a model folder."""
        self.few_shot.save(file_path(folder))

    @property
    def few_shot(self) -> FewShotDecoder[Any, Any]:
        """Its decoder, which must be one that has examples."""
        if not isinstance(self.decoder, FewShotDecoder):
            raise UsageError(
                "only a counter from examples is saved; this model is a folder already"
            )
        return self.decoder

    @property
    def knows_sizes(self) -> bool:
        if isinstance(self.decoder, PeakDecoder):
            return self.decoder.KNOWS_SIZES
        return self.decoder.LOCATES

    def suited(self, request: CountRequest) -> CountRequest:
        """The request, with the bands that the model was trained on unless it names others."""
        if request.size_filter and not self.knows_sizes:
            raise UsageError("this model tells no sizes, so it takes no minimum or maximum size")
        return replace(request, bands=request.bands or self.card.bands)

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
        if size_filter := task.request.size_filter:  # It is refused now rather than after the scan.
            size_filter.pixels(task.view().metres_per_pixel, task.name)
        tiler = self.decoder.tiler(task, schedule or Schedule())
        return self.decoder.scan(tiler, self.decoder.prepare(task))

    @property
    def marks_heads(self) -> bool:
        """Whether its points are on heads, which have bodies below them."""
        is_trained = not isinstance(self.decoder, FewShotDecoder)
        return is_trained and self.card.object == "people" and not self.card.overhead

    def run_video(
        self,
        footage: Footage,
        request: CountRequest,
        progress: Callable[[float], None] = lambda share: None,
        cache: Callable[[int], TileCache | None] = lambda number: None,
        ready: Iterable[Rows] = (),
        ids: Iterator[int] | None = None,
    ) -> Iterator[Result]:
        """`count_video`, for footage that is open already. Counters may share their `ids`."""
        stage = None
        if request.track:
            from scalecount.tracking.stage import TrackingStage

            if not self.decoder.LOCATES:
                raise UsageError("this model gives only a number, so it cannot follow things")
            stage = TrackingStage(request.lines, self.card.object_size_px, self.marks_heads, ids)
        failure = None
        try:
            for task, rows in self.scan_frames(footage, request, cache, ready):
                assert task.frame
                result = self.finish(task, rows)
                result = result.with_doubts([AFTER_GAP]) if task.frame.after_gap else result
                if stage:
                    whole = self.finish(task.with_surroundings(), rows) if task.zones else None
                    yield from (Result.joined([each]) for each in stage.add(result, whole))
                else:
                    yield result
                progress(task.frame.share)
        except InputError as error:  # The frames before the damage still count.
            failure = error
        yield from (Result.joined([each]) for each in (stage.finish() if stage else ()))
        if failure:
            raise failure

    def scan_frames(
        self,
        footage: Footage,
        request: CountRequest,
        cache: Callable[[int], TileCache | None] = lambda number: None,
        ready: Iterable[Rows] = (),
    ) -> Iterator[tuple[Task, Rows]]:
        """A video's frames with their rows, of which other processes may have some `ready`."""
        found, searched, hint = iter(ready), -math.inf, None
        for done, frame in enumerate(footage.frames(request.every)):
            searches = abs(frame.time - searched) >= SEARCH_SECONDS
            task = replace(request.on_frame(frame, footage), hint=None if searches else hint)
            if not done:
                _check_first_frame(task)
            if (rows := next(found, None)) is None:
                scanned = task.with_surroundings() if request.track else task
                rows = self.scan(scanned, Schedule(cache=cache(frame.number)))
            if searches:
                searched, hint = frame.time, self.decoder.hint(rows)
            yield task, rows

    def finish(self, task: Task, rows: Rows) -> Result:
        """The light half of a count: from the rows of all tiles to the result."""
        return Result.joined(tallies(self.decoder, task, rows))


def _check_first_frame(task: Task) -> None:
    stored, counted = task.stored, task.source
    check_on_frame(task.request.lines, stored.width, stored.height, task.name)
    if counted is not stored:
        message = (
            f"{task.name}: its pixels are not square; points and zones are in the stored "
            f"{stored.width} by {stored.height} pixels, not in the "
            f"{counted.width} by {counted.height} that are counted"
        )
        warnings.warn(message, ScalecountWarning, stacklevel=2)
