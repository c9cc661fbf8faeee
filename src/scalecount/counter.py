"""A loaded model, and counting with it."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scalecount.counting.card import Card
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.findings import Rows
from scalecount.counting.request import CountRequest, PathLike, Task, ZonesLike, pages_of
from scalecount.counting.scheduling import Meter, Schedule, TileCache
from scalecount.counting.tallying import tallies
from scalecount.errors import ScalecountWarning, UsageError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.interface import FewShotDecoder
from scalecount.fewshot.marks import Named, checked_points
from scalecount.images.opening import ImageLike
from scalecount.images.video import read_frames
from scalecount.result import Result

if TYPE_CHECKING:
    from scalecount.survey.survey import Survey

SEARCH_SECONDS = 2.0
"""How often a video's frame is searched for its zoom. Those between reuse what it found."""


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
        bands: Sequence[int] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> "Survey":
        """One total for a folder, a pattern or a list of pictures, with each thing counted once.

        By default, maps are placed by their coordinates, photos whose GPS tags show a moving
        camera are matched by their pixels, and other pictures are added up. With `overlap=True`
        all photos are matched, and with `overlap=False` everything is added up.
        """
        from scalecount.survey.running import run_survey

        request = CountRequest.of(object_size, zones, bands, None, zone_field, resolution)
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
        bands: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """Count in each page of a TIFF, or each frame of an animated picture."""
        request = CountRequest.of(object_size, zones, bands, None, zone_field, resolution)
        request = self.suited(request)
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
        frames = self.scan_frames(_path(path), self.suited(request))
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
        self.few_shot.save(_path(folder))

    @property
    def few_shot(self) -> FewShotDecoder[Any, Any]:
        """Its decoder, which must be one that has examples."""
        if not isinstance(self.decoder, FewShotDecoder):
            raise UsageError(
                "only a counter from examples is saved; this model is a folder already"
            )
        return self.decoder

    def suited(self, request: CountRequest) -> CountRequest:
        """The request, with the bands that the model was trained on unless it names others."""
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
            searches = abs(frame.time - searched) >= SEARCH_SECONDS
            task = request.on(frame.picture(), path)
            task = replace(task, frame=frame, hint=None if searches else hint)
            if not frame.number and task.source is not task.stored:
                message = (
                    f"{path}: its pixels are not square; points and zones are in the stored "
                    f"{task.stored.width} by {task.stored.height} pixels, not in the "
                    f"{task.source.width} by {task.source.height} that are counted"
                )
                warnings.warn(message, ScalecountWarning, stacklevel=2)
            if (rows := next(found, None)) is None:
                rows = self.scan(task, Schedule(cache=cache(frame.number)))
            if searches:
                searched, hint = frame.time, self.decoder.hint(rows)
            yield task, rows

    def finish(self, task: Task, rows: Rows) -> Result:
        """The light half of a count: from the rows of all tiles to the result."""
        return Result.joined(tallies(self.decoder, task, rows))


def _path(given: PathLike) -> Path:
    try:
        return Path(given)
    except TypeError:
        raise UsageError(f"expected a file's path, not {type(given).__name__}") from None
