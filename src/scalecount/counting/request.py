"""What a user asks of a count, and that request laid on one image."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from numpy.typing import NDArray

from scalecount.counting.counting_lines import Lines, checked_lines
from scalecount.counting.object_size import ObjectSize, parse_resolution
from scalecount.counting.size_filter import SizeFilter
from scalecount.errors import InputError, ScalecountWarning, UsageError, ZonesMissedError
from scalecount.georeference import Georeference
from scalecount.images.address import refuse_address
from scalecount.images.finding import is_video
from scalecount.images.footage import Footage, open_footage
from scalecount.images.frames import Frame
from scalecount.images.opening import ImageLike, open_image, page_count, pages_are_sequence
from scalecount.images.pixel_size import Reshaped, calibrated_pixel
from scalecount.images.placed import PlacedPhoto
from scalecount.images.source import Source, shows
from scalecount.images.squared import squared
from scalecount.view import View

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from shapely import Geometry

    from scalecount.counting.zones import ZoneLayout, Zones

PathLike = str | os.PathLike[str]
ZonesLike = Union[
    PathLike, "GeoDataFrame", "Geometry", Sequence["Geometry"], Mapping[str, "Geometry"]
]
_SAMPLES = 64
"""Along each side of the grid on which the share of nodata is estimated."""


def checked_bands(bands: Sequence[int] | None) -> tuple[int, ...] | None:
    if bands is None:
        return None
    chosen = np.atleast_1d(np.array(bands, object)).tolist()
    if len(chosen) not in (1, 3) or not all(
        isinstance(n, int | np.integer) and n > 0 for n in chosen
    ):
        raise UsageError("choose three bands (red, green, blue) or one, numbered from 1")
    return tuple(map(int, chosen))


@dataclass(frozen=True)
class CountRequest:
    """A user's choices for counting, checked once for any number of images."""

    size: ObjectSize | None = None
    zones: "Zones | None" = None
    bands: tuple[int, ...] | None = None
    every: float | None = None
    area: "Geometry | None" = None
    """Without zones, the part of the image to count, in its pixels."""
    resolution: float | None = None
    """Metres a pixel, of images without georeferencing. In a task, it may be the calibrated one."""
    is_calibrated: bool = field(default=False, kw_only=True)
    """Whether that resolution is the file's own, and was not given."""
    places: Mapping[Path, Georeference] = field(default_factory=dict, repr=False)
    """Of photos that their GPS tags put on a map. Zones and results use it, but not the zoom."""
    track: bool = False
    lines: Lines = field(default_factory=dict)
    fps: float | None = None
    """If given, a folder is the frames of a video."""
    start: str | None = None
    """The clock's time at a video's first frame."""
    size_filter: SizeFilter | None = None

    @classmethod
    def of(
        cls,
        object_size: str | float | None = None,
        zones: ZonesLike | None = None,
        bands: Sequence[int] | None = None,
        every: float | None = None,
        zone_field: str | None = None,
        resolution: str | float | None = None,
        min_size: str | float | None = None,
        max_size: str | float | None = None,
    ) -> "CountRequest":
        if every is not None and not 0 < every < np.inf:
            raise UsageError("the time between frames must be a positive number of seconds")
        size = None if object_size is None else ObjectSize.parse(object_size)
        metres = None if resolution is None else parse_resolution(resolution)
        limits = SizeFilter.parse(min_size, max_size)
        request = cls(
            size, None, checked_bands(bands), every, resolution=metres, size_filter=limits
        )
        if zones is None:
            if zone_field is not None:
                raise UsageError("a zone field needs zones")
            return request
        from scalecount.counting.zone_reading import read_zones

        return replace(request, zones=read_zones(zones, zone_field))

    @property
    def files(self) -> list[Path]:
        """The files that it was read from."""
        path = self.zones.layer.path if self.zones else None
        return [path] if isinstance(path, Path) else []

    def tracking(self, track: bool, lines: Iterable[tuple[object, object]] = ()) -> "CountRequest":
        """For videos. Lines, also those among the zones, imply that things are tracked."""
        checked = checked_lines([*lines, *(self.zones.lines if self.zones else ())])
        return replace(self, track=track or bool(checked), lines=checked)

    def is_video(self, path: Path) -> bool:
        return self.fps is not None if os.path.isdir(path) else is_video(path)

    def on(
        self, source: Source, path: Path | None, page: int = 0, file: Path | None = None
    ) -> "Task":
        """The request laid on an open image, which came from `path` if from any file.

        `page` is numbered from 0. `file` is what an open dataset, which has no `path`, reads.
        """
        if self.zones:
            self.zones.leave_out_lines()
        return self._laid_on(source, path, str(path or "image"), path or file, page)

    def on_frame(self, frame: Frame, footage: Footage) -> "Task":
        name, file = footage.name or "video", next(iter(footage.files), None)
        task = self._laid_on(frame.load(self.bands), None, name, file)
        return replace(task, frame=frame, footage=footage)

    def _calibrated(self, source: Source, file: Path, page: int) -> tuple["CountRequest", Source]:
        """With the resolution and the shape of a microscope's pixels, if the file has them."""
        size = source.width, source.height
        if source.georeference or not (pixel := calibrated_pixel(file, size, page)):
            return self, source
        if pixel.aspect != source.pixel_aspect:
            source = Reshaped(source, pixel.aspect)
        if self.resolution:
            return self, source
        return replace(self, resolution=pixel.resolution, is_calibrated=True), source

    def _laid_on(
        self, source: Source, path: Path | None, name: str, file: Path | None, page: int = 0
    ) -> "Task":
        """`file` and its `page`, from 0, are where a calibration is looked for."""
        request, source = self._calibrated(source, file, page) if file else (self, source)
        stored = PlacedPhoto(source, self.places[path]) if path and path in self.places else source
        try:
            area, zones = self.zones.on(stored, name) if self.zones else (self.area, None)
        except ZonesMissedError as error:
            if stored.georeference or not self.places:
                raise
            message = f"{name}: could not be placed on the map, so it is in none of the zones"
            raise InputError(message) from error
        view, scale = squared(source)
        if self.resolution and (place := source.georeference):
            own = place.metres_per_pixel
            if not math.isclose(own, self.resolution, rel_tol=0.1):
                message = f"{name}: is georeferenced, so its own resolution of {own:.3g} m is used"
                warnings.warn(message, ScalecountWarning, stacklevel=2)
        if area is not None and view is not source:
            import shapely

            shapely.prepare(area := shapely.transform(area, lambda xy: xy * scale))
        return Task(view, path, request, stored, scale, area, zones)

    def open(self, image: ImageLike, page: int | None = None) -> "Task":
        """`page` is one of `pages_of` a file."""
        path = file_path(image) if isinstance(image, str | os.PathLike) else None
        source = open_image(image, self.bands, page - 1 if page else 0)
        doubts: tuple[str, ...] = ()
        if path and not page and (pages := page_count(path)) > 1:
            message = (
                f"{path}: only the first of its {pages} pages is counted; "
                "`scalecount count` and `Counter.count_pages` count each"
            )
            warnings.warn(message, ScalecountWarning, stacklevel=2)
            page, doubts = 1, (f"{message}.",)
        # An open rasterio dataset lists its files.
        files = tuple(map(Path, getattr(image, "files", ())))
        task = self.on(source, path, (page or 1) - 1, next(iter(files), None))
        return replace(task, page=page, files=files, doubts=doubts)

    def first_of(self, image: ImageLike) -> "Task":
        """As `open`, but a video stands for its first frame, and a stack for its first page."""
        if isinstance(image, str | os.PathLike) and self.is_video(path := file_path(image)):
            return self.on(open_footage(path, self.fps).first(self.bands), path)
        return self.open(image, page=1)


def file_path(given: PathLike) -> Path:
    refuse_address(given)
    try:
        return Path(given)
    except TypeError:
        raise UsageError(f"expected a file's path, not {type(given).__name__}") from None


def pages_of(path: Path) -> Sequence[int | None]:
    """The numbers of a file's pages, from 1. A lone image has no number."""
    pages = page_count(path)
    return range(1, pages + 1) if pages > 1 else [None]


@dataclass(frozen=True)
class Task:
    """One image, page or frame to count."""

    source: Source
    """The image with square pixels, which is all that a decoder sees."""
    path: Path | None
    request: CountRequest
    stored: Source
    """The image in the file's own pixels, which results are in. It is usually `source` itself."""
    scale: NDArray[np.float64]
    """Multiplies (x, y) in `stored` to give (x, y) in `source`."""
    area: "Geometry | None" = None
    """The part to count, in `source`'s pixels; None for all of it."""
    zones: "ZoneLayout | None" = None
    """In `stored`'s pixels."""
    frame: Frame | None = None
    footage: Footage | None = None
    """The video that it is a frame of."""
    page: int | None = None
    files: tuple[Path, ...] = ()
    """What an image that has no `path` is read from."""
    doubts: tuple[str, ...] = ()
    """What is doubtful about its count, whatever the model finds."""
    hint: Any = None
    """What the decoder learnt about zoom from a frame shortly before this one."""

    @property
    def name(self) -> str:
        return str(self.path or (self.footage and self.footage.name) or "image")

    def with_surroundings(self) -> "Task":
        """Without its zones, which things come into from outside. Excluded ground stays so."""
        if self.zones is None:
            return self
        if (area := self.zones.surroundings) is not None:
            import shapely

            shapely.prepare(area := shapely.transform(area, self.to_source))
        return replace(self, area=area, zones=None)

    @property
    def metres_per_pixel(self) -> float | None:
        """Of `source`, on the ground; None if that is not known."""
        if place := self.source.georeference:
            return place.metres_per_pixel
        return self.request.resolution and self.request.resolution / math.sqrt(self.scale.prod())

    def hectares(self) -> float:
        """Of the ground that is counted, without nodata; 0 if its scale is not known."""
        size = self.source.width, self.source.height
        left, top, right, bottom = (0, 0, *size) if self.area is None else self.area.bounds
        pixels = math.prod(size) if self.area is None else self.area.area
        if not pixels or not (metres := self.metres_per_pixel):
            return 0
        grid = (np.argwhere(np.ones((_SAMPLES, _SAMPLES))) + 0.5) / _SAMPLES
        points = (left, top) + grid * (right - left, bottom - top)
        valid = self.source.holds(points[inside(self.area, points)])
        return float(pixels * (valid.mean() if len(valid) else 1) * metres**2 / 1e4)

    def view(self) -> View:
        """What a result keeps of it."""
        source, path, frame, bands = self.stored, self.path, self.frame, self.request.bands
        reopen: Callable[[], Source] | None = None
        if frame and frame.reload:
            reopen = partial(frame.reload, bands)
        elif path:
            reopen = partial(open_image, path.absolute(), bands, (self.page or 1) - 1)
        files = [*([path] if path else self.files), *self.request.files]
        of_video = self.footage.files if self.footage else ()
        return View(
            shape=(source.height, source.width),
            reopen=reopen,
            # A picture is soon read again, but a frame only by decoding all before it.
            held=None if path else source,
            georeference=source.georeference,
            input=self.footage.name if self.footage else self.name if path else None,
            page=self.page,
            frame=frame.number if frame else None,
            time=frame.time if frame else None,
            clock=frame.clock if frame else None,
            live=bool(frame and frame.live),
            in_sequence=bool(frame or (path and self.page and pages_are_sequence(path))),
            area=self._stored_area(),
            hectares=self.hectares() if self.request.resolution else 0,
            resolution=None if self.source.georeference else self.request.resolution,
            pixel_aspect=source.pixel_aspect,
            files=of_video + tuple(file.absolute() for file in files),
        )

    def _stored_area(self) -> "Geometry | None":
        if self.area is None or (self.scale == 1).all():
            return self.area
        import shapely

        return shapely.transform(self.area, self.to_stored)

    def to_source(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N, 2) points, from the file's pixels to `source`'s."""
        return points * self.scale

    def to_stored(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N, 2) points, from `source`'s pixels to the file's."""
        return points / self.scale

    def clipped(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N, 2) points, moved onto the image if they are beyond its edge."""
        return points.clip(0, (self.source.width - 0.01, self.source.height - 0.01))

    def counts(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which (N, 2) points lie on valid pixels inside the area."""
        return shows(self.source, points) & inside(self.area, points)


def inside(area: "Geometry | None", points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points lie in an area; None is everywhere."""
    if area is None:
        return np.ones(len(points), bool)
    import shapely

    return np.asarray(shapely.intersects_xy(area, *points.T))
